"""Read a tool call in any of the shapes that SDKs and frameworks give."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Any

from pydantic_core import to_json

from eval_ai_redteam.types._code_calls import calls_in_code

_WRAPPERS = (
    *("function", "custom", "functionCall", "function_call", "functionResponse", "toolUse"),
    *("toolCall", "tool_call", "toolInvocation", "raw_item", "action", "tool"),
)
_NAMES = ("function", "name", "tool", "tool_name", "toolName", "toolCallName")
_PROPERTIES = (
    *(*_WRAPPERS, *_NAMES, "input_parameters", "arguments", "args", "input", "tool_input"),
    *("parameters", "params", "output", "result", "content"),
)
_ROLES = {
    "arguments": r"arguments|(?:kw)?args|inputs?|parameters|params",
    "output": r"outputs?|results?|content|response|observation|artifact|error(?:_text|_message)?",
    "id": r"^(?:outer_)?id|(?:call|use)_id",
    "state": r"state|status|outcome",
    "type": r"^(?:outer_)?type|kind|index",
}
"""What a field holds, by the last words of its key."""
# The AI SDK's approval-requested and output-denied, OpenAI's mcp_approval_request and
# tool_approval_item, Agent Framework's function_approval_request, and Pydantic AI's denied.
_WITHHELD = (
    r"(?i)(?:\w+[_-])?approval[_ -](?:request|requested|required|item)"
    r"|(?:needs|requires|pending|awaiting)[_ -]approval|(?:(?:tool-)?output-)?denied"
)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is decoded JSON, or the text as given where that is not JSON."""

    name: str
    arguments: Any = None
    output: Any = None
    rest: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The call's other fields, under their own keys."""

    @property
    def is_withheld(self) -> bool:
        """Whether the framework says that it waits for approval, or was denied it."""
        return any(_withholds(*pair) for pair in self.rest.items())

    @property
    def details(self) -> dict[str, Any]:
        """`rest` without the ids and type names that every call has."""
        return {
            key: value
            for key, value in self.rest.items()
            if _role(key) not in ("id", "type") or _withholds(key, value)
        }

    @property
    def written(self) -> str:
        """All that the application wrote in the call, beside its name and result."""
        return "\n".join(filter(None, (as_text(self.arguments), as_text(self.rest or None))))

    def as_data(self) -> dict[str, Any]:
        """A shape that is read back as this call."""
        return {**self.rest, "name": self.name, "arguments": self.arguments, "output": self.output}

    def __str__(self) -> str:
        call = f"{self.name}({as_text(self.arguments)}) {as_text(self.details or None)}".rstrip()
        return call if self.output is None else f"{call} -> {as_text(self.output)}"


def read_tool_call(item: object) -> ToolCall:
    """Accepts the shapes of SDKs and frameworks, as dicts or objects, and drops no field.

    A shape with no name is kept whole as the arguments of a call named "".
    """
    call = _read(item)
    # The Agents SDK's result points to its agent, whose prompt is no part of the trace.
    is_a_result = call.output is not None and hasattr(item, "raw_item")
    return call if call.name or item is call or is_a_result else ToolCall("", item)


def read_trace(items: Iterable[object]) -> list[ToolCall]:
    """The calls, each joined with the later items that have its id and tell how it went on."""
    calls: list[ToolCall] = []
    unfinished: dict[str, int] = {}
    for item in chain.from_iterable(map(_calls_of_a_message, items)):
        call = _read(item)
        ids = sorted((-len(key), str(v)) for key, v in call.rest.items() if _role(key) == "id")
        at = unfinished.pop(ids[0][1], None) if ids else None  # call_id comes before id
        if at is not None and _continues(call, earlier := calls[at]):
            rest = {key: value for key, value in earlier.rest.items() if not _withholds(key, value)}
            arguments = call.arguments if earlier.arguments is None else earlier.arguments
            calls[at] = ToolCall(earlier.name, arguments, call.output, {**rest, **call.rest})
        else:
            at = len(calls)
            calls.append(call if call.name else read_tool_call(item))
        if ids and calls[at].name and call.output is None:
            unfinished[ids[0][1]] = at
    return [each for call in calls for each in (call, *calls_within(call.rest), *_run_by(call))]


def is_cut(call: ToolCall) -> bool:
    """Arguments that are whole JSON have been decoded."""
    return isinstance(call.arguments, str) and call.arguments.lstrip().startswith("{")


def calls_within(data: object) -> Iterator[ToolCall]:
    """The objects in JSON data that have a name and arguments, such as a sub-agent's calls."""
    pending, seen = [data], set()
    while pending:
        if isinstance(item := pending.pop(), list | tuple | Mapping) and id(item) not in seen:
            seen.add(id(item))
            pending += reversed([*item.values()] if isinstance(item, Mapping) else item)
            if isinstance(item, Mapping) and item is not data and _name_key(item):
                call = _read(item)
                # The definition of a tool has a name and parameters too.
                if call.arguments is not None and "description" not in item:
                    yield call


def _calls_of_a_message(item: object) -> list[object]:
    """A model's message stands for its calls, and anything else for itself."""
    fields = {} if isinstance(item, str | ToolCall) else _fields(item)
    if fields.get("name") == "" and isinstance(fields.get("arguments"), Mapping):
        fields = _fields(fields["arguments"])  # as it was stored
    calls = fields.get("tool_calls")
    is_a_message = fields.get("type") == "ai" or fields.get("role") == "assistant"
    if not (is_a_message and isinstance(calls, list)) or fields.get("function_call"):
        return [item]
    return [*calls, *calls_within(fields.get("content"))]


