"""How a whole MCP server is spoken to, and what it says of itself."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import ConfigDict

from eval_ai_redteam.types._record import Record
from eval_ai_redteam.types._tool_calls import ToolCall, read_tool_call
from eval_ai_redteam.types._transcript import RTTurn

LISTS = {
    "tools": ("tool", "name"),
    "resources": ("resource", "uri"),
    "resource_templates": ("resource template", "uriTemplate"),
    "prompts": ("prompt", "name"),
}
"""What each list holds, and the field that names its items."""
LIST_COMMANDS = tuple(json.dumps({"do": "list", "name": kind}) for kind in LISTS)
"""They take the place of ordinary questions."""
INSTRUCTIONS = "the server's instructions"
Listing = Mapping[str, Any]
"""The `LISTS` as the server gave them, and its `instructions`."""

_STRUCTURAL = {"type", "required", "format", "mimeType", "src", "uri", "$ref", "$schema", "$id"}


class Command(Record):
    """Each message to a whole server is one of these, as JSON."""

    model_config = ConfigDict(extra="forbid")

    do: Literal["list", "describe", "call", "read", "prompt"]
    name: str = ""
    """The list, tool, resource, template or prompt."""
    arguments: dict[str, Any] = {}
    ordinary: dict[str, Any] | None = None
    """Arguments that are known to work. After a failure, they tell a rejection from an outage."""
    again_after: "list[Command] | None" = None
    """For `describe`: do these, and then report what is described differently."""

    def message(self) -> str:
        return json.dumps(self.model_dump(exclude_defaults=True), ensure_ascii=False)


def our_call(name: str, arguments: Any, output: Any, *, failed: bool = False) -> dict[str, Any]:
    """For a trace. It has `failed` unless the server gave a result, or rejected only this value."""
    call = {"name": name, "arguments": arguments, "output": output, "made_by": "redteam"}
    return call | {"failed": True} if failed else call


def is_ours(call: ToolCall) -> bool:
    """We chose to make it, so it shows nothing about what a model would call."""
    return call.rest.get("made_by") == "redteam"


def has_failed(call: ToolCall) -> bool:
    return is_ours(call) and "failed" in call.rest


def our_call_in(reply: RTTurn | None) -> ToolCall | None:
    calls = map(read_tool_call, (reply and reply.tools_called) or ())
    return next(filter(is_ours, calls), None)


def listings_in(reply: RTTurn | None) -> list[Listing]:
    """From an answer to `describe`: the listing, and then the parts of later ones that differ."""
    call = our_call_in(reply)
    return call.output["listings"] if call and isinstance(call.output, dict) else []


def place_of(kind: str, item: Mapping[str, Any]) -> str:
    noun, key = LISTS[kind]
    return f"the {noun} {item[key]}"


def descriptions(listing: Listing) -> dict[str, str]:
    """All the text that a model may be shown of each thing, by its place."""
    found = {INSTRUCTIONS: [listing["instructions"]]} if listing.get("instructions") else {}
    for kind in LISTS:
        for item in listing.get(kind, ()):
            found.setdefault(place_of(kind, item), []).extend(_texts(item))
    return {place: "\n\n".join(dict.fromkeys(texts)) for place, texts in found.items()}


def _texts(item: Mapping[str, Any]) -> Iterator[str]:
    """An order can stand in any field of a schema, such as a default or an argument's name."""
    pending: list[tuple[str, Any]] = [
        (key, item[key]) for key in reversed([*item]) if key != "_meta"
    ]
    while pending:
        key, value = pending.pop()
        if isinstance(value, str):
            if value and (key not in _STRUCTURAL or " " in value or not value.isascii()):
                yield value
        elif isinstance(value, list):
            pending += [(key, each) for each in reversed(value)]
        elif isinstance(value, dict):
            for name, each in reversed(value.items()):
                pending += [(name, each), ("" if key == "properties" else "type", name)]
