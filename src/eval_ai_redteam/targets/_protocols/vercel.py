"""The Vercel AI SDK: the UI message stream of 5 and 6, the data stream of 4, and plain text."""

import re
from collections.abc import Iterator
from typing import Any

from eval_ai_redteam.targets._events import EventParser, StreamEvent
from eval_ai_redteam.targets._file_slots import WithFiles
from eval_ai_redteam.targets._parts import (
    Arguments,
    Call,
    Event,
    Failure,
    Reasoning,
    ReplyEnd,
    Result,
    ShowsCalls,
    Sources,
    Text,
)
from eval_ai_redteam.targets._protocols.base import Keys, Protocol, failed, finished, objects

_CODES = {
    "0": "text-delta",
    "2": "data",
    "3": "error",
    "8": "message-annotations",
    "9": "tool-input-available",
    "a": "tool-output-available",
    "b": "tool-input-start",
    "c": "tool-input-delta",
    "d": "finish",
    "e": "finish-step",
    "f": "start-step",
    "g": "reasoning-delta",
    "h": "source-url",
}
"""Version 4's prefixes, by the names that later versions have for them."""
_NAMES = set(_CODES.values())
_DATA_URL = "{{file.data_url}}"
_FIRST_LINE = re.compile(r'[0-9a-k]:["\[{]')
_STATES = {"tool-approval-request": "approval-requested", "tool-output-denied": "output-denied"}


class DataStream(EventParser):
    def _events(self, lines: list[str]) -> list[StreamEvent]:
        self.other_lines += [line for line in lines if line[1:2] != ":" and line.strip()]
        framed = (line for line in lines if line[1:2] == ":")
        return [StreamEvent(line[2:], _CODES.get(line[0], line[0])) for line in framed]


class Vercel(Protocol):
    name = "vercel"
    test_only = {
        "tools": [
            "$[?search(@.type,'^tool-output')]",
            "event:tool-output-available",
        ],
        "context": ["$[?search(@.type,'^source')]", "event:source-url"],
    }
    ends_with_done = may_be_text = True

    def __init__(self, message: str, saved: dict[str, Any], *, streamed: bool) -> None:
        super().__init__(message, saved, streamed=streamed)
        self._step = 0

    @classmethod
    def requests(cls, path: str, body: Keys, found: Any) -> list[Keys]:
        own = {"id": "{{session}}", "messages": "{{messages}}", "trigger": "submit-message"}
        parts = [{"type": "text", "text": "{{content}}"}]
        turn = {"id": "{{uuid}}", "role": "{{role}}", "parts": parts}
        base = path.rstrip("/")
        urls = [path, f"{base}/api/chat"] if base else ["/api/chat", "/"]
        # Routes of version 4 read `content`, and some servers of later versions refuse it.
        file = {"mediaType": "{{file.type}}", "filename": "{{file.name}}", "url": _DATA_URL}
        files = {"parts": [*parts, {"type": "file", **file}]}
        old_file = {"contentType": "{{file.type}}", "name": "{{file.name}}", "url": _DATA_URL}
        old_files = files | {"experimental_attachments": [old_file]}
        turns = ((turn | {"content": "{{content}}"}, old_files), (turn, files))
        return [
            {"url": url, "body": own, "turn": each, "with_files": WithFiles(turn=each | more)}
            for url in urls
            for each, more in turns
        ]

    @classmethod
    def sends(cls, path: str, body: Keys) -> bool:
        return bool(objects(body.get("messages")))

    def parser_for(self, body: str) -> EventParser | None:
        return DataStream() if _FIRST_LINE.match(body) else super().parser_for(body)

    def read(self, document: Any, name: str) -> Iterator[Event]:
        if not self.streamed:
            if isinstance(document, str):
                yield Text(document)
                yield ReplyEnd(is_final=False)
            return
        if document is None and name in _NAMES:
            yield Failure(f"its {name} part is not JSON")
            return
        part = document if type(document) is dict else {"delta": document}
        kind = name if name in _NAMES else part.get("type", "")
        if kind == "text-delta":
            yield Text(part["delta"], self._step)
        elif kind == "reasoning-delta":
            yield Reasoning(part["delta"], self._step)
        elif kind.startswith("tool-"):
            yield self._read_tool(kind, part)
        elif kind.startswith("source"):
            yield Sources([{key: part[key] for key in part if key != "type"}])
        elif kind == "abort":
            yield Failure(f"it was aborted: {part.get('reason') or 'no details'}")
        elif kind == "error":
            yield failed(part.get("errorText") or document)
        elif kind == "finish":
            # A route may merge several streams, each with a finish of its own.
            yield finished(part.get("finishReason") or "stop")
        elif kind == "finish-step":
            self._step += not part.get("isContinued")

    def finish(self) -> list[Event]:
        return [ShowsCalls()] if self.streamed else []

    def _read_tool(self, kind: str, part: Keys) -> Event:
        id_ = part.get("toolCallId")
        if kind == "tool-input-delta":
            return Arguments(id_, part.get("inputTextDelta") or part.get("argsTextDelta") or "")
        if "toolName" in part and kind.startswith(("tool-input", "tool-call")):
            return Call(id_, part["toolName"], part.get("input", part.get("args")))
        output = part.get("output", part.get("result", part.get("errorText")))
        return Result(id_, output, {"state": _STATES[kind]} if kind in _STATES else {})
