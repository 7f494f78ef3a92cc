"""Build a class from its entry, `Name` or `{Name: {option: value}}`, by its constructor."""

import inspect
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from types import GenericAlias, SimpleNamespace
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

import pydantic
from pydantic import AfterValidator, BaseModel, Field, PlainValidator, WithJsonSchema, create_model

from eval_ai_redteam import registry
from eval_ai_redteam._util.specs import is_built_in
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.attacks.multi_turn import SequentialJailbreak
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._sections import FROM_NODE, Section
from eval_ai_redteam.errors import ConfigError, describe
from eval_ai_redteam.frameworks import AISafetyFramework
from eval_ai_redteam.policy import Rule
from eval_ai_redteam.vulnerabilities import BaseVulnerability

T = TypeVar("T")

CATALOGS: dict[type, registry.Registry[Any]] = {
    BaseVulnerability: registry.VULNERABILITIES,
    BaseAttack: registry.ATTACKS,
    AISafetyFramework: registry.FRAMEWORKS,
    Rule: registry.RULES,
}
KWARGS = "**"
"""Stands for `**kwargs` among the names of parameters."""

_NESTED = list[BaseAttack] | None
_BY_NAME = {"weight": float, "techniques": _NESTED, "turn_level_attacks": _NESTED}
"""The types of the catalog's usual options, for a class that does not annotate them."""
_SEE_INPUT = pydantic.BeforeValidator | PlainValidator | pydantic.WrapValidator
# Job ids and the fingerprint are hashed from JSON, in which 5.0 is not 5.
_Plain = Annotated[float, AfterValidator(lambda number: number if number % 1 else int(number))]


def read_by(read: Callable[[Node], Any], definition: str) -> Any:
    """A field that builds nothing until a file uses it. The JSON Schema has its `definition`."""
    return Annotated[Any, PlainValidator(read), WithJsonSchema({"ref": definition})]


def split_entry(node: Node, kind: str) -> tuple[str, Node]:
    """The name in an entry, and its options."""
    if node.is_text:
        name, options = node.text(), replace(node, value={})
    elif len(node.children) == 1:
        [(name, options)] = node.children.items()
    else:
        cause = "Start each of several with `- `, and indent its options further than its name"
        raise node.error(f"This entry must name one {kind}. {cause}")
    if ":" in name and not re.fullmatch(r"(?s)(?!.*://).+:\s*(?!\d)[\w.]+\s*", name):
        # Not quoted, since it may be a URL with a password.
        raise node.error(f"This names no {kind}. Write Name, file.py:Class or module:Class")
    return name, options


def build_entry(classes: registry.Registry[T], node: Node) -> T:
    name, options = split_entry(node, classes.kind)
    with node.located():
        cls = classes.find(name, node.source.folder)
        built: T = construct(cls, {}) if options.value == {} else build(cls, options)
    if not is_built_in(cls):
        node.source.entries[id(built)] = built, node
    return built


def build(cls: type, node: Node) -> Any:
    options = options_of(cls).read(node)
    with options.located():
        return construct(cls, options.given())


def construct(cls: type, options: Mapping[str, Any], name: str = "") -> Any:
    if missing := [key for key in required(cls) if key not in options]:
        raise ConfigError(f"{name or cls.__name__} needs {' and '.join(missing)}")
    try:
        return cls(**options)
    except (Exception, SystemExit) as error:
        if is_built_in(cls) or isinstance(error, ConfigError | pydantic.ValidationError):
            raise
        raise ConfigError(f"{cls.__name__} could not be built: {describe(error)}") from error


@cache
def options_of(
    cls: type, base: type[Section] = Section, without: Collection[str] = (), **more: Any
) -> type[Section]:
    """`base`, with a key for each parameter. `more` adds keys, or says more than a hint does.

    No key is required here, since a user's keys may yet be merged over them.
    """
    hints = {name: hint for name, (hint, _) in parameters(cls).items()}
    hints |= {name: hint for name, hint in _narrower(cls).items() if name in hints} | more
    fields: dict[str, Any] = {
        f"option_{name}": (hint, Field(None, alias=name))  # `name` may be BaseModel's own: `json`
        for name, hint in hints.items()
        if name not in (KWARGS, *without, *base.model_fields)
    }
    if KWARGS in hints:
        extra = GenericAlias(dict, (str, Annotated[hints[KWARGS], FROM_NODE]))
        fields |= {"__pydantic_extra__": extra, "__cls_kwargs__": {"extra": "allow"}}
    section = create_model(cls.__name__, __base__=base, **fields)
    section.builds = cls
    return section


def required(cls: type) -> list[str]:
    return [name for name, (_, is_required) in parameters(cls).items() if is_required]


@cache
def parameters(cls: type) -> dict[str, tuple[Any, bool]]:
    """Each one's type, and whether it is required. `**kwargs` take the base classes' too."""
    if issubclass(cls, BaseModel):
        return {f.alias or n: (f.annotation, f.is_required()) for n, f in cls.model_fields.items()}
    found: dict[str, tuple[Any, bool]] = {}
    for owner in (base for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        is_own, takes_more = not found, False
        for parameter in list(inspect.signature(vars(owner)["__init__"]).parameters.values())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                takes_more = True
                found.setdefault(KWARGS, (_hint(parameter, owner), False))
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                is_required = is_own and parameter.default is parameter.empty
                found.setdefault(parameter.name, (_hint(parameter, owner), is_required))
        if not takes_more:
            break
    return found


def _hint(parameter: inspect.Parameter, owner: type) -> Any:
    if parameter.annotation is not parameter.empty:
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        names = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        with suppress(Exception):  # it may name what only a type checker imports
            hint = get_type_hints(holder, names, dict(vars(owner)), include_extras=True)["it"]
            if any(isinstance(each, _SEE_INPUT) for each in getattr(hint, "__metadata__", ())):
                validate = pydantic.TypeAdapter(
                    hint
                ).validate_python  # they expect data, not a node
                return read_by(lambda node: validate(node.text_or_data()), "text")
            return _Plain if hint is float and is_built_in(owner) else hint
    is_typed = parameter.default is not parameter.empty and parameter.default is not None
    by_default = Callable if callable(parameter.default) else type(parameter.default)
    return _BY_NAME.get(parameter.name, by_default if is_typed else Any)


def _narrower(cls: type) -> dict[str, Any]:
    """What a catalog class knows of its options, so that they too may be spelled loosely."""
    if issubclass(cls, AISafetyFramework) and cls.categories_table:
        return {"categories": _some_of(cls.allowed_categories())}
    if isinstance(risks := getattr(cls, "risks", None), Mapping) and risks:
        return {"types": _some_of(risks)}
    if cls is SequentialJailbreak:
        return dict.fromkeys(("type", "persona"), Annotated[str, AfterValidator(str.lower)])
    return {}


def _some_of(names: Collection[str]) -> Any:
    return list[Literal[*names]] | None  # type: ignore[valid-type]
