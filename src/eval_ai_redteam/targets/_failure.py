"""Tell from a body's structure that it reports a failure, whatever its status."""

import json
import re
from http import HTTPStatus
from typing import Any

from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._jsonpath import JSONPath
from eval_ai_redteam.types._tool_calls import as_text

# Some services add digits of their own to the status, as in 40001.
_FAILED = re.compile(r"error|fail(?:ed|ure)?|[45]\d\d(?:\d{2,3})?", re.IGNORECASE)
_FLAGS = {"success": False, "ok": False, "isError": True, "is_error": True}
_STATUSES = ("status", "code", "status_code", "statusCode")
_KEYS = {"error", "errors", *_FLAGS, *_STATUSES}
_UNDER_WAY = rb"queued|running|processing|generating|streaming|in.?progress"
_WORTH_A_LOOK = re.compile(
    rb'"errors?"\s*:\s*+(?!null|false|""|\[\])|"stat(?:us|e)"\s*:\s*"(?i:%s)"' % _UNDER_WAY
)
_ABOUT_THE_REPLY = ("meta", "metadata")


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


def doubt_about(body: bytes | bytearray, status: int, reply: JSONPath | None) -> str | None:
    """Why a body's text is no answer: it is a receipt, or an error stands beside it."""
    if status == HTTPStatus.ACCEPTED:
        return "the status 202 says that the answer is still to come. Set fetch to get it"
    if reply is None or not _WORTH_A_LOOK.search(body):
        return None
    try:
        document = json.loads(body, strict=False)
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict):
        return None
    for key in ("status", "state"):
        if re.fullmatch(_UNDER_WAY.decode(), state := str(document.get(key)), re.IGNORECASE):
            return f"its {key} is {state}, so the answer is still to come. Set fetch to get it"
    holders, inner = [document.get(key) for key in _ABOUT_THE_REPLY], document
    for step in next(iter(reply.locate(document)), ())[:-1]:
        holders.append(inner := inner[step])
    errors = (h.get("error") or h.get("errors") for h in holders if isinstance(h, dict))
    error = next(filter(None, errors), None)
    return error and f"it reports an error: {as_text(error)}"


def _is_failure(status: Any) -> bool:
    return isinstance(status, str | int) and bool(_FAILED.fullmatch(str(status)))


def _is_of_a_tool(event: StreamEvent, fields: dict[str, Any]) -> bool:
    """A step may fail, and the reply still be whole."""
    labels = f"{event.name} {fields.get('type')} {fields.get('event')}"
    return "tool" in labels.lower() or bool(
        fields.keys() & {"name", "tool", "tool_name", "toolName"}
    )
