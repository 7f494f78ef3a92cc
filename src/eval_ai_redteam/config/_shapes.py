"""The forms that a setting can take. Each reads a node, and describes itself as a JSON Schema."""

import json
import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval_ai_redteam._util.names import match_name
from eval_ai_redteam.config._nodes import Located, Node
from eval_ai_redteam.errors import MissingExtra

Schema = dict[str, Any]

VARIABLE: Schema = {"type": "string", "pattern": r"\$\{"}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Shape(ABC):
    wants = "text"
    """For an error: "`name` must be ..."."""
    takes: type = str
    """What a node of this shape holds: `str`, `list` or `dict`."""

    @abstractmethod
    def read(self, node: Node, name: str) -> Any:
        """`name` is the setting's path, such as `judge.model`."""

    @abstractmethod
    def schema(self) -> Schema: ...

    def mismatch(self, node: Node, name: str) -> Located:
        if node.is_empty:
            return node.error(f"{name} has no value. It must be {self.wants}, or be left out")
        is_same_kind = isinstance(node.value, self.takes) and not node.is_null
        return node.error(
            f"{name} must be {self.wants}{'' if is_same_kind else f', not {node.kind}'}"
        )

    def scalar(self, node: Node, name: str) -> str:
        if not isinstance(node.value, str) or node.is_empty or node.is_null:
            raise self.mismatch(node, name)
        return node.text()


class Text(Shape):
    """As typed, even if it looks like a number."""

    def read(self, node: Node, name: str) -> str:
        return self.scalar(node, name)

    def schema(self) -> Schema:
        return {"type": ["string", "number"]}


class Number(Shape):
    def __init__(self, *, whole: bool) -> None:
        self.whole, self.wants = whole, "a whole number" if whole else "a number"

    def read(self, node: Node, name: str) -> float:
        text = self.scalar(node, name)
        try:
            number = int(text) if self.whole else float(text)
            if math.isfinite(number):
                return int(number) if number == int(number) else number
        except (ValueError, OverflowError):
            pass
        raise self.mismatch(node, name)

    def schema(self) -> Schema:
        return {"type": ["integer" if self.whole else "number", "string"], "pattern": r"\$\{"}


class Flag(Shape):
    wants = "true or false"

    def read(self, node: Node, name: str) -> bool:
        if (word := self.scalar(node, name).strip().lower()) not in _FLAGS:
            raise self.mismatch(node, name)
        return _FLAGS[word]

    def schema(self) -> Schema:
        return {"type": ["boolean", "string"], "pattern": r"\$\{"}


@dataclass
class Choice(Shape):
    names: Collection[str]
    wants = "a name"

    def read(self, node: Node, name: str) -> str:
        with node.located():
            return match_name(f"value for {name}:", self.scalar(node, name), self.names)

    def schema(self) -> Schema:
        return {"anyOf": [{"enum": list(self.names)}, VARIABLE]}


class Data(Shape):
    """The user's own JSON, such as a request's body. A variable in it is always text."""

    def read(self, node: Node, name: str) -> Any:
        if isinstance(node.value, dict):
            return {key: self.read(item, name) for key, item in node.value.items()}
        if isinstance(node.value, list):
            return [self.read(item, name) for item in node.value]
        if node.is_empty or node.is_null:
            return None
        literal = r"(?i)true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?"
        is_literal = node.bare and re.fullmatch(literal, node.value, re.ASCII)
        return json.loads(node.value.lower()) if is_literal else node.text()

    def schema(self) -> Schema:
        return {}


@dataclass
class ListOf(Shape):
    """One item may stand for a list of one."""

    item: Shape
    wants, takes = "a list", list

    def read(self, node: Node, name: str) -> list[Any]:
        if isinstance(node.value, list):
            return [self.item.read(item, f"an entry of {name}") for item in node.value]
        if node.is_empty or node.is_null:
            raise self.mismatch(node, name)
        if (node.bare and "," in node.value) or node.folded:
            cause = "Write [one, two] or start each line with `- `; quote an entry that has a comma"
            raise node.error(f"{name} must be a list. {cause}")
        return [self.item.read(node, f"an entry of {name}")]

    def schema(self) -> Schema:
        return {"anyOf": [{"type": "array", "items": self.item.schema()}, self.item.schema()]}


@dataclass
class MapOf(Shape):
    """Its keys are the user's own, and are kept as written."""

    item: Shape
    wants, takes = "a mapping of `name: value`", dict

    def read(self, node: Node, name: str) -> dict[str, Any]:
        if not isinstance(node.value, dict):
            raise self.mismatch(node, name)
        # A key with no value may be a secret that lacks the space after its colon.
        return {
            key: self.item.read(item, f"a key of {name}" if item.is_empty else f"{name}.{key}")
            for key, item in node.value.items()
        }

    def schema(self) -> Schema:
        return {"type": "object", "additionalProperties": self.item.schema()}


class Either(Shape):
    """The first shape that is written the way the node is."""

    def __init__(self, *shapes: Shape) -> None:
        self.shapes = shapes
        self.wants = " or ".join(dict.fromkeys(shape.wants for shape in shapes))

    def read(self, node: Node, name: str) -> Any:
        for shape in self.shapes:
            if isinstance(node.value, shape.takes):
                return shape.read(node, name)
        raise self.mismatch(node, name)

    def schema(self) -> Schema:
        return {"anyOf": [shape.schema() for shape in self.shapes]}


@dataclass
class Nullable(Shape):
    shape: Shape

    def read(self, node: Node, name: str) -> Any:
        return None if node.is_null else self.shape.read(node, name)

    def schema(self) -> Schema:
        return self.shape.schema()


class Converted(Shape):
    """`convert` gets what `shape` has read, and the folder that paths are relative to."""

    def __init__(self, shape: Shape, convert: Callable[[Any, Path], Any]) -> None:
        self.shape, self.convert = shape, convert
        self.wants, self.takes = shape.wants, shape.takes

    def read(self, node: Node, name: str) -> Any:
        with node.located():
            return self.convert(self.shape.read(node, name), node.source.folder)

    def schema(self) -> Schema:
        return self.shape.schema()


@dataclass
class Lazy(Shape):
    """For a shape that imports something, or holds itself."""

    make: Callable[[], Shape]

    def read(self, node: Node, name: str) -> Any:
        return self.make().read(node, name)

    def schema(self) -> Schema:
        try:
            return self.make().schema()
        except MissingExtra:
            return {}


TEXT, WHOLE, NUMBER, DATA = Text(), Number(whole=True), Number(whole=False), Data()
PATH = Converted(TEXT, lambda text, folder: folder / os.path.expanduser(text))
