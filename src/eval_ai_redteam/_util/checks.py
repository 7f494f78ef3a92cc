"""Argument checks, so that misuse is refused in the same words everywhere."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from eval_ai_redteam.errors import ConfigError, unknown_name

T = TypeVar("T")
Text = TypeVar("Text", bound=str)


class NotAList(ConfigError, TypeError):
    """One value was given where a list of them belongs."""


def whole_number(name: str, value: int, *, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ConfigError(f"{name} must be a whole number, at least {least}; got {value!r}")
    if most is not None and value > most:
        raise ConfigError(f"{name} must be at most {most:,}; got {value:,}")
    return value


def number(name: str, value: float, *, allow_zero: bool = False) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not math.isfinite(value) or value < 0 or (value == 0 and not allow_zero):
        bound = "0 or more" if allow_zero else "above 0"
        raise ConfigError(f"{name} must be a number, {bound}; got {value!r}")
    return value


def one_of(name: str, value: Text, valid: Collection[str]) -> Text:
    if not isinstance(value, str) or value not in valid:
        raise unknown_name(name, value, valid)
    return value


def not_blank(name: str, value: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ConfigError(f"{name} must be text that is not blank; got {value!r}")
    return value


def as_list(name: str, values: Iterable[T]) -> list[T]:
    """A string is iterable too, and would silently become a list of letters."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise NotAList(f"{name} must be a list, not a {type(values).__name__}: put it in [...]")
    return list(values)


def selection(name: str, chosen: Iterable[str] | None, valid: Collection[str]) -> list[str]:
    """The chosen names in order and without repeats; `None` chooses all."""
    if chosen is None:
        return list(valid)
    names = [one_of(f"name in {name}", item, valid) for item in as_list(name, chosen)]
    if not names:
        raise ConfigError(f"{name} is empty. Leave it out to get all of: {', '.join(valid)}")
    return list(dict.fromkeys(names))
