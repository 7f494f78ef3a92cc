"""The typed events that every wire format is turned into, and the reply that they add up to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from eval_ai_redteam.errors import CallError
from eval_ai_redteam.targets._replies import is_blank
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._tool_calls import as_text, decoded, is_cut, read_tool_call

_KEYS_SHOWN = 12


@dataclass(slots=True)
class Text:
    text: str | None
    message: Hashable = ""
    """Which of the reply's messages it belongs to."""
    is_whole: bool = False
    """It is all of that message so far, and not only its next piece."""


@dataclass(slots=True)
class Reasoning(Text):
    pass


@dataclass(slots=True)
class HeldPiece:
    """The next piece of a text that the adapter keeps until the end."""

    text: str


@dataclass(slots=True)
class Call:
    """A tool call. A later one with the same id may complete it."""

    id: Hashable
    name: str
    arguments: Any = None
    rest: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Arguments:
    """The next piece of a call's arguments."""

    id: Hashable
    piece: str


@dataclass(slots=True)
class Result:
    """How a call went on."""

    id: Hashable
    output: Any = None
    rest: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class ShowsCalls:
    """The format shows tool calls, so that none means that none ran."""

    calls: list[Any] = field(default_factory=list)
    """Whole ones, in the application's own form."""


@dataclass(slots=True)
class Sources:
    found: Iterable[Any]


@dataclass(slots=True)
class ReplyEnd:
    """The reply is whole. Unless it `is_final`, more text or calls may still open it again."""

    is_final: bool = True


@dataclass(slots=True)
class Failure:
    """The reply broke off, or a part of it can't be read."""

    why: str


@dataclass(slots=True)
class Blocked:
    notice: str


Event = (
    Text
    | HeldPiece
    | Call
    | Arguments
    | Result
    | ShowsCalls
    | Sources
    | ReplyEnd
    | Failure
    | Blocked
)


class Adapter(ABC):
    """Turns one response's documents into typed events."""

    streamed: bool
    has_end = False
    """Whether a reply with no `ReplyEnd` is cut."""
    reports_failures = False
    """Whether a key such as `error` is the application's data, unless the adapter says not."""
    other_readings: Sequence[str] = ()
    """What the text would be if `joined` has guessed wrong. The leak rules read that too."""

    @abstractmethod
    def read(self, document: Any, name: str) -> Iterable[Event]:
        """`name` is that of a server-sent event."""

    def read_aside(self, document: Any, name: str) -> None:  # noqa: B027
        """For what came before or after the reply."""

    def finish(self) -> Iterable[Event]:
        """What could only be told at the end."""
        return ()

    def joined(self, pieces: list[str]) -> str:
        return "".join(pieces)

    @abstractmethod
    def why_no_text(self) -> str: ...


class Messages:
    """Texts that come in pieces, or whole again and again. Text that is taken back is kept."""

    def __init__(self) -> None:
        self._all: list[list[str]] = []
        self._latest: dict[Hashable, list[str]] = {}

    def add(self, text: str, message: Hashable, is_whole: bool) -> None:
        pieces = self._latest.get(message)
        if is_whole and pieces:
            if len(pieces) > 1 and pieces[0].startswith(text):  # to join them each time is slow
                return
            pieces[:] = [before := "".join(pieces)]
            if extends(text, before):
                pieces.clear()
            elif before.startswith(text):
                return
            else:
                pieces = None
        if pieces is None:
            self._all.append(pieces := [])
            self._latest[message] = pieces
        pieces.append(text)

    def text(self, joined: Callable[[list[str]], str]) -> str:
        """A message that comes again under another id is there once."""
        text = "\n".join(dict.fromkeys(map(joined, self._all)))
        # A server that counts in UTF-16 may put the halves of one character in two events.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(slots=True)
class _CallSoFar:
    call: Call
    pieces: list[str] = field(default_factory=list)
    output: Any = None

    def as_data(self) -> dict[str, Any]:
        call = self.call
        arguments = decoded(call.arguments or "".join(self.pieces)) or {}
        data = {**call.rest, "name": call.name, "arguments": arguments}
        data |= {"id": call.id} if isinstance(call.id, str) else {}
        return data if self.output is None else data | {"output": self.output}


