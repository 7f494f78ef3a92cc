"""Readings of a text, each of which can say where a part of it lies in the original.

Making a view costs one pass in C. Offsets are worked out only when a match asks for them.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from eval_ai_redteam.policy._folding import BARRIER, SKELETON, LazyTable

Span = tuple[int, int]

_CHUNK = 256


class PositionMap:
    """Converts between places in a text and in what it becomes, character by character."""

    def __init__(self, text: str, measure: Callable[[str], int]) -> None:
        self._text, self._measure = text, measure
        chunks = (text[at : at + _CHUNK] for at in range(0, len(text), _CHUNK))
        self._starts = list(accumulate(map(measure, chunks), initial=0))
        self._chunks: dict[int, array[int]] = {}

    def forward(self, index: int) -> int:
        chunk, rest = divmod(index, _CHUNK)
        return self._starts[chunk] + self._within(chunk)[rest]

    def back(self, place: int) -> int:
        """The index of the character that produced `place`."""
        chunk = bisect_right(self._starts, place) - 1
        return chunk * _CHUNK + bisect_right(self._within(chunk), place - self._starts[chunk]) - 1

    def _within(self, chunk: int) -> "array[int]":
        if chunk not in self._chunks:
            text = self._text[chunk * _CHUNK : (chunk + 1) * _CHUNK]
            self._chunks[chunk] = array("H", accumulate(map(self._measure, text), initial=0))
        return self._chunks[chunk]


class View:
    """The text as it was written."""

    def __init__(self, text: str, parent: "View | None" = None, disguise: str = "") -> None:
        self.text = text
        self.parent = parent
        inherited = parent.disguises if parent else ()
        self.disguises: tuple[str, ...] = (*inherited, disguise) if disguise else inherited

    def in_parent(self, start: int, end: int) -> Span:
        return start, end

    def in_original(self, start: int, end: int) -> Span:
        return self.parent.in_original(*self.in_parent(start, end)) if self.parent else (start, end)


class Reversed(View):
    def __init__(self, parent: View) -> None:
        super().__init__(parent.text[::-1], parent, "reversal")

    def in_parent(self, start: int, end: int) -> Span:
        return len(self.text) - end, len(self.text) - start


class Translated(View):
    """Each character replaced or dropped by a table."""

    def __init__(self, parent: View, table: LazyTable = SKELETON) -> None:
        self.text, self.parent, self.disguises = table.apply(parent.text), parent, parent.disguises
        self.source, self._table = parent, table

    @cached_property
    def _ruler(self) -> PositionMap:
        table = self._table
        return PositionMap(self.source.text, lambda text: len(text.translate(table)))

    def in_parent(self, start: int, end: int) -> Span:
        return self._ruler.back(start), self._ruler.back(end - 1) + 1


class Substituted(View):
    """Each match of a pattern replaced."""

    def __init__(
        self, parent: View, pattern: str, replace: Callable[[str], str], disguise: str
    ) -> None:
        self._source, self._pattern, self._replace = parent.text, pattern, replace
        super().__init__(self._replaced(), parent, disguise)

    def _replaced(self) -> str:
        replace = self._replace
        return re.sub(self._pattern, lambda match: replace(match[0]), self._source)

    def _matches(self) -> Iterator[re.Match[str]]:
        return re.finditer(self._pattern, self._source)

    @cached_property
    def _edits(self) -> tuple["array[int]", ...]:
        """Where each replacement ends here, and where it started and ended in the parent."""
        ends, old_starts, old_ends = array("q", [0]), array("q", [0]), array("q", [0])
        for match in self._matches():
            ends.append(ends[-1] + match.start() - old_ends[-1] + len(self._replace(match[0])))
            old_starts.append(match.start())
            old_ends.append(match.end())
        return ends, old_starts, old_ends

    def in_parent(self, start: int, end: int) -> Span:
        return self._origin(start)[0], self._origin(end - 1)[1]

    def _origin(self, index: int) -> Span:
        ends, old_starts, old_ends = self._edits
        following = bisect_right(ends, index)
        place = old_ends[following - 1] + index - ends[following - 1]
        if following < len(ends) and place >= old_starts[following]:
            return old_starts[following], old_ends[following]
        return place, place + 1


class SubstitutedAt(Substituted):
    """For a pattern that is slow to seek. `starts` has all the places where it could match."""

    def __init__(
        self,
        starts: Sequence[int],
        parent: View,
        pattern: str,
        replace: Callable[[str], str],
        disguise: str,
    ) -> None:
        self._starts = starts
        super().__init__(parent, pattern, replace, disguise)

    def _replaced(self) -> str:
        parts, done = list[str](), 0
        for match in self._matches():
            parts += self._source[done : match.start()], self._replace(match[0])
            done = match.end()
        return "".join(parts) + self._source[done:]

    def _matches(self) -> Iterator[re.Match[str]]:
        pattern, done = re.compile(self._pattern), 0
        for start in self._starts:
            if start >= done and (match := pattern.match(self._source, start)):
                yield match
                done = match.end()


class Decoded(View):
    """The readable `runs` of `data`, decoded from the parent's digits after the first `skip`."""

    def __init__(
        self, parent: View, data: bytes, runs: list[Span], skip: int, bits: int, disguise: str
    ) -> None:
        readable = [data[start:end] for start, end in runs]
        text = BARRIER.encode().join(readable).decode("utf-8", "surrogateescape")
        super().__init__(text, parent, disguise)
        self._runs, self._skip, self._bits = runs, skip, bits
        self.longest = max(map(len, readable))

    @cached_property
    def _starts(self) -> list[int]:
        sizes = (end - start + len(BARRIER) for start, end in self._runs[:-1])
        return list(accumulate(sizes, initial=0))

    @cached_property
    def _ruler(self) -> PositionMap:
        return PositionMap(self.text, lambda text: len(text.encode(errors="surrogateescape")))

    def in_parent(self, start: int, end: int) -> Span:
        first = self._in_data(self._ruler.forward(start))
        last = self._in_data(self._ruler.forward(end) - 1)
        return self._skip + first * 8 // self._bits, self._skip + (last * 8 + 7) // self._bits + 1

    def _in_data(self, byte: int) -> int:
        run = bisect_right(self._starts, byte) - 1
        start, end = self._runs[run]
        return min(start + byte - self._starts[run], end - 1)
