"""The one reader of row files that users write: CSV, TSV, JSON Lines or a JSON array."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from eval_ai_redteam._user_files.text import FilePath, read_text
from eval_ai_redteam.errors import ConfigError

MOST_BYTES = 100_000_000
MOST_LINES = 2_000_000
MOST_NESTING = 50
MOST_TITLE_LINES = 20

Cells = Collection[tuple[str, Any]]
_QUOTING = 'Put the whole cell in double quotes, and write each " inside it as ""'


@dataclass(frozen=True, slots=True)
class Row:
    """`values` is by canonical column name, and holds no empty cell. A value from CSV is text;
    one from JSON may be any JSON value."""

    path: FilePath
    line: int
    values: dict[str, Any]

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put this row's file and line on a `ConfigError` raised inside the block."""
        try:
            yield
        except ConfigError as error:
            raise _error(self.path, self.line, error) from None

    def text(self, column: str, *, strip: bool = True) -> str:
        """The cell as text, or "" if it is empty."""
        value = self.values.get(column, "")
        if isinstance(value, list | dict):
            raise ConfigError(f"{column} must be text, not a {type(value).__name__}")
        text = value if isinstance(value, str) else json.dumps(value)
        return text.strip() if strip else text

    def json_list(self, column: str) -> list[Any] | None:
        """A list, which a CSV cell holds as JSON text. `None` if the cell is empty."""
        value = self.values.get(column)
        if isinstance(value, str):
            text = value.strip()
            value, end = _json_value(text, 0)
            value = value if end == len(text) else text
        if value is not None and not isinstance(value, list):
            raise ConfigError(f"{column} must be one JSON list, in [...]")
        return value


def read_rows(
    path: FilePath,
    columns: Mapping[str, Iterable[str]],
    required: Iterable[str | tuple[str, ...]] = (),
    bare: str | None = None,
) -> Iterator[Row]:
    """`columns` gives each canonical name its aliases. Every row must fill each `required`
    column, or one of each tuple of columns. Any fault is a `ConfigError`: "file:line: cause".

    `bare` is the column of a plain list: JSON strings, or the lines of a .txt file with no header.
    """
    text = read_text(path, MOST_BYTES, MOST_LINES, '(in Excel: Save As, "CSV UTF-8")')
    header = _Columns(columns, required)
    if fenced := re.fullmatch(r"(?s)```\w* *(\n.*\n)```\s*", text):  # copied from a chat or a page
        text = fenced[1]
    suffix = Path(path).suffix.lower()
    looks_like_json = suffix not in (".csv", ".tsv") and re.match(
        r'\s*(?:\[\s*[{"\]]|\{\s*")', text
    )
    if suffix in (".json", ".jsonl", ".ndjson") or looks_like_json:
        rows = _json_rows(path, text, bare)
    elif bare and suffix == ".txt" and not _has_header(text, header):
        rows = ((line, [(bare, each)]) for line, each in enumerate(text.split("\n"), 1))
    else:
        rows = _csv_rows(path, text, header)
    for line, cells in rows:
        filled = [(name, value) for name, value in cells if not _is_empty(value)]
        if not filled:
            continue
        try:
            values = header.known_cells(filled)
        except ConfigError as error:
            raise _error(path, line, error) from None
        yield Row(path, line, values)


class _Columns:
    """What the names in a file mean."""

    def __init__(
        self, columns: Mapping[str, Iterable[str]], required: Iterable[str | tuple[str, ...]]
    ) -> None:
        self._spellings = {_key(n): n for column in columns for n in (column, *columns[column])}
        self._columns = {_key(n): column for column in columns for n in (column, *columns[column])}
        self._required = [(need,) if isinstance(need, str) else need for need in required]
        self._column = cache(self._look_up)

    def known(self, names: Iterable[str]) -> set[str]:
        return {self._columns[key] for key in map(_key, names) if key in self._columns}

    def missing(self, present: Iterable[str]) -> tuple[str, ...]:
        found = set(present)
        return next((need for need in self._required if found.isdisjoint(need)), ())

    def known_cells(self, cells: Cells) -> dict[str, Any]:
        """By canonical name. Other columns are passed over."""
        values: dict[str, Any] = {}
        written: dict[str, str] = {}
        for name, value in cells:
            if (column := self._column(name)) in written:
                raise ConfigError(
                    f"{written[column]!r} and {name!r} both mean {column}: rename one"
                )
            if column:
                values[column], written[column] = value, name
        if need := self.missing(values):
            names = [self._spellings[key] for key, c in self._columns.items() if c in need]
            found = ", ".join(repr(name[:40]) for name, _ in islice(cells, 10))
            raise ConfigError(
                f"No {' or '.join(need)} here, only {found}. "
                f"It belongs in a column with one of these names: {', '.join(names)}"
            )
        return values

    def _look_up(self, name: str) -> str | None:
        key = _key(name)
        if key in self._columns or len(key) < 4:
            return self._columns.get(key)
        # A known name with a word added, such as prompt_id, is another column and no typo.
        others = [
            known for known in self._columns if known not in key or len(key) == len(known) + 1
        ]
        swapped = [k for k in others if len(k) == len(key) and sorted(k) == sorted(key)]
        if near := swapped or get_close_matches(key, others, n=1, cutoff=0.8):
            raise ConfigError(
                f"Unknown column {name!r}. Did you mean {self._spellings[near[0]]!r}? "
                "If not, give it a less similar name"
            )
        return None


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _error(path: FilePath, line: int, cause: object) -> ConfigError:
    return ConfigError(f"{path}:{line}: {cause}")