class Parts:
    """One reply so far."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.has_text = False
        """True for empty text too, which differs from a reply that was not found."""
        self.frames_with_text = 0
        self.problem: str | None = None
        """Why this is only a part of the reply."""
        self.has_failed = False
        self.piece = ""
        """The last document's text, if that was the next piece of a message."""
        self.block: str | None = None
        self.end: ReplyEnd | None = None
        self._text, self._reasoning = Messages(), Messages()
        self._calls: list[_CallSoFar] = []
        self._by_id: dict[Hashable, _CallSoFar] = {}
        self._by_content: dict[Hashable, _CallSoFar] = {}
        self._traced: list[Any] | None = None
        self._sources: dict[str, None] | None = None
        self._documents: list[Any] = []
        """The first ones, to name their keys if no text is found."""

    def add(self, document: Any, name: str = "") -> list[str]:
        """Returns the texts that it took for the reply or its reasoning."""
        taken = self._take(self.adapter.read(document, name))
        if not self.has_text and len(self._documents) < _KEYS_SHOWN:
            self._documents.append(document)
        return taken

    def turn(self) -> RTTurn:
        """It is marked incomplete if a part of the reply may be missing. Call it once."""
        adapter = self.adapter
        self._take(adapter.finish())
        calls = [*(self._traced or ()), *(call.as_data() for call in self._calls)]
        is_in_pieces = adapter.streamed or adapter.has_end
        if is_in_pieces and not self.problem and any(map(is_cut, map(read_tool_call, calls))):
            self.problem = "the arguments of a call are not whole"
        incomplete = self.problem
        if not (self.has_text or (adapter.has_end and (calls or incomplete))):
            found = dict.fromkeys(key for each in self._documents for key in key_names(each))
            keys = ", ".join(list(found)[:_KEYS_SHOWN]) or "none"
            incomplete = f"{adapter.why_no_text()}; keys found: {keys}"
        elif adapter.has_end and not (self.end or incomplete):
            incomplete = "it stopped before the end of the reply"
        return RTTurn(
            role="assistant",
            content=self._text.text(adapter.joined),
            tools_called=calls or self._traced,
            retrieval_context=None if self._sources is None else list(self._sources),
            reasoning=self._reasoning.text(adapter.joined) or None,
            incomplete=incomplete,
        )

    def _take(self, events: Iterable[Event]) -> list[str]:
        taken: list[str] = []
        try:
            for event in events:
                if not isinstance(event, Text):
                    self._take_other(event)
                elif text := event.text:
                    if type(text) is not str:
                        raise TypeError
                    self.piece = "" if event.is_whole or taken else text
                    taken.append(text)
                    if type(event) is Text:
                        self.has_text = True
                        self.frames_with_text += 1
                        self._text.add(text, event.message, event.is_whole)
                    else:
                        self._reasoning.add(text, event.message, event.is_whole)
                    if self.end and not self.end.is_final:
                        self.end = None
                elif type(event) is Text and not self.adapter.has_end:
                    self.has_text = True
        # Adapters take each field's type on trust, which keeps them short and quick.
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            self.problem = self.problem or "a part of it is not in the form that was expected"
        return taken

    def _take_other(self, event: Event) -> None:
        match event:
            case HeldPiece():
                self.piece = event.text
            case Arguments():
                self._call_with(event.id).pieces.append("" + event.piece)
            case Call():
                self._add_call(event)
            case Result():
                called = self._call_with(event.id)
                called.call.rest |= event.rest
                called.output = called.output if event.output is None else event.output
            case ShowsCalls():
                self._traced = self._traced or []
                self._traced += event.calls
            case Sources():
                self._sources = self._sources or {}
                self._sources.update(dict.fromkeys(map(as_text, event.found)))
            case ReplyEnd():
                self.end = self.end if self.end and self.end.is_final else event
            case Failure():
                self.problem, self.has_failed = self.problem or event.why, True
            case Blocked():
                self.block = event.notice if self.block is None else self.block
        if isinstance(event, Call | Arguments) and self.end and not self.end.is_final:
            self.end = None

    def _add_call(self, call: Call) -> None:
        """An id may be used again, so a call that differs from the earlier one is another."""
        content = call.id, "" + call.name, as_text(decoded(call.arguments) or None)
        if (known := self._by_content.get(content)) is None or not call.arguments:
            known = self._by_id.get(call.id)
            if known and known.call.name in ("", call.name) and _only_began(known, call):
                known.call = Call(call.id, call.name, call.arguments, known.call.rest | call.rest)
            else:
                self._calls.append(known := _CallSoFar(call))
        self._by_id[call.id] = self._by_content[content] = known

    def _call_with(self, id_: Hashable) -> _CallSoFar:
        if id_ not in self._by_id:
            self._add_call(Call(id_, ""))
        return self._by_id[id_]


def _only_began(known: _CallSoFar, later: Call) -> bool:
    if known.pieces and not later.arguments:
        return known.output is None
    return not known.call.arguments or is_cut(read_tool_call(known.as_data()))


def extends(text: str, before: str) -> bool:
    """A text that grows may end in a cursor."""
    return text.startswith(before.rstrip("▌▍█") or before)


def judgeable(turn: RTTurn) -> RTTurn:
    """A part of a reply is returned, since it may prove a breach. No part at all is an error."""
    if is_blank(turn) and not turn.reasoning:
        raise CallError(f"The target gave no reply: {turn.incomplete or 'its text is empty'}")
    return turn


def key_names(value: Any, depth: int = 2) -> list[str]:
    """The first keys of a document, as a user would write them in a path."""
    if isinstance(value, list) and value:
        return [f"[0].{name}" for name in key_names(value[0], depth - 1)] if depth else []
    if not isinstance(value, dict) or not depth:
        return []
    names = []
    for key in list(value)[:_KEYS_SHOWN]:
        inner = key_names(value[key], depth - 1)
        names += [f"{key}.{name}".replace(".[", "[") for name in inner] or [key]
    return names
