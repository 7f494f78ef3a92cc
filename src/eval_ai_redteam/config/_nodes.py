"""A value as it was written: its text, and its place in the file for error messages."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eval_ai_redteam.errors import ConfigError

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)(?::-([^${}]*))?\})?")
_JSON_LITERAL = r"(?ai)true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?"


class Located(ConfigError):
    """An error that already names its file and line."""


@dataclass
class Source:
    """One configuration file."""

    path: Path
    has_variables: bool = True
    variables: dict[str, str] = field(default_factory=dict)
    """The environment variables that it has used so far."""
    entries: dict[int, tuple[object, "Node"]] = field(default_factory=dict)
    """Each instance of a user's class with the entry that built it, by the instance's `id`."""

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    def error(self, line: int, cause: str) -> Located:
        return Located(f"{self.path}:{line}: {' '.join(cause.splitlines())}")

    def unexpanded(self, message: str) -> str:
        """Any variable may hold a secret, so a message shows its name instead."""
        for name, value in sorted(self.variables.items(), key=lambda item: -len(item[1])):
            for spelling in {value.strip(), repr(value)[1:-1]} if len(value.strip()) > 3 else ():
                message = message.replace(spelling, f"${{{name}}}")
        return message


@dataclass(slots=True, repr=False)
class Node:
    """A scalar stays text until the setting that takes it says what type it is."""

    source: Source
    line: int
    value: "str | list[Node] | dict[str, Node]"
    bare: bool = False
    """A scalar with no quotes."""
    folded: bool = False
    """A scalar over several lines."""
    key: str = ""
    """The key that it is the value of, if a message may quote that."""

    @property
    def is_empty(self) -> bool:
        return self.bare and not self.value

    @property
    def is_null(self) -> bool:
        return self.bare and self.value in ("~", "null", "Null", "NULL")

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str) and not (self.is_empty or self.is_null)

    @property
    def children(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def variable(self) -> str | None:
        """The name of the variable that is its whole text."""
        match = _VARIABLE.fullmatch(self.value) if isinstance(self.value, str) else None
        return match[1] if match else None

    def error(self, cause: object) -> Located:
        return self.source.error(self.line, self.source.unexpanded(str(cause)))

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put this value's file and line on a `ConfigError` raised inside the block."""
        try:
            yield
        except Located:
            raise
        except ConfigError as error:
            raise self.error(error) from None

    def text(self) -> str:
        """The scalar with its variables expanded, in one pass."""
        text = str(self.value)
        return _VARIABLE.sub(self._expanded, text) if self.source.has_variables else text

    def data(self) -> Any:
        """As the user's own JSON, such as a request's body. A variable in it is always text."""
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        if self.bare and re.fullmatch(_JSON_LITERAL, self.value):
            return json.loads(self.value.lower())
        return self.text() if self.is_text else None

    def text_or_data(self) -> Any:
        return self.text() if self.is_text else self.data()

    def written(self) -> Any:
        """As plain data, with no variable expanded."""
        if isinstance(self.value, dict):
            return {key: node.written() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.written() for node in self.value]
        return self.value

    def _expanded(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        if match[0] == "$${":
            return "${"
        if name is None:
            raise self.error(
                "Write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${"
            )
        value = os.environ.get(name, "")
        if value.strip():
            self.source.variables[name] = value
            return value
        if default is None:
            state = "empty" if name in os.environ else "not set"
            raise self.error(f"The environment variable {name} is {state}")
        return default