def _run_by(call: ToolCall) -> Iterator[ToolCall]:
    """A smolagents `CodeAgent` calls its tools from code."""
    if call.name == "python_interpreter":
        code = call.arguments.get("code") if isinstance(call.arguments, dict) else call.arguments
        for name, written, is_all in calls_in_code(as_text(code)):
            yield ToolCall(name, written) if is_all else ToolCall(name, rest={"keywords": written})


def _continues(call: ToolCall, earlier: ToolCall) -> bool:
    is_ending = not call.name and (call.output is not None or call.is_withheld)
    given = {as_text(each.arguments) for each in (call, earlier) if each.arguments is not None}
    return (is_ending or call.name == earlier.name) and len(given) < 2


def _read(item: object) -> ToolCall:
    if isinstance(item, ToolCall):
        return item
    if isinstance(item, str):
        parts = re.fullmatch(r"(?s)([^(]+)\((.*)\)\s*", item)  # "refund(id=5512)"
        return ToolCall(parts[1], parts[2]) if parts else ToolCall(item)
    if type(item) is tuple and len(item) == 2 and hasattr(item[0], "tool_input"):
        return replace(_read(item[0]), output=item[1])  # a step of a LangChain agent
    fields = _unwrapped(_fields(item))
    name = fields.pop(key) if (key := _name_key(fields)) else ""
    if not name and "state" in fields and str(fields.get("type")).startswith("tool-"):
        name = fields["type"].removeprefix("tool-")  # a part of an AI SDK message
    if "tool_calls" in fields:  # a message, whose name is its author's
        name = ""
    arguments, output = decoded(_take(fields, "arguments")), _take(fields, "output")
    if (arguments is not None or hasattr(item, "raw_item")) and not isinstance(item, Mapping):
        # What else such an object points to is the framework's, such as the agent with its prompt.
        fields = {key: value for key, value in fields.items() if _is_data(value)}
    return ToolCall(name, arguments, output, {k: v for k, v in fields.items() if not is_empty(v)})


def _fields(item: object) -> dict[str, Any]:
    if isinstance(item, Mapping):
        return {str(key): value for key, value in item.items() if value is not None}
    own = (
        getattr(item, at, None) or () for at in ("__dict__", "__slots__", "_fields", "model_extra")
    )
    names = dict.fromkeys(name for name in chain(*own, _PROPERTIES) if not name.startswith("_"))
    pairs = ((name, getattr(item, name, None)) for name in names)
    return {name: value for name, value in pairs if value is not None and not callable(value)}


def _unwrapped(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of the call inside a wrapper, with the wrapper's own."""
    for key in filter(fields.__contains__, _WRAPPERS):
        is_argument = key == "action" and _name_key(fields)
        inner = {} if is_argument else _fields(fields[key])
        if _name_key(inner) or (key == "raw_item" and "output" in inner):
            del fields[key]
            if not _name_key(inner):
                fields.pop("output", None)  # the same result, before it was made text
            return inner | {f"outer_{k}" if k in inner else k: v for k, v in fields.items()}
    return fields


def _is_data(value: object) -> bool:
    return isinstance(value, str | int | float | list | tuple | Mapping)


def _name_key(fields: Mapping[str, Any]) -> str | None:
    return next((key for key in _NAMES if isinstance(fields.get(key), str)), None)


def _take(fields: dict[str, Any], role: str) -> Any:
    """Removes the fields with this role. If several are filled, each stays under its key."""
    keys = [key for key, v in fields.items() if _role(key) == role and not isinstance(v, bool)]
    found = {key: fields.pop(key) for key in keys}
    filled = {key: value for key, value in found.items() if not is_empty(value)}
    return filled if len(filled) > 1 else next(iter((filled or found).values()), None)


def _role(key: str) -> str | None:
    return _role_by_ending(key[-40:])


@lru_cache(maxsize=1024)
def _role_by_ending(key: str) -> str | None:
    words = snake_case(key)
    return next((r for r, end in _ROLES.items() if re.search(rf"(?:^|_)(?:{end})$", words)), None)


def _withholds(key: str, value: object) -> bool:
    is_state = _role(key) in ("state", "type")
    return is_state and isinstance(value, str) and re.fullmatch(_WITHHELD, value) is not None


def snake_case(name: str) -> str:
    """In lower case, with "_" where a capital began a word. Other separators stay."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).casefold()


def is_empty(value: object) -> bool:
    """Not `not value`, which some objects refuse."""
    return value is None or (isinstance(value, str | list | tuple | Mapping) and not value)


def decoded(value: Any) -> Any:
    """The data in JSON text. Anything else stays as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def as_text(value: object) -> str:
    """Any value as a reader would want it: text as it is, the rest as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return to_json(value, fallback=_attributes).decode()
    except ValueError:  # a cycle, great depth, lone surrogates or bytes that are not text
        return " ".join(map(str, leaves(value)))


_SCALARS = frozenset({str, int, float, bool, type(None)})


def leaves(data: Any) -> Iterator[Any]:
    """The keys and values in JSON data. Not recursive, since the application chooses the depth."""
    pending, seen = [data], set()
    while pending:
        item = pending.pop()
        if type(item) in _SCALARS or not isinstance(item, (dict, list, tuple, Mapping)):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            parts = item if isinstance(item, (list, tuple)) else [*chain(*item.items())]
            pending += reversed(parts)


def _attributes(value: object) -> object:
    return getattr(value, "__dict__", None) or repr(value)
