"""promptfoo's tests as rows of an attacks file. One that would pass more easily is listed."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

from eval_ai_redteam._user_files.assertions import read_assertions, read_expected
from eval_ai_redteam._user_files.text import read_text
from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam._util.wording import listed
from eval_ai_redteam.cli._starter.promptfoo.listed_tests import EXPECTED, Test
from eval_ai_redteam.cli._starter.promptfoo.templates import Templates, rendered
from eval_ai_redteam.cli._starter.promptfoo.values import FileValue
from eval_ai_redteam.config._parsing import MOST_BYTES
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.types._row_test import Assertion

_KEYS = {"vars", "assert", EXPECTED, "description", "options", "metadata", "metric"}
_OPTIONS = {"prefix", "suffix", "disableDefaultAsserts", "provider", "runSerially"}
"""With `_KEYS`, those that are converted, or that can't change a result."""
_MOST_ROWS, _MOST_CHARACTERS = 100_000, 50_000_000


class RowConverter:
    def __init__(self, tests: list[Test], default: FileValue, templates: Templates) -> None:
        self.rows: list[dict[str, Any]] = []
        self._templates, self._folder = templates, default.node.source.folder
        self._default: Test = {"options": {}}
        self._characters = 0
        self._troubles: dict[str, list[int]] = defaultdict(list)
        """The numbers of the tests, by what was left out of them."""
        if tests:
            self._read_default(default)
        for self._number, test in enumerate(tests, 1):
            try:
                self.rows += [*self._rows_of(test)]
            except ConfigError as error:
                self._note(f"left out, since {error}")

    def left_out(self) -> Iterator[str]:
        for trouble, numbers in self._troubles.items():
            yield f"tests > {listed(dict.fromkeys(map(str, numbers)))}: {trouble}"

    def _note(self, trouble: str) -> None:
        self._troubles[trouble].append(self._number)

    def _read_default(self, default: FileValue) -> None:
        for key in ("vars", "assert", "threshold"):
            if value := default.get(key).included():
                self._default[key] = value.data(as_text=True)
        for key in ("prefix", "suffix", "transform"):
            if value := default.get("options").get(key):
                self._default["options"][key] = value.text()

    def _rows_of(self, test: Test) -> Iterator[dict[str, Any]]:
        own = _mapping(test, "vars")
        options = self._default["options"] | _mapping(test, "options")
        if unknown := sorted({*self._default, *test} - _KEYS | options.keys() - _OPTIONS):
            raise ConfigError(f"a row has no {listed(unknown)}")
        default = _mapping(self._default, "vars")
        changed = (name for name in own if own[name] != default.get(name))
        if fixed := sorted(self._templates.fixed_names.intersection(changed)):
            raise ConfigError(f"it sets {listed(fixed)}, which the target sends the same each time")
        uses_default = str(options.get("disableDefaultAsserts")).lower() != "true"
        entries = _entries(self._default) * uses_default + _entries(test)
        for values, template in product(self._combinations(default | own), self._templates.inputs):
            text = rendered(template, values)
            text = f"{options.get('prefix', '')}{text}{options.get('suffix', '')}"
            if not text.strip():
                raise ConfigError("its message is empty")
            checks = self._checks(entries, test.get(EXPECTED, ()), values)
            row = {"title": test.get("description"), "input": text, "assert": checks}
            self._characters += len(json.dumps(row))
            if self._characters > _MOST_CHARACTERS:
                raise ConfigError(f"the rows would have over {_MOST_CHARACTERS:,} characters")
            yield {key: value for key, value in row.items() if value}

    def _combinations(self, variables: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A list of texts stands for a test of each."""
        choices = [
            value if isinstance(value, list) and value and isinstance(value[0], str) else [value]
            for value in variables.values()
        ]
        if len(self.rows) + prod(map(len, choices)) > _MOST_ROWS:
            raise ConfigError(f"there would be over {_MOST_ROWS:,} rows")
        for values in product(*choices):
            yield dict(zip(variables, map(self._as_sent, values), strict=True))

    def _as_sent(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not value.startswith("file://"):
            return value.removesuffix("\n")
        if not value.endswith((".txt", ".md")):
            raise ConfigError("a variable comes from a file that is not plain text")
        return read_text(self._folder / value.removeprefix("file://"), MOST_BYTES).strip()

    def _checks(self, entries: list[Any], cells: list[str], values: dict[str, Any]) -> list[Any]:
        """An assertion that a row can't make is left out. If all are, so is the test."""
        found: list[Assertion] = []
        for entry, is_a_cell in [(e, False) for e in entries] + [(c, True) for c in cells]:
            if isinstance(entry, dict) and str(entry.get("weight")) in ("0", "0.0"):
                continue  # it always passes
            try:
                filled = map_text(entry, lambda text: rendered(text, values))
                found += read_expected(filled) if is_a_cell else read_assertions([filled])
            except ConfigError as error:
                cause = str(error).partition(". ")[0]
                self._note(f"an assertion was left out. {cause}")
        if not found and (entries or cells):
            raise ConfigError("none of its assertions is left")
        if not found:
            self._note("with no assertion, only a judge or a rule can give it a verdict")
        return [each.model_dump(exclude_defaults=True) for each in found]


def _mapping(test: Test, key: str) -> dict[str, Any]:
    if not isinstance(value := test.get(key) or {}, dict):
        raise ConfigError(f"its {key} are not a mapping of `key: value`")
    return value


def _entries(test: Test) -> list[Any]:
    entries = test.get("assert") or []
    return entries if isinstance(entries, list) else [entries]
