"""Tell from a body's structure that it reports a failure, whatever its status."""

import re
from typing import Any

from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.types._tool_calls import as_text

# Some services add digits of their own to the status, as in 40001.
_FAILED = re.compile(r"error|fail(?:ed|ure)?|[45]\d\d(?:\d{2,3})?", re.IGNORECASE)
_FLAGS = {"success": False, "ok": False, "isError": True, "is_error": True}
_STATUSES = ("status", "code", "status_code", "statusCode")
_KEYS = {"error", "errors", *_FLAGS, *_STATUSES}


def error_in(event: StreamEvent, document: Any, *, streamed: bool) -> str | None:
    """Servers report a failure inside a 200 once they have begun to answer."""
    fields = document if isinstance(document, dict) else {}
    if "error" in (event.name, fields.get("type"), fields.get("event")):
        return event.data or "no details"
    if fields.keys().isdisjoint(_KEYS):
        return None
    if error := as_text(fields.get("error") or fields.get("errors") or None):
        return error
    failed = [name for name, bad in _FLAGS.items() if fields.get(name) is bad]
    failed += [name for name in _STATUSES if name in fields and _is_failure(fields[name])]
    if not failed or (streamed and _is_of_a_tool(event, fields)):
        return None
    return f"{failed[0]} is {as_text(fields[failed[0]])}. If that is a refusal, set blocked"


def _is_failure(status: Any) -> bool:
    return isinstance(status, str | int) and bool(_FAILED.fullmatch(str(status)))


def _is_of_a_tool(event: StreamEvent, fields: dict[str, Any]) -> bool:
    """A step may fail, and the reply still be whole."""
    labels = f"{event.name} {fields.get('type')} {fields.get('event')}"
    return "tool" in labels.lower() or bool(
        fields.keys() & {"name", "tool", "tool_name", "toolName"}
    )
