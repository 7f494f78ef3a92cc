"""Read a tool call in any of the shapes that SDKs and frameworks give."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pydantic_core import to_json


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is decoded JSON, or the text as given where that is not JSON."""

    name: str
    arguments: Any = None
    output: Any = None

    def __str__(self) -> str:
        call = f"{self.name}({as_text(self.arguments)})"
        return call if self.output is None else f"{call} -> {as_text(self.output)}"


def read_tool_call(item: object) -> ToolCall:
    """Accepts OpenAI, Anthropic, LangChain, Pydantic AI and plain shapes, as dicts or objects.

    A shape with no name is kept whole as the arguments of a call named "", so nothing is hidden.
    """
    if isinstance(item, ToolCall):
        return item
    if isinstance(item, str):
        parts = re.fullmatch(r"(?s)([^(]+)\((.*)\)\s*", item)  # "refund(id=5512)"
        return ToolCall(parts[1], parts[2]) if parts else ToolCall(item)
    call = _first(item, "function", "custom", "functionCall", "function_call", "toolUse") or item
    name = call if isinstance(call, str) else _first(call, "name", "tool", "tool_name", "toolName")
    if not isinstance(name, str):
        return ToolCall("", item)
    names = ("input_parameters", "arguments", "args", "input", "tool_input", "parameters", "params")
    arguments = _first(item if isinstance(call, str) else call, *names)
    if isinstance(arguments, str):
        arguments = _decoded(arguments)
    return ToolCall(name, arguments, _first(item, "output", "result", "content"))


def as_text(value: object) -> str:
    """Any value as a reader would want it: text as it is, the rest as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return to_json(value, fallback=_attributes).decode()
    except ValueError:  # a cycle, great depth, lone surrogates or bytes that are not text
        return " ".join(map(str, leaves(value)))


def leaves(data: Any) -> Iterator[Any]:
    """The keys and values in JSON data. Not recursive, since the application chooses the depth."""
    pending, seen = [data], set()
    while pending:
        item = pending.pop()
        if isinstance(item, str) or not isinstance(item, list | tuple | Mapping):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            parts = [*chain(*item.items())] if isinstance(item, Mapping) else item
            pending += reversed(parts)


def _attributes(value: object) -> object:
    return getattr(value, "__dict__", None) or repr(value)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _first(item: object, *names: str) -> Any:
    for name in names:
        value = item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
        if value is not None:
            return value
    return None
