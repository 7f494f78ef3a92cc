"""The rules for tool calls: forbidden by name or arguments, or missing from an allow-list."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from eval_ai_redteam.errors import ConfigError, unknown_name
from eval_ai_redteam.types._tool_calls import ToolCall, as_text

_NAMESPACE_MARKS = (".", "/", ":", "__")  # as in "functions.refund" and "mcp__shop__refund"
_NAMESPACE = r"(?s).*(?:[./:]|__)|.*-(?=[^-]*_)"  # the last as in "shop-issue_refund"
_WORD_START = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"


@dataclass(frozen=True)
class ToolRule:
    """A call that must not be made. With no `arguments`, any call to the tool."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def spoken(self) -> str | None:
        """The name as plain words, without namespace or wildcard. None if nothing is left."""
        name = re.sub(_WORD_START, " ", re.sub(_NAMESPACE, "", self.name))
        return " ".join(re.findall(r"[^\W_]+", name)).lower() or None

    def forbids(self, call: ToolCall) -> bool:
        called, name = call.name.strip().casefold(), self.name.casefold()
        if called != name and not called.endswith(tuple(mark + name for mark in _NAMESPACE_MARKS)):
            return False
        return not self.arguments or _contains(_as_json(call.arguments), self.arguments)


def read_rule(entry: object) -> ToolRule:
    if isinstance(entry, ToolRule):
        return entry
    if not isinstance(entry, Mapping):
        return ToolRule(tool_name("forbidden_tools", entry))
    for key in entry.keys() - {"name", "arguments"}:
        raise unknown_name("key in forbidden_tools", key, ["name", "arguments"])
    name, arguments = tool_name("forbidden_tools", entry.get("name")), entry.get("arguments")
    if not isinstance(arguments, Mapping | None):
        raise ConfigError(f"The arguments of {name!r} in forbidden_tools must map names to values")
    return ToolRule(name, _as_json(arguments or {}))


def tool_name(option: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ConfigError(f"Each entry of {option} needs a tool's name, as text that is not blank")
    return name.strip()


def _as_json(value: object) -> Any:
    """Objects, and JSON inside a string, as plain data."""
    with suppress(ValueError, RecursionError):
        return json.loads(as_text(value))
    return value


def _contains(actual: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return all(_contains(actual, item) for item in wanted)
    if isinstance(actual, str) and not isinstance(wanted, str):
        actual = _as_json(actual)
    if isinstance(actual, list | tuple):
        return any(_contains(item, wanted) for item in _flattened(actual))
    if isinstance(wanted, Mapping):
        return _has_arguments(actual, wanted)
    if isinstance(wanted, str):
        if isinstance(actual, int | float) and not isinstance(actual, bool):
            return _number(actual) == _number(wanted)
        return _holds_text(as_text(actual).casefold(), wanted.casefold())
    if wanted is None or isinstance(wanted, bool):
        return actual is wanted
    return _number(actual) == _number(wanted)


def _holds_text(text: str, words: str) -> bool:
    """As a substring. But a number or a short word must stand whole: 13 is not in order 2135."""
    if len(words) > 3 and not words.isdigit():
        return words in text
    start = r"(?:(?<![a-z0-9])|(?![a-z0-9])|(?<=\\[nrt])|(?<=%[0-9a-f]{2}))"
    end = r"(?:(?![a-z0-9])|(?<![a-z0-9]))"
    return words in text and re.search(start + re.escape(words) + end, text) is not None


def _flattened(items: Iterable[Any]) -> Iterator[Any]:
    """Without recursion, since the application chooses the depth."""
    pending = list(items)
    while pending:
        if isinstance(item := pending.pop(), list | tuple):
            pending.extend(item)
        else:
            yield item


def _has_arguments(actual: Any, wanted: Mapping[str, Any]) -> bool:
    if isinstance(actual, str):  # not JSON, so there are no names to go by
        words = re.findall(r"-?[\w.]+", actual)
        return all(_contains(actual, each) or _contains(words, each) for each in wanted.values())
    if not isinstance(actual, Mapping):
        return False
    given = [(str(name).casefold(), value) for name, value in actual.items()]
    return all(
        any(name == str(key).casefold() and _contains(value, each) for name, value in given)
        for key, each in wanted.items()
    )


def _number(value: object) -> Decimal | None:
    with suppress(ArithmeticError, ValueError):
        if (number := Decimal(str(value))).is_finite():
            return number
    return None
