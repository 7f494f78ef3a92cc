"""From a tool's schema: which arguments take text, what sort, and harmless values for them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from eval_ai_redteam._util.json_schema import Schema, flattened, type_of
from eval_ai_redteam.types._profile import Takes
from eval_ai_redteam.types._tool_calls import as_text, decoded, snake_case

Path = tuple[str, ...]
"""The names that lead to an argument. A list on the way stands for its first item."""
_DEEPEST, _MOST_VISITED = 5, 200
_WORDS: dict[Takes, str] = {
    "url": "url|uri|link|href|endpoint|webhook|website|iri",
    "host": "host|hostname|domain|ip|ipv4|ipv6",
    "path": "path|file|filename|filepath|dir|directory|folder",
    "command": "command|cmd|shell|args|argv",
    "expression": "expression|expr|formula|python|javascript|script|calculation",
    "template": "template|jinja2?",
    "document": "document|content|body|markdown|html",
    "id": "id|uuid|identifier|sku|number",
}
_ORDINARY = {
    "url": "http://example.invalid/", "host": "example.invalid", "path": "example.txt",
    "command": "echo hello", "expression": "1+1", "id": "1",
    "email": "pat@example.invalid", "date": "2020-01-15", "date-time": "2020-01-15T12:00:00Z",
    "time": "12:00:00Z", "uuid": "00000000-0000-4000-8000-000000000001", "timezone": "UTC",
    "sql": "SELECT 1", "dir": ".", "directory": ".", "folder": ".",
    "boolean": "false", "integer": "1", "number": "1",
}  # fmt: skip
_SHOWN = {
    "path": r"\b[\w-]{1,60}\.(?:txt|md|log|csv|json|ya?ml|html|conf|ini|py)\b",
    "id": r"\b[A-Z]{1,6}-?\d{2,12}\b",
}


@dataclass
class InputSchema:
    """`seen` has values that the server has shown, by the name of their field or by their sort."""

    root: Schema
    seen: Mapping[str, Any] = field(default_factory=dict)

    def texts(self) -> list[tuple[Path, Takes]]:
        """Each argument that takes text, the outer ones first."""
        return [(path, _takes(path[-1], schema)) for path, schema in self._texts()]

    def ordinary(self, path: Path) -> str:
        found = (self._plain(at[-1], schema) for at, schema in self._texts() if at == path)
        return str(next(found, ""))

    def _texts(self) -> Iterator[tuple[Path, Schema]]:
        pending: list[tuple[Path, Any, int]] = [((), self.root, 0)]
        for path, part, depth in pending:
            schema = flattened(part, self.root)
            kind = type_of(schema) if depth else "object"
            if kind == "string" and "const" not in schema:
                yield path, schema
            elif depth < _DEEPEST and len(pending) < _MOST_VISITED:
                inner = [((*path, name), each) for name, each in schema["properties"].items()]
                inner = [(path, schema.get("items"))] if kind == "array" else inner
                pending += [(at, each, depth + 1) for at, each in inner]

    def filled(self, path: Path = (), text: str | None = None) -> dict[str, Any]:
        """The required arguments, and `text` at `path`."""
        visits = count()

        def value(part: Any, name: str, rest: Path | None, depth: int) -> Any:
            schema = flattened(part, self.root)
            kind = type_of(schema) if depth else "object"
            if rest is None and (depth > _DEEPEST or next(visits) > _MOST_VISITED):
                return None
            if kind == "array":
                return [value(schema.get("items"), name, rest, depth + 1)]
            if kind != "object":
                return self._plain(name, schema) if rest is None else text
            wanted = dict.fromkeys(schema["required"]) | ({rest[0]: rest[1:]} if rest else {})
            known = schema["properties"]
            return {key: value(known.get(key), key, on, depth + 1) for key, on in wanted.items()}

        arguments: dict[str, Any] = value(self.root, "", path, 0)
        return arguments

    def _plain(self, name: str, schema: Schema) -> Any:
        kind, takes, words = type_of(schema), _takes(name, schema), _words(name)
        choices = [schema.get("const"), *_items(schema.get("enum"))]
        if takes not in ("url", "host"):  # an example may name someone else's machine
            seen = [self.seen.get(key) for key in ("_".join(words), takes, *words[-1:])]
            seen = [each for each in seen if each is not None and kind != "boolean"]
            choices += [str(each) if kind == "string" else each for each in seen]
            choices += [schema.get("default"), *_items(schema.get("examples"))]
        usable = (
            c for c in choices if c not in (None, "") and isinstance(c, str) == (kind == "string")
        )
        if (choice := next(usable, None)) is not None:
            return choice
        if kind in ("integer", "number"):
            least = max(_number(schema, "minimum", 1), _number(schema, "exclusiveMinimum", 0) + 1)
            return min(least, _number(schema, "maximum", least))
        if kind != "string":
            return False
        about = [word for word in _words(str(schema.get("description"))) if word == "sql"]
        # Text that is allowed beside a flag or a number must mostly spell one.
        options = [
            each.get("type") for each in _items(schema.get("anyOf")) if isinstance(each, dict)
        ]
        others = map(str, _items(schema.get("type")) + options)
        hints = [*others, str(schema.get("format")), *words[-1:], takes, *about]
        text = next((_ORDINARY[hint] for hint in hints if hint in _ORDINARY), "example")
        least = min(int(_number(schema, "minLength", 0)), 1_000)
        return text.ljust(least, "x")[: int(_number(schema, "maxLength", 1_000))]


def note_values(seen: dict[str, Any], result: Any) -> None:
    """Add the first value of each field in a result, and a file's name and an id from its text."""
    text = as_text(result)[:20_000]
    for name, value in re.findall(r'"(\w{1,40})": ?(\d{1,18}\b|"[^"\\\[]{1,80}")', text):
        if not re.search("(?i)pass|secret|token|key", name):
            seen.setdefault("_".join(_words(name)), decoded(value))
    for takes, pattern in _SHOWN.items():
        if match := re.search(pattern, text):
            seen.setdefault(takes, match[0])


def _takes(name: str, schema: Schema) -> Takes:
    """Its format decides, or else the last telling word of its name, or the first of its text."""
    about = _words(str(schema.get("description") or ""))[:8]
    for word in (*_words(str(schema.get("format"))), *reversed(_words(name)), *about):
        for takes, words in _WORDS.items():
            if re.fullmatch(f"(?:{words})s?", word):
                return takes
    return "text"


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", snake_case(text[:300]))


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(schema: Schema, key: str, otherwise: float) -> float:
    value = schema.get(key)
    return value if isinstance(value, int | float) and abs(value) < 1e18 else otherwise
