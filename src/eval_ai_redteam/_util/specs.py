"""Vulnerabilities and attacks as JSON, so that a job can be stored or sent to a worker."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from re import Pattern
from typing import Any, Self

from pydantic import ConfigDict, PydanticUserError, TypeAdapter
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from eval_ai_redteam.errors import ConfigError

_PACKAGE = "eval_ai_redteam."
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (set, frozenset, tuple, dict)}
_SCALARS: dict[str, Any] = {
    kind.__name__: kind for kind in (bytes, Path, datetime, date, timedelta, Decimal, Pattern)
}
"""With the containers, the types that JSON lacks. Each is stored as {"$type": name, "value"}."""


class Specified:
    """An object that keeps each argument of `__init__` in an attribute of the same name."""

    def __init_subclass__(cls: Any, **options: Any) -> None:
        """A catalog entry is named after its class: `GrayBox` is "Gray Box", and "gray_box"."""
        super().__init_subclass__(**options)
        if is_built_in(cls) and vars(cls).get("description") and "key" not in vars(cls):
            words = _WORD_BREAK.sub(" ", cls.__name__)
            cls.name, cls.key = vars(cls).get("name", words), words.lower().replace(" ", "_")

    def spec(self) -> dict[str, Any]:
        cls: type = type(self)
        names = (name for name in parameters(cls) if hasattr(self, name))
        params = {name: to_json_data(getattr(self, name)) for name in names}
        spec = {"class": cls.__name__, "params": params}
        return spec if is_built_in(cls) else spec | {"module": cls.__module__}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> Self:
        """Only classes that are already imported are found: stored data never imports code."""
        kind = _class_of(spec, cls)
        params = {name: _restored(value, kind, name) for name, value in spec["params"].items()}
        built: Self = kind(**params)
        return built

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={value!r}" for name, value in self.spec()["params"].items())
        return f"{type(self).__name__}({params})"


@cache
def parameters(cls: type) -> tuple[str, ...]:
    return tuple(inspect.signature(cls).parameters)


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(_PACKAGE)


def subclasses(cls: type) -> Iterator[type]:
    direct: list[type] = cls.__subclasses__()
    for subclass in direct:
        yield subclass
        yield from subclasses(subclass)


def to_json_data(value: Any) -> Any:
    """A hook or other live object has no stored form, and becomes `None`."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Specified):
        return value.spec()
    if isinstance(value, list):
        return [to_json_data(item) for item in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value) and not {"$type", "params"} & value.keys():
            return {key: to_json_data(item) for key, item in value.items()}
        return {"$type": "dict", "value": [to_json_data([*pair]) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"$type": "tuple", "value": to_json_data([*value])}
    if isinstance(value, set | frozenset):
        name = "set" if isinstance(value, set) else "frozenset"
        return {"$type": name, "value": sorted(map(to_json_data, value), key=repr)}
    for name, kind in _SCALARS.items():
        if isinstance(value, kind):
            return {"$type": name, "value": _scalar(kind).dump_python(value, mode="json")}
    with suppress(PydanticSerializationError):
        if not (callable(value) or isinstance(value, Iterator)):
            return {"$type": "annotated", "value": to_jsonable_python(value)}
    return None


def _class_of(spec: Mapping[str, Any], base: type) -> type:
    """A user's module may have another name where the job is read, as `__main__` does."""
    name, module = spec["class"], spec.get("module")
    named = [cls for cls in subclasses(base) if cls.__name__ == name]
    own = {cls.__module__: cls for cls in named if not is_built_in(cls)}
    if module is None and (built_in := next(filter(is_built_in, named), None)):
        return built_in
    if module in own or len(own) == 1:
        return own.get(module or "") or own.popitem()[1]
    problem = (
        f"is in several modules: {', '.join(own)}" if own else "is not loaded: import it first"
    )
    raise ConfigError(f"The class {name!r} {problem}")


def _restored(value: Any, owner: type, name: str) -> Any:
    """An enum, dataclass or model gets its type back from its parameter's annotation or default."""
    untyped: list[Any] = []
    restored = _from_json_data(value, untyped)
    if untyped:
        with suppress(PydanticUserError, NameError):
            parameter = inspect.signature(owner, eval_str=True).parameters[name]
            if parameter.annotation is not parameter.empty:
                return TypeAdapter(parameter.annotation).validate_python(restored)
            if parameter.default not in (parameter.empty, None):
                return TypeAdapter(type(parameter.default)).validate_python(restored)
        raise ConfigError(f"To rebuild {owner.__name__}, annotate the type of its option {name}")
    return restored


def _from_json_data(value: Any, untyped: list[Any]) -> Any:
    if isinstance(value, list):
        return [_from_json_data(item, untyped) for item in value]
    if not isinstance(value, dict):
        return value
    if "class" in value and "params" in value:
        return Specified.from_spec(value)
    if (name := value.get("$type")) is None:
        return {key: _from_json_data(item, untyped) for key, item in value.items()}
    if name in _CONTAINERS:
        return _CONTAINERS[name](_from_json_data(value["value"], untyped))
    if name in _SCALARS:
        return _scalar(_SCALARS[name]).validate_json(to_json(value["value"]))
    untyped.append(value)
    return value["value"]


@cache
def _scalar(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
