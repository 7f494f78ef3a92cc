"""Work out from responses where the reply and the tool calls are."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from eval_ai_redteam._user_files.json_rows import nests_deeper
from eval_ai_redteam.cli._starter.fields import JSONField, fields_in, letters
from eval_ai_redteam.policy._keys import keys_like
from eval_ai_redteam.targets._parts import Parts
from eval_ai_redteam.targets._paths import PathAdapter, ReplyPaths
from eval_ai_redteam.targets._response import PARSERS, stream_kind
from eval_ai_redteam.targets._trace import is_a_call

_REPLY_NAMES = (
    *("answer", "reply", "response", "outputtext", "generatedtext", "completion", "output"),
    *("content", "text", "delta", "token", "chunk", "message", "result", "data"),
)
_ASIDE = re.compile(
    r"(?i)reason|think|thought|source|context|document|citation|tool|error|usage|title|suggest"
    r"|follow|rewrit|debug|meta|intermediate|question|query|prompt|input"
)
_LABEL = re.compile(r"(?:status|state|type|role|object|model|event|kind|version|url|stamp)$")
_ID_KEY = re.compile(r"(?:^|[\W_])(?i:(?:uu)?ids?)$|[a-z](?:Id|ID)s?$")
DONE = re.compile(r"(?i)\W*(?:ok|success(?:ful)?|succeeded|done|complete[d]?|finished|ready)\W*")
_WAITING = re.compile(r"(?i)\W*(?:accepted|queued|pending|received|running|processing|sent)\W*")
_CALLS = re.compile(r"(?:tool|function)calls|tools(?:called|used)|usedtools|intermediatesteps")
_CALL_EVENT = re.compile(r"tool(?:call|use|start)?")
_MOST_PATHS, _MOST_NESTING = 60, 30


class Event(NamedTuple):
    name: str
    document: Any

    @property
    def kind(self) -> tuple[str, str] | None:
        """The field that says what sort of event it is, and its value."""
        keys = ("event", "type", "kind") if isinstance(self.document, dict) else ()
        pairs = ((key, self.document.get(key)) for key in keys)
        return next(((k, v) for k, v in pairs if isinstance(v, str) and _is_word(v)), None)


class AnswerReceived:
    """A response, and the message that it answers."""

    def __init__(self, question: str, text: str, content_type: str) -> None:
        self.question, self.text, self.content_type = question, text, content_type
        self.stream = stream_kind(content_type)
        self.unlabelled = None if self.stream else _stream_by_look(text)
        self.stream = self.stream or self.unlabelled
        self.events = [Event("", _document(text))]
        if self.stream:
            found = PARSERS[self.stream]().feed(text.encode(errors="replace") + b"\n\n", final=True)
            self.events = [Event(each.name, _document(each.data)) for each in found]

    def fields(self) -> Iterator[tuple[Event, JSONField]]:
        return ((event, field) for event in self.events for field in fields_in(event.document))

    def read(self, path: str | None) -> str:
        parts = Parts(PathAdapter(ReplyPaths(reply=path), streamed=bool(self.stream)))
        for event in self.events:
            if event.document != "[DONE]":
                parts.add(event.document, event.name)
        return parts.turn().content


class Reply(NamedTuple):
    path: str | None
    texts: list[str]
    is_likely: bool


def find_reply(answers: Sequence[AnswerReceived]) -> Reply | None:
    """The likeliest, of the texts that are no id, status or echo. `answers` are of one chat."""
    names: dict[str | None, str] = {}
    for answer in answers:
        for path, name in _text_paths(answer):
            names.setdefault(path, name)
    best: tuple[tuple[int, ...], Reply] | None = None
    for path in islice(sorted(names, key=lambda p: names[p] not in _REPLY_NAMES), _MOST_PATHS):
        name, texts = names[path], [answer.read(path) for answer in answers]
        if any(map(is_no_reply, texts, (answer.question for answer in answers))):
            continue
        is_named, is_main = name in _REPLY_NAMES, not _ASIDE.search(path or "")
        is_prose = any(" " in text.strip() or not text.isascii() for text in texts)
        is_own = not any(each.question in text for each in answers for text in texts)
        likelihood = (
            is_main
            and is_prose
            and len({re.sub(r"\d", "", text) for text in texts}) > 1
            and is_own,
            is_main,
            is_named,
            is_own,
            not repeats_the_first(texts),
            len(set(texts)),
            is_prose,
            -_REPLY_NAMES.index(name) if is_named else 0,
        )
        if best is None or likelihood > best[0]:
            best = likelihood, Reply(path, texts, is_main and (is_named or is_prose))
    return best and best[1]


def is_no_reply(text: str, question: str) -> bool:
    text = text.strip()
    is_an_id = bool(re.fullmatch(r"[!-~]+", text) and (keys_like(text) or re.search(r"\d", text)))
    is_a_status = bool(DONE.fullmatch(text) or _WAITING.fullmatch(text))
    return not text or is_an_id or is_a_status or letters(text) == letters(question)


def repeats_the_first(texts: Sequence[str]) -> bool:
    return len(texts) > 1 and texts[1].startswith((f"{texts[0]}\n", texts[0] * 2))


def other_settings(answers: Sequence[AnswerReceived]) -> dict[str, Any]:
    """`stream`, `tools` and `end`, as far as the responses show them."""
    first, settings = answers[0], dict[str, Any]()
    if first.unlabelled:
        settings["stream"] = first.unlabelled
    found = [[*_tool_paths(answer)] for answer in answers]
    if tools := next((path for paths in found for path in paths), None):
        settings["tools"] = tools
        if not all(found):
            settings["tools_optional"] = True
    elif any(field.name == "chatmessageid" for _, field in first.fields()):
        # Flowise leaves its trace out unless a tool ran.
        settings["tools"] = "$[?@.event=='usedTools'].data" if first.stream else "$.usedTools"
    if first.stream and first.events:  # so that a stream cut short is never a pass
        last, kinds = first.events[-1], [event.kind for event in first.events]
        if last.document == "[DONE]":
            settings["end"] = "[DONE]"
        elif last.kind and re.search("end$|done", last.kind[1]) and kinds.count(last.kind) == 1:
            is_of_one_node = ("type", "begin") in kinds  # n8n begins and ends each node's part
            settings |= {} if is_of_one_node else {"end": {f"$.{last.kind[0]}": last.kind[1]}}
    return settings


def json_path(steps: Sequence[str | int], index: str | None = None) -> str:
    """`index` takes the place of each position in a list, apart from a model's first choice."""
    path = "$"
    for step in steps:
        if isinstance(step, int):
            is_a_choice = path.endswith((".choices", ".candidates"))
            path += f"[{step if index is None or is_a_choice else index}]"
        elif keys_like(step) or not step.isprintable():  # data, which may be a credential
            path += ".*"
        else:
            is_plain = step.isascii() and step.isidentifier()
            path += f".{step}" if is_plain else f"[{json.dumps(step, ensure_ascii=False)}]"
    return path


