"""A case as masked JSON that can be read back, whatever the application put in it."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from pydantic_core import from_json, to_json

from eval_ai_redteam.policy import Masker
from eval_ai_redteam.types import Record, RTTestCase, RuleInfo, Usage
from eval_ai_redteam.types._case import DERIVED
from eval_ai_redteam.types._tool_calls import as_text

_SURELY_READABLE = 150
"""So few brackets can't nest past the 200 levels that the reader takes."""
_LEVELS_KEPT = 5
_ALWAYS_SAFE = (type(None), int, float, Enum, Usage, RuleInfo)


def case_json(case: RTTestCase, masker: Masker) -> bytes:
    """The derived fields are left out, unless the case was built or edited through them."""
    derived: set[str] | None = DERIVED
    if case.is_edited:
        derived = None
        if len(case.exchanges) < 2:  # with more, evidence may point at any of them
            case = case.model_copy(update={"exchanges": case.record(), "turns_end": None})
    try:
        data = to_json(masker.mask_case(case, leave_out=derived), inf_nan_mode="null")
        if data.count(b"[") + data.count(b"{") > _SURELY_READABLE:
            from_json(b"[[%b]]" % data)  # as deep as it lies in assessment.json
    except (ValueError, RecursionError):
        return to_json(masker.mask_case(json_safe(case), leave_out=derived), inf_nan_mode="null")
    return data


def json_safe(value: Any, levels: int = _LEVELS_KEPT) -> Any:
    """A copy with no half surrogate pair, in which all that lies deeper than `levels` is text."""
    if (type(value) is str and value.isascii()) or isinstance(value, _ALWAYS_SAFE):
        return value
    if isinstance(value, Record):
        return value.model_copy(update={name: json_safe(field) for name, field in value})
    if levels and isinstance(value, (dict, Mapping)):
        return {_text(key): json_safe(item, levels - 1) for key, item in value.items()}
    if levels and isinstance(value, (list, tuple)):
        return [json_safe(item, levels - 1) for item in value]
    return _text(value)


def _text(value: Any) -> str:
    return as_text(value).encode(errors="replace").decode()
