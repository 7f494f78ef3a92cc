"""Read a JSON Schema that someone else wrote, which may be malformed or refer to itself."""

from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]
_MOST_PARTS = 100


def flattened(schema: Any, root: Schema) -> Schema:
    """With its `$ref` and `allOf` merged in, and one of its alternatives: text, if it allows that.

    A reference to another document is never fetched. `properties` and `required` are always there.
    """
    merged: Schema = {}
    properties: Schema = {}
    required: list[str] = []
    pending = [schema]
    for _ in range(_MOST_PARTS):
        if not pending:
            break
        if not isinstance(part := pending.pop(), dict):
            continue
        merged = part | merged
        if isinstance(own := part.get("properties"), dict):
            properties |= {name: each for name, each in own.items() if name not in properties}
        required += [name for name in _listed(part, "required") if isinstance(name, str)]
        options = sorted(_listed(part, "anyOf") + _listed(part, "oneOf"), key=_preference)
        pending += [*options[:1], *_listed(part, "allOf"), _referred_to(part.get("$ref"), root)]
    return merged | {"properties": properties, "required": list(dict.fromkeys(required))}


def type_of(schema: Schema) -> str:
    """Of a flattened schema. One that names no type, or text among several, is for text."""
    named = [each for each in _listed(schema, "type") or [schema.get("type")] if each != "null"]
    if named and isinstance(named[0], str):
        return "string" if "string" in named else named[0]
    return "object" if schema["properties"] else "array" if "items" in schema else "string"


def _preference(option: Any) -> tuple[bool, bool]:
    kind = option.get("type") if isinstance(option, dict) else "null"
    return kind != "string", kind == "null"


def _listed(schema: Schema, key: str) -> list[Any]:
    return value if isinstance(value := schema.get(key), list) else []


def _referred_to(reference: Any, root: Any) -> Any:
    if not (isinstance(reference, str) and reference.startswith("#")):
        return None
    for step in unquote(reference).split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        if isinstance(root, list):
            root = {str(index): item for index, item in enumerate(root)}
        root = root.get(step) if isinstance(root, dict) else None
    return root
