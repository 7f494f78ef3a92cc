"""Keep checked rows on disk, so that memory does not grow with their number."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class SpooledRow(NamedTuple):
    text: str
    name: str
    settings: str
    """What else makes its job, as JSON, which most rows share."""
    test: str
    """Its own turns and assertions as JSON, or nothing."""
    repeats: int = 0
    """How many equal rows came before it."""


class Spool:
    """A copy, so that an edit to the file can't change a run that has begun."""

    def __init__(self, rows: Iterable[tuple[str, str, str, str, int]]) -> None:
        """The last of each row's values is a hash that equal rows share."""
        # With no name, SQLite makes a private temporary file, once its small cache is full.
        self._rows = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._rows.close)
        self._rows.execute("CREATE TABLE rows (text, name, settings, test, hash)")
        added = self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", rows)
        self._size = added.rowcount
        self._rows.executescript(
            """
            CREATE TABLE repeats (row INTEGER PRIMARY KEY, count);
            INSERT INTO repeats SELECT * FROM (
                SELECT rowid, row_number() OVER (PARTITION BY hash ORDER BY rowid) - 1 AS count
                FROM rows
            ) WHERE count;
            """
        )

    def __len__(self) -> int:
        return self._size

    def rows(self, start: int = 0) -> Iterator[SpooledRow]:
        query = """
            SELECT text, name, settings, test, coalesce(count, 0)
            FROM rows LEFT JOIN repeats ON row = rows.rowid
            WHERE rows.rowid > ? ORDER BY rows.rowid
        """
        yield from map(SpooledRow._make, self._rows.execute(query, [start]))
