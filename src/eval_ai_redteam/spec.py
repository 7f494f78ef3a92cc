"""Vulnerabilities and attacks as JSON, so that a job can be stored or sent to a worker."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Self

from eval_ai_redteam.errors import unknown_name


class Specified:
    """An object that keeps each argument of `__init__` in an attribute of the same name."""

    def spec(self) -> dict[str, Any]:
        cls: type = type(self)
        names = (name for name in parameters(cls) if hasattr(self, name))
        params = {name: _to_json(getattr(self, name)) for name in names}
        return {"class": type(self).__name__, "params": params}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> Self:
        """Only classes that are already imported are found: stored data never imports code."""
        known = {subclass.__name__: subclass for subclass in _descendants(cls)}
        if spec["class"] not in known:
            raise unknown_name("class (import it first, if it is your own)", spec["class"], known)
        params = {name: _from_json(value) for name, value in spec["params"].items()}
        built: Self = known[spec["class"]](**params)
        return built

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={value!r}" for name, value in self.spec()["params"].items())
        return f"{type(self).__name__}({params})"


@cache
def parameters(cls: type) -> tuple[str, ...]:
    return tuple(inspect.signature(cls).parameters)


def _descendants(cls: type) -> Iterator[type]:
    subclasses: list[type] = cls.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _descendants(subclass)


def _to_json(value: Any) -> Any:
    if isinstance(value, Specified):
        return value.spec()
    if isinstance(value, list | tuple):
        return [_to_json(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _to_json(item) for key, item in value.items()}
    # A hook or other live object has no stored form.
    return value if isinstance(value, str | int | float) else None


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if isinstance(value, dict) and value.keys() == {"class", "params"}:
        return Specified.from_spec(value)
    return value