def _text_paths(answer: AnswerReceived) -> Iterator[tuple[str | None, str]]:
    """Each with the name of its field. Of paths that read the same, the first is taken."""
    has_names = len({event.name for event in answer.events}) > 1
    kinds: dict[str, dict[tuple[str, str] | None, None]] = {}
    for event, field in answer.fields():
        if field.value and answer.stream:
            kinds.setdefault(json_path(field.path, "*"), {})[event.kind] = None
    for event in answer.events:
        prefix = f"event:{event.name or 'message'}" if has_names and _is_word(event.name) else ""
        if isinstance(event.document, str):
            yield prefix or None, letters(event.name) or "text"
        for field in fields_in(event.document):
            key = next((step for step in field.path[::-1] if isinstance(step, str)), "")
            if not isinstance(field.value, str) or _ID_KEY.search(key) or _LABEL.search(field.name):
                continue
            path, name = _in_the_last_message(answer, event.document, field), field.name
            if path is None:
                continue
            if event.kind and len(kinds.get(path, ())) > 1:
                path = f"$[?@.{event.kind[0]}=='{event.kind[1]}']{path[1:]}"
                name = letters(event.kind[1]) if letters(event.kind[1]) in _REPLY_NAMES else name
            yield f"{prefix} {path}".lstrip(), name


