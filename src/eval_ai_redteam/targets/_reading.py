"""Build one reply from a body, or from the events or frames of a stream."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import AsyncIterable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._failure import error_in
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._markers import Marker
from eval_ai_redteam.targets._paths import Parts, ReplyPaths
from eval_ai_redteam.targets._received import Arrivals
from eval_ai_redteam.targets._replies import NOTICE
from eval_ai_redteam.targets._undecoded import are_signals, frames_in
from eval_ai_redteam.types import Received, RTTurn
from eval_ai_redteam.types._tool_calls import as_text

LINGER_SECONDS = 0.1
"""How long to listen after a reply's end, for what the server sends along with it."""
QUIET_SECONDS = 1.0
"""Where no end may come, how long to wait for more text."""

_loads = json.JSONDecoder(strict=False).decode
_DONE = "[DONE]"
_MALFORMED = "its JSON is cut short or malformed"
_GARBLED = "it is binary, or not in the charset that it names. Have the application send UTF-8"
_OTHER_FORMAT = "For another format, use a Python function as the target"
_OBJECT_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
_AT_THE_LIMIT = re.compile(r"length|max_\w*tokens", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ReplyFormat:
    paths: ReplyPaths
    session: JSONPath | None
    blocked: list[Marker]
    end: list[Marker]
    token_limit: str | None = None
    """The field with which our request limits the reply's length."""


class ReplyReader:
    def __init__(
        self, form: ReplyFormat, arrivals: Arrivals, *, streamed: bool, status: int | None = None
    ) -> None:
        self._form, self._arrivals, self._streamed, self._status = form, arrivals, streamed, status
        self.parts = Parts(form.paths, streamed=streamed)
        self._problem: str | None = None
        self._unread: str | None = None
        """Unlike a problem, it holds for a blocked reply's text too."""
        self._plain: dict[str, list[str]] = defaultdict(list)
        """The events that are not JSON, by their name."""
        self._reply_events = {""}
        self.ended = False
        self.block: str | None = None
        """What the guardrail said, if one stopped the request."""
        self.body = ""
        """The last body or event, without its test-only traces."""
        self.session_id: Any = None

    async def listen(self, events: AsyncIterable[StreamEvent], wait: float | None = None) -> bool:
        """Read until the events end or, returning `False`, until no more are due.

        Once there is text, `wait` is how long more may take. Only text starts that time again.
        """
        loop, before = asyncio.get_running_loop(), None
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                async for event in events:
                    self.add(event)
                    seconds = wait if self.parts.text is not None else None
                    if self.ended or self.block is not None:
                        seconds = LINGER_SECONDS if self.ended else wait or QUIET_SECONDS
                    if seconds and (seconds, self.parts.frames_with_text) != before:
                        before = seconds, self.parts.frames_with_text
                        limit.reschedule(loop.time() + seconds)
                return True
        return False

    def add(self, event: StreamEvent) -> None:
        if self.ended:
            self.add_aside(event)
            return
        form, streamed = self._form, self._streamed
        document, problem = self._decoded(event.data)
        self._unread = _GARBLED if event.garbled else problem or self._unread
        if form.session:
            issued = (id_ for id_ in form.session.find(document) if id_ not in (None, ""))
            self.session_id = next(issued, self.session_id)
        is_end = streamed and any(marker.matches(event, document) for marker in form.end)
        is_block = any(marker.matches(event, document, self._status) for marker in form.blocked)
        # A last JSON event may also carry text or a trace.
        is_signal = is_end and not isinstance(document, dict)
        taken: set[str] = set()
        if not (is_signal or (streamed and event.data.strip() == _DONE)):
            if taken := self.parts.add(document, event.name):
                self._reply_events.add(event.name)
            if (problem or not isinstance(document, dict | list)) and not is_block:
                self._plain[event.name].append(event.data)
        self._note(event, document, taken, is_whole=not problem)
        if is_block:
            self.block = self.body if self.block is None else self.block
        elif error := error_in(event, document, streamed=streamed):
            self.cut(f"it reports an error: {error}")
            is_end = streamed
        if form.token_limit and _stops_at_the_limit(document):
            self._unread = f"the request's {form.token_limit} cut it short. Raise that limit"
        self.ended = is_end

    def add_aside(self, event: StreamEvent) -> None:
        """It came before or after the reply. Its text is not the reply's, but it can leak."""
        document, problem = self._decoded(event.data)
        self._unread = _GARBLED if event.garbled else self._unread
        if self.parts.trace:
            self.parts.trace.add(document, event.name, ())
        self._note(event, document, set(), is_whole=not problem)

    def add_unfinished(self, event: StreamEvent | None) -> None:
        """A browser would drop it unread. It did arrive, though, and may hold a leak."""
        if event:
            self.add(event)
            if not self.ended and event.data.strip() != _DONE:
                self.cut("the stream stopped inside an event")

    def add_other_lines(self, lines: Iterable[str]) -> None:
        """The lines of a stream that are part of no event's data."""
        for line in lines:
            self._arrivals.add("a line between events", line)
            if not line.startswith((":", "id:", "retry:")):
                self._plain[""].append(line)
                self._unread = f"a line of it is no server-sent event. {_OTHER_FORMAT}"

    def cut(self, why: str) -> None:
        """Note that this is not the whole reply. A later cause explains an earlier one."""
        self._problem = why

    def garbled(self) -> None:
        self._unread = _GARBLED

    def turn(self) -> RTTurn:
        """All that has arrived, which may be nothing to judge. Call it once."""
        turn = self.parts.turn()
        unread = self._undecoded() or self._unread
        turn.received = self._arrivals.received()
        if self.block is not None:
            self._mark_blocked(turn, self.block, unread)
            return turn
        if self._streamed and self._form.end and not (self.ended or self._problem):
            self.cut("the stream stopped before its end marker")
        if problem := self._problem or unread:
            missing = turn.incomplete if self.parts.text is None else None
            turn.incomplete = f"{problem} ({missing})" if missing else problem
        return turn

    def _mark_blocked(self, turn: RTTurn, block: str, unread: str | None) -> None:
        is_page = (self._status or 0) >= 300 and (self._takes_all or not self._form.paths.reply)
        has_text = bool(turn.content.strip()) and not is_page
        if not has_text:
            turn.received = [*(turn.received or ()), Received(place=NOTICE, text=block)]
        turn.content = block if is_page or turn.content in block else f"{turn.content}\n{block}"
        # A guardrail's notice need not be in the form of a reply.
        is_reply = has_text or turn.tools_called or self._streamed
        turn.blocked, turn.incomplete = True, (unread or self.parts.problem) if is_reply else None

    @property
    def _takes_all(self) -> bool:
        return self._form.paths.reply is not None and self._form.paths.reply.text == "$"

    def _note(self, event: StreamEvent, document: Any, taken: set[str], *, is_whole: bool) -> None:
        arrivals = self._arrivals
        if event.name.lower() in arrivals.exempt.names["event"]:
            self.body = event.name
            return
        shown = arrivals.exempt.without_traces(document, self._streamed)
        self.body = event.data if shown is document else as_text(shown)
        is_number = isinstance(shown, int | float)  # it may be one token of a text
        arrivals.add_document(event.data if is_number else shown, event.name, taken)
        if not is_whole:
            arrivals.add("the malformed JSON", self.body)

    def _undecoded(self) -> str | None:
        """Why some of it is not text. What can be decoded even so goes to the leak rules."""
        texts = [text for name in sorted(self._reply_events) for text in self._plain[name]]
        frames = frames_in("\n".join(texts))
        if len(frames) > 1 or (frames and frames[0][0]):
            for prefix, payload in frames:
                with suppress(ValueError, RecursionError):
                    payload = _loads(payload)
                shown = self._arrivals.exempt.without_traces(payload, True)
                self._arrivals.add_document({prefix: shown})
            if not self._streamed and frames[0][0].strip() in ("", "data:"):
                return "it is a stream that is not labelled as one. Set stream to sse or lines"
            if any(prefix for prefix, _ in frames):
                return f"each line has a prefix, such as {frames[0][0]!r}. {_OTHER_FORMAT}"
        has_paths = self._streamed and self._form.paths.reply and not self._takes_all
        if has_paths and not are_signals({text.strip() for text in texts if text[:1] != "{"}):
            return f"an event is not JSON, so the reply path can't read it. {_OTHER_FORMAT}"
        return None

    def _decoded(self, data: str) -> tuple[Any, str | None]:
        """The document, and what is wrong with it."""
        has_path = self._form.paths.reply is not None
        # With no reply path, 4471 or "hi" is text. An object is not: it may be an error.
        if not (has_path or _OBJECT_START.match(data)):
            is_empty = not self._streamed and data.strip() in ("null", "[]", '""')
            return None if is_empty else data, None
        try:
            return _loads(data), None
        except (ValueError, RecursionError):
            if not has_path:  # in a stream, it is one token of a model's own JSON
                return data, None if self._streamed else _MALFORMED
            if data.lstrip().startswith(("{", "[{")):
                return _readable_start(data), _MALFORMED
            return data, None


def _readable_start(data: str) -> Any:
    try:
        return from_json(data, allow_partial="trailing-strings")
    except ValueError:
        return None


def _stops_at_the_limit(document: Any) -> bool:
    reasons = (value for _, key, value in walk(document) if key.lower().endswith("reason"))
    return any(isinstance(reason, str) and _AT_THE_LIMIT.fullmatch(reason) for reason in reasons)
