"""Cut a stream of bytes into events: server-sent events, or JSON lines."""

import codecs
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class StreamEvent:
    data: str
    name: str = ""
    garbled: bool = False


def kind_of(document: Any, name: str) -> str:
    """An event's type, which its JSON or else its name gives."""
    kind = document.get("type") or document.get("event") if isinstance(document, dict) else None
    return kind if isinstance(kind, str) and len(kind) < 100 else name[:100]


class EventParser(ABC):
    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._after_cr = False
        self._line: list[str] = []
        self.other_lines: list[str] = []
        """Comments, ids and whatever else is part of no event's data."""

    def feed(self, chunk: bytes, *, final: bool = False) -> list[StreamEvent]:
        """The events that `chunk` completes. The last call is `final`."""
        if text := self._utf8.decode(chunk, final):
            was_after_cr, self._after_cr = self._after_cr, text.endswith("\r")
            text = text.removeprefix("\n") if was_after_cr else text
        # Lines end at CR, LF or CRLF only. `str.splitlines` would also cut JSON at U+2028.
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        *lines, rest = text.split("\n")
        if lines:
            lines[0] = "".join(self._line) + lines[0]
            self._line.clear()
        self._line.append(rest)
        if final and (last := "".join(self._line)):
            lines.append(last)
        return self._events(lines)

    def unfinished(self) -> StreamEvent | None:
        """After the final chunk: the event that the stream broke off in."""
        return None

    @abstractmethod
    def _events(self, lines: list[str]) -> list[StreamEvent]: ...


class JSONLines(EventParser):
    def _events(self, lines: list[str]) -> list[StreamEvent]:
        return [StreamEvent(line) for line in lines if line.strip()]


class ServerSentEvents(EventParser):
    """The WHATWG format. `id` and `retry` do nothing, since reconnecting would repeat the turn."""

    def __init__(self) -> None:
        super().__init__()
        self._name = ""
        self._data: list[str] = []

    def unfinished(self) -> StreamEvent | None:
        return StreamEvent("\n".join(self._data), self._name) if self._data or self._name else None

    def _events(self, lines: list[str]) -> list[StreamEvent]:
        events, name, data = [], self._name, self._data
        for line in lines:
            if not line:
                # A browser drops a named event with no data, but it may be an end or an error.
                if data or name:
                    events.append(StreamEvent("\n".join(data), name))
                    name, data = "", []
                continue
            field, _, value = line.partition(":")
            if field == "data":
                data.append(value.removeprefix(" "))
            elif field == "event":
                if name:  # it did arrive, though the later one takes its place
                    self.other_lines.append(f": {name}")
                name = value.removeprefix(" ")
            elif not line.isspace():
                self.other_lines.append(line)
        self._name, self._data = name, data
        return events
