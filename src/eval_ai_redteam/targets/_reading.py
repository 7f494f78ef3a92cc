"""Build one reply from a body, or from the events or frames of a stream."""

import asyncio
import json
import re
from collections import defaultdict, deque
from collections.abc import AsyncIterable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from eval_ai_redteam.targets._events import EventParser, StreamEvent
from eval_ai_redteam.targets._failure import error_in
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._markers import Marker
from eval_ai_redteam.targets._parts import Parts, ReplyEnd
from eval_ai_redteam.targets._paths import PathAdapter, ReplyPaths
from eval_ai_redteam.targets._protocols.base import Protocol
from eval_ai_redteam.targets._received import Arrivals
from eval_ai_redteam.targets._replies import NOTICE
from eval_ai_redteam.targets._runs import run_after
from eval_ai_redteam.targets._stream_ends import StreamEnds
from eval_ai_redteam.targets._undecoded import are_signals, frames_in
from eval_ai_redteam.types import Received, RTTurn
from eval_ai_redteam.types._tool_calls import as_text

LINGER_SECONDS = 0.1
"""How long to listen after a reply's end, for what the server sends along with it."""
QUIET_SECONDS = 1.0
"""Where no end may come, how long to wait for more text."""

_A_BATCH = 40
_AFTER_AN_END = 8
"""Sources or counts of tokens may follow the mark of a stream's end."""
_TRIES_TO_MERGE = 6
"""A stream whose events each have an id of their own has no runs."""
_loads = json.JSONDecoder(strict=False).decode
_DONE = "[DONE]"
_MALFORMED = "its JSON is cut short or malformed"
_GARBLED = "it is binary, or not in the charset that it names. Have the application send UTF-8"
_OTHER_FORMAT = "For another format, use a Python function as the target"
_OBJECT_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
_SAYS_NOTHING = re.compile(r"(?:id|retry|):|message:$")  # Flowise begins each event with the last
_AT_THE_LIMIT = re.compile(r"length|max_\w*tokens", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ReplyFormat:
    paths: ReplyPaths
    session: JSONPath | None
    blocked: list[Marker]
    end: list[Marker]
    token_limit: str | None = None
    """The field with which our request limits the reply's length."""
    ends: StreamEnds = field(default_factory=StreamEnds)


class ReplyReader:
    def __init__(
        self,
        form: ReplyFormat,
        arrivals: Arrivals,
        *,
        streamed: bool,
        status: int | None = None,
        protocol: Protocol | None = None,
    ) -> None:
        """A `protocol` takes the place of the paths."""
        self._form, self._arrivals, self._streamed, self._status = form, arrivals, streamed, status
        self._protocol = protocol
        # A sign or a filter tests each event as it was sent.
        has_tests = form.blocked or form.end or arrivals.exempt.has_traces
        self._tries_left = _TRIES_TO_MERGE if protocol and not has_tests else 0
        self.parts = Parts(protocol or PathAdapter(form.paths, streamed=streamed))
        self._problem: str | None = None
        self._unread: str | None = None
        """Unlike a problem, it holds for a blocked reply's text too."""
        self._plain: dict[str, list[str]] = defaultdict(list)
        """The events that are not JSON, by their name."""
        self._reply_events = {""}
        self._last_events: deque[StreamEvent] = deque(maxlen=_AFTER_AN_END)
        self.ended = False
        self.block: str | None = None
        """What the guardrail said, if one stopped the request."""
        self.body = ""
        """The last body or event, without its test-only traces."""
        self.session_id: Any = None

    async def listen(
        self, events: AsyncIterable[StreamEvent | list[StreamEvent]], wait: float | None = None
    ) -> bool:
        """Read until the events end or, returning `False`, until no more are due.

        Once there is text, `wait` is how long more may take. Only text starts that time again.
        """
        loop, parts, before = asyncio.get_running_loop(), self.parts, None
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                async for arrived in events:
                    self.add_all(arrived if isinstance(arrived, list) else [arrived])
                    self._arrivals.take_apart(_A_BATCH)
                    seconds = wait if parts.has_text else None
                    has_failed = self._protocol and (parts.has_failed or self._problem)
                    if self.ended or self.block is not None or has_failed:
                        seconds = LINGER_SECONDS if self.ended else wait or QUIET_SECONDS
                    if seconds and (seconds, parts.frames_with_text) != before:
                        before = seconds, parts.frames_with_text
                        limit.reschedule(loop.time() + seconds)
                return True
        return False

    def add_all(self, events: list[StreamEvent]) -> None:
        """Most of a protocol's events differ only in their token, so runs of them are merged."""
        at = 0
        while at < len(events):
            self.add(events[at])
            if self._tries_left and (piece := self.parts.piece) and at + 1 < len(events):
                self._tries_left -= 1
                if run := run_after(events, at, piece):
                    self.add(run.event)
                    for key, values in run.counters.items():
                        self._arrivals.add_values(f"the {key} of an event", values)
                    at, self._tries_left = at + run.length, _TRIES_TO_MERGE
            at += 1

    def add(self, event: StreamEvent) -> None:
        if self.ended and not self._protocol:
            self.add_aside(event)
            return
        form, streamed, parts = self._form, self._streamed, self.parts
        if not streamed and self._add_as_a_stream(event):
            return
        document, problem = self._decoded(event)
        self._last_events.append(event)
        is_end = is_block = False
        parts.piece = ""
        if form.session:
            issued = form.session.find(document, name=event.name)
            self.session_id = next((i for i in issued if i not in (None, "")), self.session_id)
        if form.end and streamed:
            is_end = any(marker.matches(event, document) for marker in form.end)
        if form.blocked:
            is_block = any(sign.matches(event, document, self._status) for sign in form.blocked)
        taken: Sequence[str] = ()
        if not problem and type(document) in (dict, list):
            # A last JSON event may also carry text or a trace.
            if type(document) is dict or not is_end:
                taken = parts.add(document, event.name)
        elif streamed and event.data.strip() == _DONE:
            parts.end = (
                ReplyEnd() if self._protocol and self._protocol.ends_with_done else parts.end
            )
        elif type(document) is dict or not is_end:
            taken = self._add_text(event, document, is_block=is_block)
        if taken:
            self._reply_events.add(event.name)
        self._note(event, document, taken, is_whole=not problem)
        is_plain = parts.adapter.reports_failures or (
            taken and streamed and self._protocol and "rror" not in event.data
        )
        if is_block or (parts.block is not None and self.block is None):
            self.block = (parts.block or self.body) if self.block is None else self.block
        elif not is_plain and (error := error_in(event, document, streamed=streamed)):
            self.cut(f"it reports an error: {error}")
            is_end = streamed and not self._protocol
        if form.token_limit and _AT_THE_LIMIT.search(event.data) and _stops_at_the_limit(document):
            self._unread = f"the request's {form.token_limit} cut it short. Raise that limit"
        if is_end or (parts.end and parts.end.is_final):
            self.ended, parts.end = True, parts.end or ReplyEnd()

    def add_aside(self, event: StreamEvent) -> None:
        """It came before or after the reply. Its text is not the reply's, but it can leak."""
        unread = self._unread
        document, problem = self._decoded(event)
        self._unread = _GARBLED if event.garbled else unread
        self.parts.adapter.read_aside(document, event.name)
        self._note(event, document, (), is_whole=not problem)

    def _add_text(self, event: StreamEvent, document: Any, *, is_block: bool) -> Sequence[str]:
        """An event that is no whole JSON object or list."""
        is_text = document is event.data
        if not is_block and not (self._protocol and not is_text):
            self._plain[event.name].append(event.data)
        if is_text and self._protocol and (self._streamed or not self._protocol.may_be_text):
            return self.parts.add(None, event.name)
        return self.parts.add(document, event.name)

    def _add_as_a_stream(self, body: StreamEvent) -> bool:
        """A protocol's stream is known by its first line, whatever its label."""
        if not (self._protocol and (parser := self._protocol.parser_for(body.data))):
            return False
        self._streamed = self._protocol.streamed = True
        self.add_last(parser, body.data.encode(errors="replace"))
        if body.garbled:
            self.garbled()
        return True

    def add_last(self, parser: EventParser, chunk: bytes) -> None:
        """The rest of a stream, and what `parser` still holds."""
        self.add_all(parser.feed(chunk, final=True))
        self.add_unfinished(parser.unfinished())
        self.add_other_lines(parser.other_lines)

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
            if not _SAYS_NOTHING.match(line):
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
        for text in self.parts.adapter.other_readings:
            self._arrivals.add("the events, joined as pieces", text)
        turn.received = self._arrivals.received()
        if self.block is not None:
            self._mark_blocked(turn, self.block, unread)
            return turn
        if self._streamed and self._form.end and not (self.ended or self._problem):
            self.cut("the stream stopped before its end marker")
        is_unmarked = self._streamed and not (self._form.end or self._protocol or self._problem)
        if is_unmarked and self._form.ends.is_missing(self._last_events, turn.content):
            self.cut("the stream stopped without the last event that the others end with")
        if problem := self._problem or unread:
            missing = None if self.parts.has_text or self._protocol else turn.incomplete
            turn.incomplete = f"{problem} ({missing})" if missing else problem
        return turn

    def _mark_blocked(self, turn: RTTurn, block: str, unread: str | None) -> None:
        has_path = self._protocol or (self._form.paths.reply and not self._takes_all)
        is_page = (self._status or 0) >= 300 and not has_path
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

    def _note(
        self, event: StreamEvent, document: Any, taken: Sequence[str], *, is_whole: bool
    ) -> None:
        arrivals, shown = self._arrivals, document
        if (exempt := arrivals.exempt).has_traces:
            if event.name.lower() in exempt.names["event"]:
                self.body = event.name
                return
            shown = exempt.without_traces(document, self._streamed, event.name)
        self.body = event.data if shown is document else as_text(shown)
        is_number = type(shown) in (int, float, bool)  # it may be one token of a text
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
        reply = self._form.paths.reply
        has_paths = self._streamed and (self._protocol or (reply and not reply.is_root))
        if has_paths and not are_signals({text.strip() for text in texts if text[:1] != "{"}):
            return f"an event is not JSON, so it can't be read. {_OTHER_FORMAT}"
        return None

    def _decoded(self, event: StreamEvent) -> tuple[Any, str | None]:
        """The document, and what is wrong with it."""
        data, problem = event.data, None
        if self._protocol:
            is_text = self._protocol.may_be_text and not self._streamed
        else:
            is_text = self._form.paths.takes_text(event.name)
        # With no reply path, 4471 or "hi" is text. An object is not: it may be an error.
        if is_text and not _OBJECT_START.match(data):
            is_empty = not self._streamed and data.strip() in ("null", "[]", '""')
            document = None if is_empty else data
        else:
            try:
                document = from_json(data)
            except (ValueError, TypeError):
                document, problem = self._decoded_leniently(data, is_text)
        if problem or event.garbled:
            self._unread = _GARBLED if event.garbled else problem
        return document, problem

    def _decoded_leniently(self, data: str, is_text: bool) -> tuple[Any, str | None]:
        """`from_json` is faster, but refuses control characters, half a pair and great depth."""
        try:
            return data if data == _DONE else _loads(data), None
        except (ValueError, RecursionError):
            if is_text:  # in a stream, it is one token of a model's own JSON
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