def _csv_rows(path: FilePath, text: str, header: _Columns) -> Iterator[tuple[int, Cells]]:
    lines = io.StringIO(text)
    top = list(islice(lines, MOST_TITLE_LINES + 1))
    if not (found := _find_header(top, header)):
        return
    skipped, separator, names = found
    try:
        header.known_cells([(name, name) for name in names if name])
    except ConfigError as error:
        raise _error(path, skipped + 1, f"In the header row: {error}") from None
    lines.seek(sum(map(len, top[: skipped + 1])))
    padded = f"{separator} " in top[skipped]
    if len(names) == 1:  # nothing to separate, so a comma belongs to its cell
        separator = "\ud800"  # which no UTF-8 text holds
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    first = next(index for index, name in enumerate(names) if name)  # before it: row numbers
    while True:
        line = skipped + reader.line_num + 2
        usual_limit = csv.field_size_limit(MOST_BYTES)  # it is the whole process's
        try:
            cells = next(reader, None)
        except csv.Error:
            raise _error(path, line, f"A quote is out of place or unclosed. {_QUOTING}") from None
        finally:
            csv.field_size_limit(usual_limit)
        if cells is None:
            return
        if all(map(_is_empty, cells)) or [cell.strip() for cell in cells] == names:
            continue
        named = list(zip(names, cells, strict=False))[first:]
        if len(cells) > len(names) or any(cell.strip() and not name for name, cell in named):
            cause = f"A cell has no column name. Name it, or if a cell holds {separator!r}"
            raise _error(path, line, f"{cause}: {_QUOTING}")
        yield line, named


def _has_header(text: str, header: _Columns) -> bool:
    """A sentence may have a column's name between two commas, but its other parts are longer."""
    found = _find_header(text.split("\n", MOST_TITLE_LINES + 1)[: MOST_TITLE_LINES + 1], header)
    names = found[2] if found else []
    return not header.missing(header.known(names)) and all(len(n.split()) <= 3 for n in names)


def _find_header(top: list[str], header: _Columns) -> tuple[int, str, list[str]] | None:
    """The number of lines above it, its separator and its names. Failing that, the nearest miss."""
    stated = re.match(r'(?i)"?sep=(.)', top[0]) if top else None
    rows = []
    for index, line in islice(enumerate(top), bool(stated), None):
        splits = [(sep, _names(line, sep)) for sep in (stated[1] if stated else ",;\t|")]
        separator, names = max(splits, key=lambda s: (len(header.known(s[1])), len(s[1])))
        if any(names):
            rows.append((index, separator, names))
    known = [header.known(names) for _, _, names in rows]
    widths = [sum(map(bool, names)) for _, _, names in rows]
    for place, row in enumerate(rows):
        # A title may be a column's name, and so may a cell under a header that we don't know.
        is_title = widths[place] == 1 and any(c > known[place] for c in known[place + 1 :][:1])
        is_data = len(known[place]) == 1 and 1 < widths[place] <= max(widths[:place], default=0)
        if known[place] and not (header.missing(known[place]) or is_title or is_data):
            return row
    return max(rows, key=lambda row: sum(map(bool, row[2])) > 1, default=None)


def _names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _json_rows(path: FilePath, text: str, bare: str | None) -> Iterator[tuple[int, Cells]]:
    """Objects one after another, in an array or not, each on any number of lines."""
    gap = re.compile(r"[\s,\ufeff]*+")
    array = re.match(r"\s*\[", text)
    line, counted, at, stop = 1, 0, 0, len(text)
    if array:
        at, stop = array.end(), len(text.rstrip()) - 1
        if text[stop] != "]":
            raise _error(path, text.count("\n", 0, stop) + 1, "The JSON array is not closed")
    while (skip := gap.match(text, at)) and (at := skip.end()) < stop:
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = _json_value(text, at)
        except ConfigError as error:
            raise _error(path, line, error) from None
        if bare and isinstance(value, str):
            value = {bare: value}
        if not isinstance(value, dict):
            raise _error(path, line, 'Each row must be a JSON object: {"column": "value", ...}')
        yield line, value.items()


def _json_value(text: str, start: int) -> tuple[Any, int]:
    too_deep = f"The JSON is nested more than {MOST_NESTING} levels deep"
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_object).raw_decode(text, start)
        json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise ConfigError(too_deep) from None
    except UnicodeEncodeError:
        raise ConfigError(r"A \u escape is half of a character, which can't be sent") from None
    except ValueError as error:
        raise ConfigError(f"This is not valid JSON: {error}") from None
    if nests_deeper(value, MOST_NESTING):
        raise ConfigError(too_deep)
    return value, end


def nests_deeper(data: Any, levels: int) -> bool:
    """Whether JSON data has more than so many lists and objects inside one another."""
    holders = [data] if type(data) in (dict, list) else []
    while holders and (levels := levels - 1) >= 0:
        inside = (each.values() if isinstance(each, dict) else each for each in holders)
        holders = [value for values in inside for value in values if type(value) in (dict, list)]
    return bool(holders)


def _object(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would keep the last of two values and drop the other unseen."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:40]!r} is there twice")
        found[key] = value
    return found
