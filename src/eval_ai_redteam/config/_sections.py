"""Mappings with known keys, and how a constructor's signature becomes one."""

import dataclasses
import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from eval_ai_redteam._util.names import match_name
from eval_ai_redteam.config import _shapes as shapes
from eval_ai_redteam.config._hooks import HOOK
from eval_ai_redteam.config._nodes import Located, Node
from eval_ai_redteam.config._shapes import Schema, Shape
from eval_ai_redteam.errors import ConfigError


class Settings(dict[str, Any]):
    """What a section has read, by each key's proper spelling."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.nodes: dict[str, Node] = {}

    def among(self, names: Collection[str]) -> dict[str, Any]:
        return {name: value for name, value in self.items() if name in names}

    @contextmanager
    def located(self) -> Iterator[None]:
        """An error raised inside the block gets the line of the first key that it names."""
        try:
            yield
        except Located:
            raise
        except (ConfigError, ValidationError) as error:
            cause = str(error)
            if isinstance(error, ValidationError):
                cause = "{loc[0]}: {msg}".format_map(error.errors()[0])
            with self._blamed(cause).located():
                raise ConfigError(cause) from None

    def _blamed(self, cause: str) -> Node:
        entry = re.match(r"Entry (\d+) of", cause)
        for word in re.findall(r"\w+", cause):
            if isinstance(inner := self.get(word), Settings):
                return inner._blamed(cause)
            if node := self.nodes.get(word):
                items = node.value
                return items[int(entry[1]) - 1] if entry and isinstance(items, list) else node
        return self.node


class Section(Shape):
    takes = dict

    def __init__(
        self,
        options: Mapping[str, Shape],
        required: Collection[str] = (),
        build: Callable[..., Any] | None = None,
    ) -> None:
        """With `build`, reading gives its result, and otherwise the `Settings`."""
        self.options, self.required, self.build = options, required, build
        self.wants = f"a mapping with keys such as {', '.join(list(options)[:3])}"

    def read(self, node: Node, name: str) -> Any:
        if not (isinstance(node.value, dict) or node.is_empty or node.is_null):
            raise self.mismatch(node, name or "The file")
        settings = Settings(node)
        for written, item in node.value.items() if isinstance(node.value, dict) else ():
            key = self._key(written, item, name)
            if key in settings.nodes:
                raise item.error(
                    f"{key} is a duplicate: it is on line {settings.nodes[key].line} too"
                )
            settings.nodes[key] = item
        for key, item in settings.nodes.items():
            value = self.options[key].read(item, f"{name}.{key}" if name else key)
            settings[key] = value
        if missing := [key for key in self.required if key not in settings]:
            raise node.error(f"{name} needs {' and '.join(missing)}")
        with settings.located():
            return self.build(**settings) if self.build else settings

    def schema(self) -> Schema:
        properties = {key: shape.schema() for key, shape in self.options.items()}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | {"required": list(self.required)} if self.required else schema

    def _key(self, written: str, item: Node, name: str) -> str:
        if item.is_empty and not re.fullmatch(r"[A-Za-z_ ]{1,40}", written):
            # Not quoted, since it may be a secret.
            cause = "Put a space after each colon, and a list in [...]"
            raise item.error(f"An entry of {name or 'the file'} is not `key: value`. {cause}")
        with item.located():
            return match_name(f"key in {name}:" if name else "key", written, self.options)


def section_of(
    function: Callable[..., Any],
    *,
    without: Collection[str] = (),
    builds: bool = False,
    **overrides: Shape,
) -> Section:
    """A key for each parameter. `overrides` add keys, or say more than a type hint does."""
    hints = {name: pair for name, pair in _parameters(function) if name not in without}
    options = {name: overrides.get(name) or shape_of(hint) for name, (hint, _) in hints.items()}
    required = [name for name, (_, is_required) in hints.items() if is_required]
    return Section(options | overrides, required, function if builds else None)


def shape_of(hint: Any) -> Shape:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        if NoneType in arguments:
            others = tuple(option for option in arguments if option is not NoneType)
            return shapes.Nullable(shape_of(Union[others]))  # noqa: UP007
        if any((get_origin(option) or option) is os.PathLike for option in arguments):
            return shapes.PATH
        return shapes.Either(*map(_alternative, arguments))
    if origin is Literal:
        return shapes.Choice(arguments)
    simple = {Any: shapes.DATA, str: shapes.TEXT, int: shapes.WHOLE, float: shapes.NUMBER}
    if shape := (simple | {bool: shapes.Flag(), Callable: HOOK}).get(origin):
        return shape
    if dataclasses.is_dataclass(origin):
        return section_of(hint, builds=True)
    if issubclass(origin, Mapping):
        return shapes.MapOf(shape_of(arguments[1]))
    if issubclass(origin, Iterable):
        return shapes.ListOf(shape_of(arguments[0]))
    raise TypeError(f"{hint} has no form in YAML: give section_of a shape for it")


def _alternative(hint: Any) -> Shape:
    """Where text would do too, a function is written `{python: "module:function"}`."""
    shape = shape_of(hint)
    return Section({"python": HOOK}, ["python"], lambda python: python) if shape is HOOK else shape


def _parameters(function: Callable[..., Any]) -> Iterator[tuple[str, tuple[Any, bool]]]:
    """Each one's name, with its type hint and whether it is required."""
    if isinstance(function, type) and issubclass(function, BaseModel):
        for name, field in function.model_fields.items():
            yield name, (field.annotation, field.is_required())
    else:
        for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
            yield name, (parameter.annotation, parameter.default is parameter.empty)
