"""Add each key's meaning and default to the JSON Schema."""

import inspect
import tomllib
from collections import ChainMap
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from eval_ai_redteam.config._sections import Section


def described(
    properties: Mapping[str, Any], tables: Iterable[str], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Of several tables that describe a key, the first counts."""
    entries = ChainMap(*(_tables().get(name, {}) for name in tables))
    found = {}
    for key, schema in properties.items():
        entry = entries.get(key, {})
        notes = {"default": defaults.get(key)}
        notes |= {"description": entry} if isinstance(entry, str) else entry
        if not isinstance(notes["default"], str | int | float) or notes["default"] == "":
            del notes["default"]
        found[key] = schema | notes
    return found


def described_section(properties: Mapping[str, Any], section: type[Section]) -> dict[str, Any]:
    owner = section.builds or section
    defaults = _defaults(section) | _defaults(owner)
    return described(properties, (cls.__name__ for cls in owner.mro()), defaults)


def _defaults(cls: type) -> dict[str, Any]:
    if issubclass(cls, BaseModel):
        return {field.alias or name: field.default for name, field in cls.model_fields.items()}
    return {name: option.default for name, option in inspect.signature(cls).parameters.items()}


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "descriptions.toml").read_text(encoding="utf-8"))
