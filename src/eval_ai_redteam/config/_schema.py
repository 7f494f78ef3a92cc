"""The JSON Schema of `redteam.yaml`, for editors."""

import json
from contextlib import suppress
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from eval_ai_redteam import targets
from eval_ai_redteam.config import _models as models
from eval_ai_redteam.config._classes import CATALOGS, options_of, required
from eval_ai_redteam.config._descriptions import described, described_section
from eval_ai_redteam.config._layout import AttacksFileKeys, FileKeys
from eval_ai_redteam.config._sections import Section
from eval_ai_redteam.config._targets import KINDS, MORE_KEYS, ModelTargetKeys, ProxyKeys, TargetKeys
from eval_ai_redteam.errors import MissingExtra
from eval_ai_redteam.types import Adaptive, Budget, Cap, Confirm, Discover

Schema = dict[str, Any]

_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_OWN = {"type": "string", "pattern": ":|^[a-z]"}
"""An import path, or what may be the name of an entry point."""


class _AsWritten(GenerateJsonSchema):
    """Text may look like a number, a variable may be any scalar, and one entry may be a list."""

    def generate_inner(self, schema: Any) -> Schema:
        found, kind = super().generate_inner(schema), schema.get("type")
        # Defaults are placeholders, descriptions are docstrings, and bounds have other names.
        for key in ("default", "description", "gt", "ge", "le"):
            found.pop(key, None)
        if kind == "model":
            found["additionalProperties"] = False
            found["properties"] = described_section(found["properties"], schema["cls"])
        if kind in ("int", "float", "bool", "literal"):
            return {"anyOf": [found, _VARIABLE]}
        if kind == "list":
            return {"anyOf": [found, found["items"]]}
        return {"ref": "text"} if kind == "str" else found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> Schema:
    """It has each name's usual spelling, though the loader takes any letter case."""
    markers = {"markers": {"anyOf": [{"type": "array", "items": {"ref": "text"}}, {"ref": "text"}]}}
    definitions: Schema = {
        "text": {"type": ["string", "number"]},
        "class": {"type": ["string", "object"], "maxProperties": 1},
        "user": {"title": "user", "type": "object", "properties": described(markers, ["user"], {})},
    }

    def keys(section: type[Section]) -> Schema:
        found = section.model_json_schema(schema_generator=_AsWritten)
        definitions.update(found.pop("$defs", {}))
        return found

    def options(cls: Any, base: type[Section] = Section, **more: Any) -> Schema:
        found = keys(options_of(cls, base, **more))
        return found | {"required": list(dict.fromkeys(found.get("required", []) + required(cls)))}

    definitions |= {
        cls.__name__: options(cls) for cls in (Budget, Cap, Adaptive, Confirm, Discover)
    }
    for role in (models.ModelKeys, models.AttackerKeys, models.JudgeKeys, ModelTargetKeys):
        provider = {"provider": {"not": {"enum": list(models.PROVIDERS.on_use)}}}
        by_provider = {"required": ["provider"], "properties": provider}
        by_model = {"required": ["model"], "properties": {"model": {"pattern": r"\.py:"}}}
        forms = [keys(models.built_in_keys(role)), {"ref": "class"}, by_provider, by_model]
        definitions[role.__name__] = {"anyOf": forms}
    for catalog in CATALOGS.values():
        known = {name: options(cls) for name, cls in catalog.built_in.items()}
        names = [name for name, schema in known.items() if not schema["required"]]
        entry: Schema = {"type": "object", "maxProperties": 1, "properties": known}
        entry["propertyNames"] = {"anyOf": [{"enum": list(known)}, _OWN]}
        definitions[catalog.kind] = {"anyOf": [{"enum": names}, _OWN, entry]}
    kinds = keys(TargetKeys)["properties"]
    kinds |= {"python": {"ref": "class"}, "model": {"ref": "ModelTargetKeys"}}
    for kind in (kind for kind in KINDS.on_use if kind not in kinds):
        with suppress(MissingExtra):
            kinds[kind] = options(KINDS.find(kind), **MORE_KEYS.get(kind, {}))
    with suppress(MissingExtra):
        kinds["mcp_proxy"] = options(targets.MCPProxy, ProxyKeys)
    with suppress(MissingExtra):
        kinds["traces"] = options(targets.TraceReceiver)
    definitions["AttacksFileKeys"] = {"anyOf": [{"ref": "text"}, keys(AttacksFileKeys)]}
    kinds = described(kinds, ["TargetKeys"], {})
    definitions["target"] = {
        "title": "TargetKeys",
        "type": ["object", "string"],
        "properties": kinds,
    }
    head = {"$schema": GenerateJsonSchema.schema_dialect, **keys(FileKeys), "title": "redteam.yaml"}
    # pydantic follows each $ref as it goes, so those to the definitions above have another name.
    text = json.dumps(head | {"$defs": definitions}).replace('"ref": "', '"$ref": "#/$defs/')
    return dict(json.loads(text))
