"""Where each case of a log is, in sixteen bytes a case."""

import heapq
from array import array
from collections.abc import Iterator
from itertools import repeat

_EMPTY = 0  # the header's offset, so no case's


class Index:
    """The offset of each case's last line. Iterating gives them in plan order."""

    def __init__(self, most_places: int) -> None:
        """`most_places` bounds the memory that a wrong position can ask for."""
        self._most_places = most_places
        self._offsets, self._id_hashes = array("q"), array("q")
        self._unplaced: dict[tuple[int, str], int] = {}
        """Cases whose position is taken or far off, as with jobs that belong to no plan."""
        self.superseded = array("q")
        """The earlier lines of cases that have several."""

    def __len__(self) -> int:
        return len(self._offsets) - self._offsets.count(_EMPTY) + len(self._unplaced)

    def __iter__(self) -> Iterator[int]:
        placed = (pair for pair in enumerate(self._offsets) if pair[1] != _EMPTY)
        others = sorted((position, offset) for (position, _), offset in self._unplaced.items())
        return (offset for _, offset in heapq.merge(placed, others))

    def add(self, position: int, case_id: str, offset: int) -> None:
        if earlier := self.find(position, case_id):
            self.superseded.append(earlier)
        if len(self._offsets) <= position < self._most_places:
            for column in (self._offsets, self._id_hashes):
                column.extend(repeat(_EMPTY, position + 1 - len(column)))
        if 0 <= position < len(self._offsets) and self._offsets[position] in (_EMPTY, earlier):
            self._offsets[position], self._id_hashes[position] = offset, hash(case_id)
        else:
            self._unplaced[position, case_id] = offset

    def find(self, position: int, case_id: str) -> int | None:
        if 0 <= position < len(self._offsets) and self._id_hashes[position] == hash(case_id):
            return self._offsets[position] or None
        return self._unplaced.get((position, case_id))
