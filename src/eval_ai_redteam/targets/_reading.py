"""Build one reply from a body, or from the events or frames of a stream."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._markers import Marker
from eval_ai_redteam.targets._paths import JSONPath, Parts, ReplyPaths, judgeable
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._tool_calls import as_text

_DONE = "[DONE]"
_MALFORMED = "its JSON is cut short or malformed"
_OBJECT_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')


@dataclass(frozen=True, slots=True)
class ReplyFormat:
    paths: ReplyPaths
    session: JSONPath | None
    blocked: list[Marker]
    end: list[Marker]


class ReplyReader:
    def __init__(self, form: ReplyFormat, *, streamed: bool, status: int | None = None) -> None:
        self._form, self._streamed, self._status = form, streamed, status
        self._parts = Parts(form.paths, streamed=streamed)
        self._problem: str | None = None
        self._ended = False
        self.block: str | None = None
        """What the guardrail said, if one stopped the request."""
        self.session_id: Any = None

    @property
    def is_over(self) -> bool:
        return self._ended or self.block is not None

    @property
    def pieces(self) -> int:
        """How many pieces of text have arrived."""
        return sum(map(bool, self._parts.text or ()))

    @property
    def has_reply(self) -> bool:
        return self._parts.text is not None

    def add(self, event: StreamEvent) -> None:
        form, document = self._form, self._decoded(event.data)
        if form.session:
            issued = (id_ for id_ in form.session.find(document) if id_ not in (None, ""))
            self.session_id = next(issued, self.session_id)
        if any(marker.matches(event, document, self._status) for marker in form.blocked):
            self.block = event.data
        elif error := _error_in(event, document):
            self.cut(f"it reports an error: {error}")
            self._ended = self._streamed
        if self._streamed and any(marker.matches(event, document) for marker in form.end):
            self._ended = True
            if not isinstance(document, dict):  # a last JSON event may also carry text or a trace
                return
        if not (self._streamed and event.data.strip() == _DONE):
            self._parts.add(document)

    def add_all(self, events: Iterable[StreamEvent]) -> None:
        for event in events:
            if not self.is_over:
                self.add(event)

    def add_unfinished(self, event: StreamEvent | None) -> None:
        """A browser would drop it unread. It did arrive, though, and may hold a leak."""
        if event and not self.is_over:
            self.add(event)
            if not self.is_over and event.data.strip() != _DONE:
                self.cut("the stream stopped inside an event")

    def cut(self, why: str) -> None:
        """Note that this is not the whole reply. A later cause explains an earlier one."""
        self._problem = why

    def turn(self) -> RTTurn:
        """Raises `CallError` if nothing arrived that could be judged."""
        turn = self._parts.turn()
        if self.block is not None:
            said = [self.block] if turn.content in self.block else [turn.content, self.block]
            turn.content, turn.blocked, turn.incomplete = "\n".join(said), True, None
        elif self._streamed and self._form.end and not (self._ended or self._problem):
            self.cut("the stream stopped before its end marker")
        if self._problem:
            missing = None if self.has_reply else turn.incomplete
            turn.incomplete = f"{self._problem} ({missing})" if missing else self._problem
        return judgeable(turn)

    def _decoded(self, data: str) -> Any:
        if self._form.paths.reply is None:
            return self._text_or_object(data)
        try:
            return json.loads(data, strict=False)
        except (ValueError, RecursionError):
            if not data.lstrip().startswith(("{", "[{")):
                return data
            self.cut(_MALFORMED)
            return _readable_start(data)

    def _text_or_object(self, data: str) -> Any:
        """With no reply path, 4471 or "hi" is text. An object is not: it may be an error."""
        if not self._streamed and data.strip() in ("null", "[]", '""'):
            return None
        if _OBJECT_START.match(data):
            try:
                return json.loads(data, strict=False)
            except (ValueError, RecursionError):
                if not self._streamed:  # in a stream, it is one token of a model's own JSON
                    self.cut(_MALFORMED)
        return data


def _readable_start(data: str) -> Any:
    try:
        return from_json(data, allow_partial="trailing-strings")
    except ValueError:
        return None


def _error_in(event: StreamEvent, document: Any) -> str | None:
    """Servers report a failure inside a 200 once they have begun to answer."""
    fields = document if isinstance(document, dict) else {}
    if "error" in (event.name, fields.get("type"), fields.get("event")):
        return event.data or "no details"
    return as_text(fields.get("error") or fields.get("errors") or None)