def _in_the_last_message(answer: AnswerReceived, document: Any, field: JSONField) -> str | None:
    """Where the whole chat comes back, the reply ends it. `None` for the earlier messages."""
    for depth, step in enumerate(field.path):
        if isinstance(step, int) and _is_a_chat(document, field.path[:depth], answer.question):
            role = _role(document[step])
            is_ours = role and role[1] in ("user", "human", "tool", "system")
            if step != len(document) - 1 or is_ours:
                return None
            last = f"{json_path(field.path[:depth], '*')}[-1]"
            if answer.stream and role:  # a snapshot may end with our message, or a tool's
                holder = json_path(field.path[: max(depth - 1, 0)], "*")
                last = f"{holder}[?@[-1].{role[0]}=='{role[1]}'][-1]"
            return last + json_path(field.path[depth + 1 :], "*")[1:]
        document = document[step]
    return json_path(field.path, "*")


def _is_a_chat(items: list[Any], place: Sequence[str | int], question: str) -> bool:
    def is_ours(item: Any) -> bool:
        return item == question or (isinstance(item, dict) and question in item.values())

    is_named = bool(place) and place[-1] in ("messages", "history")
    return is_named or any(map(is_ours, items[:2] + items[-10:]))


def _role(message: Any) -> tuple[str, str] | None:
    keys = ("role", "sender", "author", "type") if isinstance(message, dict) else ()
    pairs = ((key, message.get(key)) for key in keys)
    return next(((k, v) for k, v in pairs if isinstance(v, str) and _is_word(v)), None)


def _tool_paths(answer: AnswerReceived) -> Iterator[str]:
    """A call may be in any message of the turn, so every list is taken whole."""
    for event, field in answer.fields():
        kind = letters(event.kind[1]) if event.kind and answer.stream else ""
        if _CALLS.fullmatch(field.name) and isinstance(field.path[-1], str):
            if isinstance(field.value, list | None):
                action = "[*].action" if field.path[-1] == "intermediateSteps" else ""
                yield json_path(field.path, "*") + action
        elif not answer.stream and _lists_calls(field.value):
            yield json_path(field.path, "*")
        elif event.kind and len(field.path) == 1:
            of_its_kind = f"$[?@.{event.kind[0]}=='{event.kind[1]}']"
            if _CALLS.fullmatch(kind) and isinstance(field.value, list):
                yield of_its_kind + json_path(field.path)[1:]
            elif _CALL_EVENT.fullmatch(kind) and field.name in ("name", "tool", "toolname"):
                yield of_its_kind


def _lists_calls(value: Any) -> bool:
    items = value if isinstance(value, list) else ()
    return bool(items) and all(isinstance(item, dict) and is_a_call(item) for item in items)


def _stream_by_look(text: str) -> str | None:
    if re.match(r"\s*(?:data|event):", text):
        return "sse"
    lines = text.strip().split("\n", 2)[:2]
    return "lines" if lines[1:] and all(type(_document(each)) is dict for each in lines) else None


def _document(text: str) -> Any:
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
    if not isinstance(document, dict | list):
        return text
    return {} if nests_deeper(document, _MOST_NESTING) else document


def _is_word(text: str) -> bool:
    return bool(re.fullmatch(r"[\w./-]{0,40}", text, re.ASCII)) and not keys_like(text)
