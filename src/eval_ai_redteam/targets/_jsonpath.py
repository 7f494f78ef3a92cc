"""Find values in JSON: by an RFC 9535 JSONPath, or by walking all of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from eval_ai_redteam.errors import CallError, ConfigError, needs_extra

with needs_extra("http"):
    import jsonpath_rfc9535 as jsonpath

# A path is printed, so it leaves out a key that may be data, such as an account number.
is_plain_name = re.compile(r"[A-Za-z_.-]{1,60}").fullmatch
_LONGEST_PATH = 200
_OF_NAMED_EVENTS = re.compile(r"event: ?([^\s$]+) *(\$.*)?", re.DOTALL)
_STEP = r"\.(\w+)|\[(-?[0-9]+)\]"


class JSONPath:
    def __init__(self, name: str, text: str) -> None:
        """`name` is the setting that holds the path, for error messages."""
        self.event, path = None, text
        if isinstance(text, str) and (named := _OF_NAMED_EVENTS.fullmatch(text)):
            self.event, path = named[1], named[2] or "$"
        if not isinstance(path, str) or not path.startswith("$"):
            raise ConfigError(f"{name} must be a JSONPath, such as $.data.answer; got {text!r}")
        try:
            self._query = jsonpath.compile(path)
        except jsonpath.JSONPathError as error:
            raise ConfigError(f"{name} is not a valid JSONPath: {text} ({error})") from None
        self.name, self.text, self.is_root = name, text, path == "$"
        self._tests_the_root = path.startswith("$[?")
        # The library takes ten times as long over a path of plain steps, for each event.
        self._steps = None
        if re.fullmatch(rf"\$(?:{_STEP})*", path):
            self._steps = [key or int(index) for key, index in re.findall(_STEP, path)]

    def __str__(self) -> str:
        return f"{self.name} path {self.text}"

    def __reduce__(self) -> tuple[Any, ...]:
        return JSONPath, (self.name, self.text)

    def find(self, document: Any, streamed: bool = False, name: str = "") -> list[Any]:
        """`name` is that of the server-sent event that the document came in."""
        if self.event is not None and self.event != (name or "message"):
            return []
        if self._steps is None:
            return [node.value for node in self._nodes([document], streamed)]
        try:
            for step in self._steps:
                if type(document) is str:
                    return []
                document = document[step]
        except (LookupError, TypeError):
            return []
        return [document]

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
            if streamed and self._tests_the_root and (own := self._query.find(holder)):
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
                pending.append((path + _step_to(name), name, item))
        elif isinstance(value, list):
            path, key = path[:_LONGEST_PATH], key if len(key) < _LONGEST_PATH else ""
            for item in reversed(value):
                index = item.get("index") if isinstance(item, dict) else None
                pending.append((f"{path}[{index if type(index) is int else '*'}]", key, item))


def columns(documents: list[Any]) -> Iterator[tuple[str, str, Sequence[Any]]]:
    """What `walk` finds in all the documents, as each path's values in order.

    A stream's events are much alike, so this takes a few steps for each field, not for each value.
    """
    pending: list[tuple[str, str, Sequence[Any]]] = [("$", "", documents)]
    while pending:
        path, key, values = pending.pop()
        if len(values) == 1 and type(values[0]) is not dict and type(values[0]) is not list:
            yield path, key, values
            continue
        kinds = set(map(type, values))
        if dict not in kinds and list not in kinds:
            yield path, key, values
            continue
        is_mixed = len(kinds) > 1
        yield path, key, [v for v in values if type(v) not in (dict, list)] if is_mixed else ()
        path = path[:_LONGEST_PATH]
        if dict in kinds:
            objects = [each for each in values if type(each) is dict] if is_mixed else values
            for name, column in reversed(_by_key(objects)):
                pending.append((path + _step_to(name), name, column))
        if list in kinds:
            lists = [each for each in values if type(each) is list] if is_mixed else values
            by_index = defaultdict(list)
            for item in chain.from_iterable(lists):
                index = item.get("index") if type(item) is dict else None
                by_index[index if type(index) is int else "*"].append(item)
            key = key if len(key) < _LONGEST_PATH else ""
            pending += ((f"{path}[{at}]", key, items) for at, items in reversed(by_index.items()))


def _by_key(objects: Sequence[dict[str, Any]]) -> list[tuple[str, Sequence[Any]]]:
    if len(objects) == 1:
        return [(key, [value]) for key, value in objects[0].items()]
    if set(map(len, objects)) == {len(first := objects[0])}:
        with suppress(KeyError):
            return [(key, list(map(itemgetter(key), objects))) for key in first]
    found = defaultdict(list)
    for each in objects:
        for key, value in each.items():
            found[key].append(value)
    return list(found.items())


def _step_to(name: str) -> str:
    is_a_word = name.isalpha() and name.isascii() and len(name) <= 60
    return f".{name}" if is_a_word or is_plain_name(name) else ".*"


def items_of(matches: list[Any]) -> list[Any]:
    """A path may match a list, or each of its items. `null` stands for none."""
    lists = (match if isinstance(match, list) else [match] for match in matches)
    return [item for items in lists for item in items if item is not None]
