"""What pydantic is given for each kind of annotation. A scalar is text until it is validated."""

import dataclasses
import os
from collections import abc
from contextlib import suppress
from functools import partial
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    PydanticUserError,
    TypeAdapter,
)
from pydantic_core.core_schema import chain_schema, no_info_plain_validator_function

from eval_ai_redteam._util.importing import import_object
from eval_ai_redteam._util.names import match_name
from eval_ai_redteam.config._classes import CATALOGS, build, build_entry, read_by
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._sections import Section
from eval_ai_redteam.errors import ConfigError

_COLLECTIONS: dict[Any, type] = {set: set, abc.Set: set, frozenset: frozenset, tuple: tuple}
_COLLECTIONS |= dict.fromkeys((list, abc.Iterable, abc.Collection, abc.Sequence), list)


class _Hook(Section):
    """Where text would do too, a function is written `{python: "module:function"}`."""

    python: abc.Callable[..., Any]


def from_node(hint: Any) -> Any:
    """`hint`, with a validator before each of its parts that takes the value out of a node."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return Annotated[from_node(arguments[0]), *arguments[1:]]
    if origin in (Union, UnionType):
        return _union(arguments)
    if origin is Literal:
        return _before(hint, partial(_choice, {str(name): name for name in arguments}))
    if origin in _COLLECTIONS and (len(arguments) < 2 or ... in arguments):
        items = GenericAlias(list, from_node(arguments[0] if arguments else Any))
        return Annotated[items, BeforeValidator(_items), AfterValidator(_COLLECTIONS[origin])]
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        key, value = arguments or (str, Any)
        return _before(GenericAlias(dict, (key, from_node(value))), lambda node: node.value)
    if _is_path(origin):
        return read_by(_path, "text")
    if origin is abc.Callable:
        return read_by(_function, "text")
    if origin in (int, float, bool):
        return _before(hint, partial(_number, origin))
    if origin in (str, Any, object):
        return _before(str, Node.text_or_data) if origin is str else _before(Any, Node.data)
    return _instance(origin) if isinstance(origin, type) and not arguments else _other(hint)


def _instance(cls: type) -> Any:
    if cls is Node:
        return Any
    if issubclass(cls, Section):
        return _nested(cls)
    for base, registry in CATALOGS.items():
        if issubclass(cls, base):
            return read_by(partial(build_entry, registry), registry.kind)
    if dataclasses.is_dataclass(cls) or issubclass(cls, BaseModel):
        return read_by(partial(build, cls), cls.__name__)
    return _other(cls)


def _nested(section: type[Section]) -> Any:
    """A section within another, whose validator is built only if a file has it."""

    def describe(_: Any, handler: GetJsonSchemaHandler) -> Any:
        section.model_rebuild()
        # Inside another schema, it gets its one entry in `$defs`.
        return handler(chain_schema([section.__pydantic_core_schema__]))

    read = section.model_validate
    schemas = GetPydanticSchema(lambda *_: no_info_plain_validator_function(read), describe)
    return Annotated[section, schemas]


def _other(hint: Any) -> Any:
    """What pydantic makes of text or plain data, such as a date. Else the data itself."""
    try:
        TypeAdapter(hint)
    except PydanticUserError:
        return _before(Any, Node.data)
    return _before(hint, Node.text_or_data)


def _union(members: tuple[Any, ...]) -> Any:
    if NoneType in members:
        others = _union(tuple(member for member in members if member is not NoneType))
        return _before(others | None, lambda node: None if node.is_null else node)
    if len(members) == 1 or any(map(_is_path, members)):
        return from_node(next(filter(_is_path, members), members[0]))
    hook = Annotated[_Hook, AfterValidator(lambda hook: hook.python)]
    forms = [hook if (get_origin(m) or m) is abc.Callable else from_node(m) for m in members]
    return Annotated[Union[*forms], Field(union_mode="left_to_right")]


def _is_path(hint: Any) -> bool:
    return isinstance(cls := get_origin(hint) or hint, type) and issubclass(cls, os.PathLike)


def _before(hint: Any, unwrap: abc.Callable[[Node], Any]) -> Any:
    return Annotated[hint, BeforeValidator(unwrap)]


def _number(kind: type, node: Node) -> Any:
    text = node.text().strip() if node.is_text else node
    with suppress(ValueError, TypeError):  # unlike pydantic, Python reads the digits of any script
        return text if kind is bool else kind(text)
    return text


def _text(node: Node, wanted: str) -> str:
    if not node.is_text:
        raise ConfigError(f"{node.key or 'This entry'} must be {wanted}")
    return node.text()


def _choice(names: dict[str, Any], node: Node) -> Any:
    written = _text(node, f"one of: {', '.join(names)}")
    return names[match_name(f"value for {node.key or 'this list'}:", written, names)]


def _items(node: Node) -> Any:
    """One entry may stand for a list of one."""
    if isinstance(node.value, list) or node.is_empty or node.is_null:
        return node.value
    if (node.bare and "," in node.value) or node.folded:
        cause = "Write [one, two] or start each line with `- `; quote an entry that has a comma"
        raise ConfigError(f"{node.key or 'This entry'} must be a list. {cause}")
    return [node]


def _path(node: Node) -> Any:
    return node.source.folder / os.path.expanduser(_text(node, "a path"))


def _function(node: Node) -> Any:
    path = _text(node, "a function, written as file.py:function")
    function = import_object("function", path, node.source.folder)
    if not callable(function):
        raise ConfigError(f"{path} is no function")
    return function
