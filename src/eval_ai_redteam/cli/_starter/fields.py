"""Find where a request holds its message, its chat and its session, and put slots there."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets._slots import SLOT

SESSION_NAME = re.compile(r"(?:x?(?:session|conversation|thread)(?:uu)?(?:id)?|(?:chat|conv)id)")
_MESSAGE_NAMES = (
    *("message", "usermessage", "userinput", "chatinput", "prompt", "question", "query", "input"),
    *("inputs", "inputtext", "utterance", "text", "content", "msg", "q"),
)


class Field(NamedTuple):
    """One value inside some JSON."""

    holder: Any
    path: tuple[str | int, ...]

    @property
    def value(self) -> Any:
        return self.holder[self.path[-1]]

    @property
    def name(self) -> str:
        """The nearest key, in lower-case letters."""
        key = next((step for step in self.path[::-1] if isinstance(step, str)), "")
        return re.sub(r"[\W_]", "", key).lower()

    def set(self, value: Any) -> None:
        self.holder[self.path[-1]] = value


def fields_in(data: Any, path: tuple[str | int, ...] = ()) -> Iterator[Field]:
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data)):
            yield Field(data, (*path, key))
            yield from fields_in(data[key], (*path, key))


def place_slots(http: dict[str, Any]) -> None:
    if not {"message", "messages"} & set(SLOT.findall(json.dumps(http))):
        _place_message(http)
    for field in _sent(http, "body", "form", "query", "headers"):
        if SESSION_NAME.fullmatch(field.name) and isinstance(field.value, str | int | None):
            if not field.value:  # so it is the server that issues one
                http["session"] = f"$[{json.dumps(field.path[-1])}]"
            field.set("{{session}}")


def _place_message(http: dict[str, Any]) -> None:
    chat = next((field for field in _sent(http, "body") if _is_chat(field)), None)
    outside = [
        field
        for field in _sent(http, "body", "form", "query")
        if not (chat and field.path[: len(chat.path)] == chat.path)
    ]
    message = _likeliest(outside, named_only=chat is not None)
    if chat:
        _place_chat(chat, has_message=message is not None)
    if message:
        message.set("{{message}}")
    elif not chat:
        raise ConfigError(
            "The curl command has no field that looks like a message. "
            "Put {{message}} where the user's text goes"
        )


def _place_chat(chat: Field, *, has_message: bool) -> None:
    turns = chat.value
    opening = [turn for turn in turns if turn["role"] in ("system", "developer")]
    if all(isinstance(turn.get("content"), str) for turn in turns):
        is_history = has_message and (not turns or turns[-1]["role"] != "user")
        slot = "{{history}}" if is_history else "{{messages}}"
        chat.set([*opening, slot] if opening else slot)
    elif text := _likeliest(list(fields_in(turns[-1])), named_only=False):
        text.set("{{message}}")  # turns in a shape of its own, which {{messages}} can't fill
        chat.set([*(turn for turn in opening if turn is not turns[-1]), turns[-1]])


def _is_chat(field: Field) -> bool:
    turns = field.value
    if turns == []:
        return field.name in ("messages", "history", "chathistory")
    return isinstance(turns, list) and all(isinstance(t, dict) and "role" in t for t in turns)


def _likeliest(fields: list[Field], *, named_only: bool) -> Field | None:
    def is_graphql(field: Field) -> bool:
        return field.name == "query" and "variables" in field.holder

    texts = [field for field in fields if isinstance(field.value, str) and not is_graphql(field)]
    if named := [field for field in texts if field.name in _MESSAGE_NAMES]:
        return max(named, key=lambda f: (bool(f.value), -_MESSAGE_NAMES.index(f.name)))
    if named_only:
        return None
    sentences = [field for field in texts if " " in field.value and "system" not in field.name]
    only = texts[0] if len(texts) == 1 else None
    return max(sentences, key=lambda field: len(field.value), default=only)


def _sent(http: dict[str, Any], *parts: str) -> list[Field]:
    return [field for field in fields_in(http) if field.path[0] in parts]
