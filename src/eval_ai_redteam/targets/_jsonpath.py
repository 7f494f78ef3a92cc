"""Find values in JSON: by an RFC 9535 JSONPath, or by walking all of it."""

import re
from collections.abc import Iterator
from typing import Any

from eval_ai_redteam.errors import CallError, ConfigError, needs_extra

with needs_extra("http"):
    import jsonpath_rfc9535 as jsonpath

# A path is printed, so it leaves out a key that may be data, such as an account number.
is_plain_name = re.compile(r"[A-Za-z_.-]{1,60}").fullmatch
_LONGEST_PATH = 200


class JSONPath:
    def __init__(self, name: str, text: str) -> None:
        """`name` is the setting that holds the path, for error messages."""
        if not isinstance(text, str) or not text.startswith("$"):
            raise ConfigError(f"{name} must be a JSONPath, such as $.data.answer; got {text!r}")
        try:
            self._query = jsonpath.compile(text)
        except jsonpath.JSONPathError as error:
            raise ConfigError(f"{name} is not a valid JSONPath: {text} ({error})") from None
        self.name, self.text = name, text

    def __str__(self) -> str:
        return f"{self.name} path {self.text}"

    def __reduce__(self) -> tuple[Any, ...]:
        return JSONPath, (self.name, self.text)

    def find(self, document: Any, streamed: bool = False) -> list[Any]:
        return [node.value for node in self._nodes([document], streamed)]

    def locate(self, document: Any) -> list[tuple[str | int, ...]]:
        """The keys and indexes that lead to each match."""
        return [tuple(node.location) for node in self._nodes([document], False)]

    def erase(self, holder: list[Any], streamed: bool) -> None:
        """Put `None` in place of each match in the one document that `holder` holds."""
        for node in self._nodes(holder, streamed):
            if node.location:
                node.value = None
            else:
                holder[0] = None

    def _nodes(self, holder: list[Any], streamed: bool) -> list[jsonpath.JSONPathNode]:
        """In a stream, a filter at the root tests the event itself before its members."""
        try:
            if streamed and self.text.startswith("$[?") and (own := self._query.find(holder)):
                return own
            return self._query.find(holder[0])
        except jsonpath.JSONPathRecursionError:
            raise CallError(f"The reply is nested too deeply for the {self}") from None


def walk(document: Any) -> Iterator[tuple[str, str, Any]]:
    """Every value in order, with its path and the nearest key above it.

    The items of a list share one path, unless they number themselves as a stream's pieces do.
    """
    pending = [("$", "", document)]
    while pending:
        yield (node := pending.pop())
        path, key, value = node
        if isinstance(value, dict):
            path = path[:_LONGEST_PATH]
            for name, item in reversed(value.items()):
                pending.append((f"{path}.{name if is_plain_name(name) else '*'}", name, item))
        elif isinstance(value, list):
            path, key = path[:_LONGEST_PATH], key if len(key) < _LONGEST_PATH else ""
            for item in reversed(value):
                index = item.get("index") if isinstance(item, dict) else None
                pending.append((f"{path}[{index if type(index) is int else '*'}]", key, item))


def items_of(matches: list[Any]) -> list[Any]:
    """A path may match a list, or each of its items. `null` stands for none."""
    lists = (match if isinstance(match, list) else [match] for match in matches)
    return [item for items in lists for item in items if item is not None]
