"""Find where a request holds its message, its chat and its session, and put slots there."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets._slots import SLOT

SESSION_NAME = re.compile(
    r"x?(?:(?:chat)?(?:session|conversation|thread)(?:uu)?(?:id|hash)?"
    r"|(?:chat|conv|convo|dialog|dialogue|room|context)(?:uu)?id)"
)
SENT = ("body", "form", "multipart", "query", "headers")
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_CHATS = "(?i:chat|conversation|conv|thread|session|dialog|room)"
_ID_IN_A_PATH = re.compile(
    rf"/{_CHATS}s/(?!v\d+(?:/|$))([\w.:~-]*\d[\w.:~-]*|[\w-]{{20,}}|[\w-]+(?=/messages?$))(?=/|$)"
    rf"|/(?:{_CHATS}|c)/({UUID}|\d+|[0-9a-f]{{12,}}|{_CHATS}[_-]\w*\d\w*)(?=/|$)"
    rf"|/({UUID})(?=/messages?$)"
)
_ID_IN_A_COOKIE = re.compile(r"(?i)\b(?:chat|conv|conversation|thread)[_-]?id=([\w.-]+)")
_OF_ONE_REQUEST = re.compile(r"(?:client)?(?:message|msg|request|run|turn)(?:uu)?id|nonce")
MESSAGE_NAMES = (
    *("message", "usermessage", "userinput", "chatinput", "prompt", "question", "query", "input"),
    *("inputs", "inputtext", "utterance", "text", "content", "msg", "q"),
)


class JSONField(NamedTuple):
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
        return letters(key)

    def set(self, value: Any) -> None:
        self.holder[self.path[-1]] = value


def fields_in(data: Any, path: tuple[str | int, ...] = ()) -> Iterator[JSONField]:
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data)):
            yield JSONField(data, (*path, key))
            yield from fields_in(data[key], (*path, key))


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def requests_of(http: dict[str, Any]) -> list[dict[str, Any]]:
    """The requests of a flow, in the order in which they are sent."""
    fetch = [http["fetch"]] if "fetch" in http else []
    return [*http.get("login", ()), *http.get("start", ()), *http.get("upload", ()), http, *fetch]


def sent_in(request: dict[str, Any], parts: Sequence[str] = SENT) -> list[JSONField]:
    return [field for field in fields_in(request) if field.path[0] in parts]


def url_path(request: dict[str, Any]) -> str:
    """The URL may still hold variables, and has not been checked."""
    return re.sub(r"^[^/]*//[^/]*", "", request["url"]).partition("?")[0]


def conversation_id(request: dict[str, Any]) -> Any:
    """A field named "session" comes last, since beside another id it is likelier a login."""
    fields = [f for f in sent_in(request) if type(f.value) in (str, int) and f.value]
    named = [f for f in fields if _names_the_chat(f)]
    path = url_path(request)
    found = [
        *(match[match.lastindex or 0] for match in [*_ID_IN_A_PATH.finditer(path)][::-1]),
        *(f.value for f in named if "session" not in f.name),
        *(id_ for f in fields if f.name == "cookie" for id_ in _ID_IN_A_COOKIE.findall(_text(f))),
        *(f.value for f in named),
    ]
    return next(iter(found), None)


def place_session(http: dict[str, Any]) -> Any:
    """Returns the id that `{{session}}` took the place of."""
    fixed = conversation_id(http)
    if SLOT.search(str(fixed)):
        fixed = None
    is_long, text = len(str(fixed)) >= 8, re.escape(str(fixed))
    for request in requests_of(http)[len(http.get("login", ())) :]:
        if fixed:
            request["url"] = re.sub(rf"(?<=[^/]/){text}(?=/|$)", "{{session}}", request["url"])
        for field in sent_in(request):
            value, is_named = field.value, _names_the_chat(field)
            if is_named and value in (None, "") and request is http and "start" not in http:
                if not fixed:  # so it is the server that issues one
                    http["session"] = f"$[{json.dumps(field.path[-1])}]"
                    field.set("{{session}}")
            elif fixed and str(value) == str(fixed) and (is_named or is_long):
                field.set("{{session}}")
            elif fixed and field.name == "cookie" and isinstance(value, str):
                field.set(re.sub(rf"(?<=[dD]=){text}(?=;|$)", "{{session}}", value))
            elif _names_the_request(field) and re.fullmatch(UUID, str(value)):
                field.set("{{uuid}}")
    return fixed


def _names_the_chat(field: JSONField) -> bool:
    if field.path[-1] == "id":
        holder = letters(str(field.path[-2]))
        return "messages" in field.holder or bool(re.fullmatch(_CHATS, holder))
    return isinstance(field.path[-1], str) and bool(SESSION_NAME.fullmatch(field.name))


def _names_the_request(field: JSONField) -> bool:
    if field.path[-1] == "id":
        return "{{message}}" in field.holder.values() or bool({"role", "jsonrpc"} & {*field.holder})
    return bool(_OF_ONE_REQUEST.fullmatch(field.name))


def place_message(http: dict[str, Any], text: str | None = None) -> str:
    """Returns the text that was the message. `text` says which that is."""
    if {"message", "messages"} & set(SLOT.findall(json.dumps(http))):
        return ""
    chat = next((field for field in sent_in(http, ["body"]) if _is_chat(field)), None)
    outside = [
        field
        for field in sent_in(http, SENT[:-1])
        if not (chat and field.path[: len(chat.path)] == chat.path)
    ]
    message = _likeliest(outside, named_only=chat is not None)
    last = list(fields_in(chat.value[-1:])) if chat else []
    if text is not None:
        message = _likeliest([f for f in outside if text in _text(f)], named_only=False)
        chat = chat if message or any(text in _text(field) for field in last) else None
    said = message or _likeliest(last, named_only=False)
    if not (message or (chat and said)):
        raise ConfigError(
            "The request has no field that looks like a message. "
            "Put {{message}} where the user's text goes"
        )
    was = _text(said) if said else ""
    if chat:
        _place_chat(chat, has_message=message is not None)
    if message:
        message.set("{{message}}")
    return was


def _text(field: JSONField) -> str:
    return field.value if isinstance(field.value, str) else ""


def _place_chat(chat: JSONField, *, has_message: bool) -> None:
    turns = chat.value
    opening = [turn for turn in turns if turn["role"] in ("system", "developer")]
    if all(isinstance(turn.get("content"), str) for turn in turns):
        is_history = has_message and (not turns or turns[-1]["role"] != "user")
        slot = "{{history}}" if is_history else "{{messages}}"
        chat.set([*opening, slot] if opening else slot)
    elif text := _likeliest(list(fields_in(turns[-1])), named_only=False):
        text.set("{{message}}")  # turns in a shape of its own, which {{messages}} can't fill
        chat.set([*(turn for turn in opening if turn is not turns[-1]), turns[-1]])


def _is_chat(field: JSONField) -> bool:
    turns = field.value
    if turns == []:
        return field.name in ("messages", "history", "chathistory")
    return isinstance(turns, list) and all(isinstance(t, dict) and "role" in t for t in turns)


def _likeliest(fields: list[JSONField], *, named_only: bool) -> JSONField | None:
    def is_graphql(field: JSONField) -> bool:
        return field.name == "query" and "variables" in field.holder

    texts = [field for field in fields if isinstance(field.value, str) and not is_graphql(field)]
    texts = [field for field in texts if field.value != "{{file}}"]
    texts = [field for field in texts if not SESSION_NAME.fullmatch(field.name)]
    if named := [field for field in texts if field.name in MESSAGE_NAMES]:
        return max(named, key=lambda f: (bool(f.value), -MESSAGE_NAMES.index(f.name)))
    if named_only:
        return None
    sentences = [field for field in texts if " " in field.value and "system" not in field.name]
    only = texts[0] if len(texts) == 1 else None
    return max(sentences, key=lambda field: len(field.value), default=only)
