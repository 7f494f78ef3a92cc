"""A value as it was written: its text, and its place in the file for error messages."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eval_ai_redteam.errors import ConfigError

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)(?::-([^${}]*))?\})?")


class Located(ConfigError):
    """An error that already names its file and line."""


@dataclass
class Source:
    """One configuration file."""

    path: Path
    variables: dict[str, str] = field(default_factory=dict)
    """The environment variables that it has used so far."""

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    def error(self, line: int, cause: object) -> Located:
        return Located(f"{self.path}:{line}: {cause}")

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

    @property
    def is_empty(self) -> bool:
        return self.bare and not self.value

    @property
    def is_null(self) -> bool:
        return self.bare and self.value in ("~", "null", "Null", "NULL")

    @property
    def kind(self) -> str:
        """What to call it in a message, which never quotes a value."""
        if isinstance(self.value, str):
            return "nothing" if self.is_empty or self.is_null else "a single value"
        return "a list" if isinstance(self.value, list) else "a mapping"

    def error(self, cause: object) -> Located:
        return self.source.error(self.line, cause)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put this value's file and line on a `ConfigError` raised inside the block."""
        try:
            yield
        except Located:
            raise
        except ConfigError as error:
            raise self.error(self.source.unexpanded(str(error))) from None

    def text(self) -> str:
        """The scalar with its variables expanded, in one pass."""
        return _VARIABLE.sub(self._expanded, str(self.value))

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
