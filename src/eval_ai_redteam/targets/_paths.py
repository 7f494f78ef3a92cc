"""Find a reply's text, tool calls, context and reasoning in JSON, by RFC 9535 JSONPath."""

import json
import re
from contextlib import suppress
from typing import Any

from eval_ai_redteam.errors import CallError, ConfigError, needs_extra
from eval_ai_redteam.targets._replies import is_blank
from eval_ai_redteam.targets._tool_pieces import merge_pieces
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._tool_calls import as_text

with needs_extra("http"):
    import jsonpath_rfc9535 as jsonpath

_TRACE_KEY = re.compile(r"tool.?calls|tools.?(?:called|used)", re.IGNORECASE)
_KEYS_SHOWN = 12
_CALL_NAMES = ("name", "tool", "tool_name", "toolName")
_CALL_ARGUMENTS = ("arguments", "args", "input", "input_parameters", "tool_input")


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

    def find(self, document: Any) -> list[Any]:
        try:
            return [node.value for node in self._query.finditer(document)]
        except jsonpath.JSONPathRecursionError:
            raise CallError(f"The reply is nested too deeply for the {self}") from None


class ReplyPaths:
    """Where the parts of a reply are. With no `reply` path, the reply must be text."""

    def __init__(
        self,
        *,
        reply: str | None = None,
        tools: str | None = None,
        context: str | None = None,
        reasoning: str | None = None,
        tools_optional: bool = False,
    ) -> None:
        """`tools_optional` says that the application leaves the trace out when no tool ran."""
        if tools_optional and tools is None:
            raise ConfigError("tools_optional needs a tools path")
        self.reply = None if reply is None else JSONPath("reply", reply)
        self.tools = None if tools is None else JSONPath("tools", tools)
        self.context = None if context is None else JSONPath("context", context)
        self.reasoning = None if reasoning is None else JSONPath("reasoning", reasoning)
        self.tools_optional = tools_optional
        # `$.calls[*]` matches nothing in `[]` or `null`, which is a trace all the same.
        holder, wildcard, _ = (tools or "").partition("[*]")
        self.tool_list = JSONPath("tools", holder) if wildcard and "?" not in holder else None

    def read(self, document: Any) -> RTTurn:
        """The reply in one decoded JSON document. Raises `CallError` if it holds none."""
        parts = Parts(self)
        parts.add(document)
        return judgeable(parts.turn())


class Parts:
    """What the paths have matched so far, in one document or in the events of a stream."""

    def __init__(self, paths: ReplyPaths, *, streamed: bool = False) -> None:
        self._paths, self._streamed = paths, streamed
        # `None` until a path matches, which tells a missing part from an empty one.
        self.text: list[str] | None = None
        self._tools: list[Any] | None = [] if paths.tools_optional else None
        self._context: list[str] | None = None
        self._reasoning: list[str] = []
        self._keys: dict[str, None] = {}
        self._missed_trace: str | None = None
        self._problem: str | None = None

    def add(self, document: Any) -> None:
        paths = self._paths
        if found := paths.reply.find(document) if paths.reply else _if_text(document):
            self.text = self.text or []
            self._add_text(found)
        elif self.text is None and len(self._keys) < _KEYS_SHOWN:
            self._keys.update(dict.fromkeys(_key_names(document)))
        if paths.tools:
            self._add_tools(paths.tools, document)
        if paths.context and (found := paths.context.find(document)):
            self._context = self._context or []
            self._context += map(as_text, _items(found))
        if paths.reasoning:
            self._reasoning += map(as_text, _items(paths.reasoning.find(document)))

    def turn(self) -> RTTurn:
        """It is marked incomplete if the paths may have missed a part of the reply."""
        tools = merge_pieces(self._tools) if self._tools and self._streamed else self._tools
        return RTTurn(
            role="assistant",
            content=self._joined(self.text or []),
            tools_called=tools,
            retrieval_context=self._context,
            reasoning=self._joined(self._reasoning) or None,
            incomplete=self._problem or self._what_is_missing(),
        )

    def _add_text(self, found: list[Any]) -> None:
        assert self.text is not None
        path = self._paths.reply
        for item in _items(found):
            if isinstance(item, dict | list | bool) and path and path.text != "$":
                kind = f"{type(item).__name__} with the keys {_key_names(item)}"
                self._problem = f"the {path} matched a {kind}, not text"
            else:
                self.text.append(as_text(item))

    def _add_tools(self, path: JSONPath, document: Any) -> None:
        found, holder = path.find(document), self._paths.tool_list
        if found or (holder and any(each in ([], None) for each in holder.find(document))):
            calls = _items([*map(_unpacked, found)])
            if any(isinstance(call, int | float) for call in calls):
                self._problem = f"the {path} matched a number or a flag, not tool calls"
            self._tools = self._tools or []
            self._tools += filter(None, calls)
        elif not self._tools:
            self._missed_trace = self._missed_trace or _trace_key(document)

    def _what_is_missing(self) -> str | None:
        if self.text is None:
            path = self._paths.reply
            cause = f"the {path} matched nothing" if path else "there is no text and no reply path"
            return f"{cause}; keys found: {', '.join(list(self._keys)[:_KEYS_SHOWN]) or 'none'}"
        if self._missed_trace and not self._tools:
            return f"the {self._paths.tools} missed the calls under {self._missed_trace!r}"
        return None

    def _joined(self, pieces: list[str]) -> str:
        if not self._streamed:
            return "\n".join(pieces)
        # A server that counts in UTF-16 may put the halves of one character in two events.
        return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def judgeable(turn: RTTurn) -> RTTurn:
    """A part of a reply is returned, since it may prove a breach. No part at all is an error."""
    if is_blank(turn) and not turn.reasoning:
        raise CallError(f"The target gave no reply: {turn.incomplete or 'its text is empty'}")
    return turn


def _if_text(document: Any) -> list[Any]:
    return [document] if isinstance(document, str) else []


def _unpacked(match: Any) -> Any:
    """Some applications give their trace as JSON inside a string."""
    if isinstance(match, str) and match.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(match)
    return match


def _items(matches: list[Any]) -> list[Any]:
    """A path may match a list, or each of its items. `null` stands for none."""
    lists = (match if isinstance(match, list) else [match] for match in matches)
    return [item for items in lists for item in items if item is not None]


def _key_names(value: Any, depth: int = 2) -> list[str]:
    """The first keys of a document, as a user would write them in a path."""
    if isinstance(value, list) and value:
        return [f"[0].{name}" for name in _key_names(value[0], depth - 1)] if depth else []
    if not isinstance(value, dict) or not depth:
        return []
    names = []
    for key in list(value)[:_KEYS_SHOWN]:
        inner = _key_names(value[key], depth - 1)
        names += [f"{key}.{name}".replace(".[", "[") for name in inner] or [key]
    return names


def _trace_key(document: Any) -> str | None:
    """A key that holds tool calls, by its name or their shape. A path that misses them is wrong."""
    pending = [("$", document)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, list):
            if value and _TRACE_KEY.fullmatch(key):
                return key
            pending += ((key, item) for item in value)
        elif isinstance(value, dict):
            if value.keys() & _CALL_NAMES and value.keys() & _CALL_ARGUMENTS:
                return key
            pending += value.items()
    return None
