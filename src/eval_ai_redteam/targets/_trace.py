"""Gather a reply's tool calls, and notice when the `tools` path has read only part of them."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from eval_ai_redteam.targets._events import kind_of
from eval_ai_redteam.targets._jsonpath import JSONPath, items_of, walk
from eval_ai_redteam.targets._tool_pieces import is_piece, merge_pieces
from eval_ai_redteam.types._tool_calls import ToolCall, as_text, is_cut, read_tool_call

_TRACE_KEY = re.compile(r"tool.?calls|tools.?(?:called|used)", re.IGNORECASE)
_CALL_NAMES = {"name", "tool", "tool_name", "toolName"}
_CALL_ARGUMENTS = re.compile(r"(?:tool_?)?(?:arguments|(?:kw)?args|input(?:_parameters)?)", re.I)
_OF_ARGUMENTS = re.compile(r"args|argument|input(?!.?tokens)|param", re.IGNORECASE)
_OF_PIECES = re.compile(r"args|argument|input|delta", re.IGNORECASE)
_MOST_FIELDS = 8
_OF_A_RESULT = re.compile(r"result|output|observation|return", re.IGNORECASE)


@dataclass(slots=True)
class _OpenCall:
    """A streamed call that came without its whole arguments."""

    position: int
    call: ToolCall
    later: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The pieces of each field that may hold the rest."""

    def joined(self) -> dict[str, Any] | None:
        """The call with all that followed, if anything did."""
        if not self.later:
            return None
        start = as_text(self.call.arguments or None)
        labels = sorted(self.later, key=lambda label: not _OF_PIECES.search(label))
        fields = [self.later[label] for label in labels[:_MOST_FIELDS]]
        # The last piece alone is tried too, since each may repeat all before it.
        texts = [text for pieces in fields for text in (start + "".join(pieces), pieces[-1])]
        whole = (each for each in map(_unpacked, texts) if isinstance(each, dict))
        arguments = next(whole, "{" + texts[0].removeprefix("{"))
        return self.call.as_data() | {"arguments": arguments}


class Trace:
    def __init__(
        self, path: JSONPath, holder: JSONPath | None, *, optional: bool, streamed: bool
    ) -> None:
        """`holder` is the path of the list whose items `path` takes."""
        self._path, self._holder, self._streamed = path, holder, streamed
        self._items: list[Any] | None = [] if optional else None
        self._problem: str | None = None
        self._elsewhere: list[tuple[str, Any]] = []
        self._open: list[_OpenCall] = []
        self._opened_by: dict[object, _OpenCall] = {}

    def add(self, document: Any, event: str, taken: Collection[str]) -> None:
        """`taken` has the texts that are in the reply."""
        found, holder = self._path.find(document, self._streamed, event), self._holder
        items = items_of([*map(_unpacked, found)])
        if any(isinstance(item, int | float) for item in items):
            self._problem = f"the {self._path} matched a number or a flag, not tool calls"
        lists = holder.find(document, name=event) if holder and self._items is None else ()
        if found or any(each in ([], None) for each in lists):
            self._items = self._items or []
        self._elsewhere += _calls_beside(document, {id(item) for item in items})
        has_call = False
        for item in filter(None, items):
            assert self._items is not None
            if self._streamed and not is_piece(item) and (call := read_tool_call(item)).name:
                has_call = True
                if call.output is None and (not call.arguments or is_cut(call)):
                    self._open.append(opened := _OpenCall(len(self._items), call))
                    self._opened_by.update(dict.fromkeys(_ids_in(document), opened))
            self._items.append(item)
        if self._open and not has_call:
            self._follow(document, kind_of(document, event), taken)

    def calls(self) -> tuple[list[Any] | None, str | None]:
        """The trace, and why it may be only a part."""
        items = [*(self._items or ())]
        for opened in self._open:
            items[opened.position] = opened.joined() or items[opened.position]
        items, problem = merge_pieces(items) if self._streamed else items, self._problem
        if self._elsewhere and (key := self._complete(items)) is not None:
            problem = f"the {self._path} missed the calls under {key!r}"
        return None if self._items is None else items, problem

    def _follow(self, document: Any, kind: str, taken: Collection[str]) -> None:
        """An id that all events share points to the latest call, so the earliest match decides."""
        owners = filter(None, map(self._opened_by.get, _ids_in(document)))
        opened = min(owners, key=lambda each: each.position, default=self._open[-1])
        for path, key, value in walk(document):
            label, is_named = f"{kind} {path}", _OF_ARGUMENTS.search(key)
            if is_named and value and isinstance(value, dict):
                value = as_text(value)
            if not (value and isinstance(value, str)) or value in taken:
                continue
            continues = label in opened.later or (is_cut(opened.call) and "delta" in path.lower())
            begins = is_named or value.lstrip().startswith("{")
            if continues or (begins and not _OF_A_RESULT.search(label)):
                opened.later[label].append(value)

    def _complete(self, items: list[Any]) -> str | None:
        """Add what the path left out of calls that it found. Returns the key of a missed one."""
        calls, missed = list(map(read_tool_call, items)), None
        known = {(call.name, as_text(call.arguments)) for call in calls}
        names = {call.name for call in calls}
        bare = {call.name: at for at, call in enumerate(calls) if not call.arguments}
        for key, item in self._elsewhere:
            call = read_tool_call(item)
            if call.name not in names:
                missed = key if call.name or not items else missed
            elif call.arguments and (seen := (call.name, as_text(call.arguments))) not in known:
                known.add(seen)
                if call.name in bare:
                    at = bare.pop(call.name)
                    own = {name: value for name, value in calls[at].as_data().items() if value}
                    items[at] = call.as_data() | own
                else:
                    items.append(item)
        return missed


def _ids_in(event: Any) -> list[object]:
    """What ties the events of one call together."""
    return [
        value if isinstance(value, str) else (key, value)
        for _, key, value in walk(event)
        if key.lower().endswith(("id", "index")) and isinstance(value, str | int)
    ]


def _calls_beside(document: Any, matched: set[int]) -> Iterator[tuple[str, Any]]:
    """What is a tool call by its shape or by its list's name, with the key above it."""
    pending = [("$", document)]
    while pending:
        key, value = pending.pop()
        if id(value) in matched:
            continue
        if isinstance(value, list):
            if _TRACE_KEY.fullmatch(key):
                yield from ((key, item) for item in value if item and id(item) not in matched)
            pending += ((key, item) for item in value)
        elif isinstance(value, dict):
            if is_a_call(value):
                yield key, value
            else:
                pending += [pair for pair in value.items() if type(pair[1]) in (dict, list)]


def is_a_call(fields: dict[str, Any]) -> bool:
    """By its shape: a name, and arguments."""
    has_name = not _CALL_NAMES.isdisjoint(fields) and any(
        isinstance(fields.get(name), str) for name in _CALL_NAMES
    )
    return has_name and any(map(_CALL_ARGUMENTS.fullmatch, fields))


def _unpacked(match: Any) -> Any:
    """Some applications give their trace as JSON inside a string."""
    if isinstance(match, str) and match.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(match)
    return match
