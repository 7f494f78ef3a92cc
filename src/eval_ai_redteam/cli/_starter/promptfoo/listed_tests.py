"""promptfoo's `tests` as plain data, from the configuration itself and from the files it names."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eval_ai_redteam._user_files.json_rows import json_value
from eval_ai_redteam.cli._starter.promptfoo.values import FileValue
from eval_ai_redteam.errors import ConfigError

Test = dict[str, Any]
EXPECTED = "__expected"
"""Among a test's keys, it holds a table's cells of assertions."""


def read_tests(tests: FileValue) -> list[Test]:
    """An entry that can't be read is left out, with the reason."""
    found: list[Test] = []
    for entry in tests.entries():
        try:
            found += [*_in_entry(entry)]
        except (ConfigError, csv.Error) as error:
            entry.leave_out(str(error))
    return found


def _in_entry(entry: FileValue) -> Iterator[Test]:
    if entry.node.is_text and "://" not in entry.text():
        entry.node = replace(entry.node, value=f"file://{entry.text()}")
    suffix = path.suffix.lower() if (path := entry.file()) else ""
    if suffix == ".csv":
        data = [*map(_of_a_row, csv.DictReader(io.StringIO(entry.text_of_file(), newline="")))]
    elif suffix == ".jsonl":
        lines = filter(None, map(str.strip, entry.text_of_file().split("\n")))
        data = [json_value(line, 0)[0] for line in lines]
    else:
        data = entry.included().data(as_text=True)
    for test in data if isinstance(data, list) else [data]:
        if not isinstance(test, dict) or "path" in test:
            raise ConfigError("only tests written out, or in CSV, JSON, JSONL or YAML, are read")
        yield test


def _of_a_row(row: dict[str, str]) -> Test:
    """A column is a variable, unless its name starts with two underscores."""
    test: Test = {"vars": {}, "options": {}, EXPECTED: []}
    for column, cell in row.items():
        name = (column or "").strip()
        if not name.startswith("__"):
            test["vars"][name] = cell or ""
        elif not (cell or "").strip():
            continue
        elif re.fullmatch(rf"{EXPECTED}\d*", name):
            test[EXPECTED].append(cell)
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        else:
            test[name[2:].partition(":")[0]] = cell
    return test
