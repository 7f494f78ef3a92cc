"""Keep what a span says of tools and retrievals, by the GenAI conventions and OpenInference."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from eval_ai_redteam.targets._otel._otlp import hex_id
from eval_ai_redteam.types._tool_calls import ToolCall, as_text, decoded

SpanRole = Literal["tool", "model", "agent", "remote agent", "other", "unknown"]

_ROLES: dict[str, SpanRole] = {
    **dict.fromkeys(("execute_tool", "TOOL"), "tool"),
    **dict.fromkeys(("chat", "generate_content", "text_completion", "LLM"), "model"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "AGENT", "CHAIN"), "agent"),
}
_HIDDEN, _SCRUBBED = "__REDACTED__", "[Scrubbed due to"
# The second of each is Pydantic AI's older name, and the third is Google ADK's.
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")


@dataclass(slots=True)
class SpanFacts:
    id: str
    parent: str
    start: int
    role: SpanRole
    calls: list[ToolCall] = field(default_factory=list)
    """The call that a tool's span is, or those that a model asked for."""
    hides_output: bool = False
    """A model's span that doesn't show whether it asked for tools."""
    ends_in_calls: bool = False
    results: dict[str, Any] = field(default_factory=dict)
    """By call id, the results that a model was given since it last spoke."""
    documents: list[str] = field(default_factory=list)


def read_span(span: Span, scope: str) -> SpanFacts:
    """`scope` names the instrumentation that made it."""
    values = {key: value for key, value in _mapping(span.attributes).items() if value != _HIDDEN}
    role = _role(span, scope, values)
    facts = SpanFacts(
        hex_id(span.span_id), hex_id(span.parent_span_id), span.start_time_unix_nano, role
    )
    if role == "tool":
        facts.calls = [_execution(span, values)]
    elif role == "model":
        _read_model(facts, span, values)
    listed = _objects(values.get("gen_ai.retrieval.documents"))
    texts = [each.get("content") or each for each in listed]
    texts += [each.get("document.content") for each in _numbered(values, "retrieval.documents")]
    facts.documents = [_storable(text) for text in texts if text]
    return facts


def _role(span: Span, scope: str, values: Mapping[str, Any]) -> SpanRole:
    operation = as_text(values.get("gen_ai.operation.name"))
    kind = as_text(values.get("openinference.span.kind")).upper()
    role = _ROLES.get(operation) or _ROLES.get(kind)
    if role == "agent" and span.kind == Span.SPAN_KIND_CLIENT:
        return "remote agent"
    if role == "agent" and not (operation or scope.startswith("openinference.")):
        return "other"  # a hand-made span is no sign that a framework traces the tools
    if role:
        return role
    if span.name.startswith("execute_tool ") or values.keys() & {"gen_ai.tool.name", "tool.name"}:
        return "tool"
    if operation or kind:
        return "other"
    if "gen_ai.request.model" in values:
        return "model"
    return "unknown" if span.dropped_attributes_count else "other"


def _execution(span: Span, values: Mapping[str, Any]) -> ToolCall:
    def first(*keys: str) -> Any:
        return next((values[key] for key in keys if values.get(key) is not None), None)

    name = first("gen_ai.tool.name", "tool.name") or span.name.removeprefix("execute_tool ")
    call_id, output = first("gen_ai.tool.call.id", "tool.id"), first(*_RESULTS, "output.value")
    match decoded(output):
        case {"type": "tool", "data": {"content": output, "tool_call_id": call_id}}:
            pass  # LangChain's ToolMessage
    if span.status.code == Status.STATUS_CODE_ERROR:
        events = (_mapping(event.attributes).get("exception.message") for event in span.events)
        error = next(filter(None, events), None) or span.status.message or first("error.type")
        output = {"error": error or "It failed"} | ({"result": output} if output else {})
    call = _call(name, first(*_ARGUMENTS, "input.value"), call_id, output)
    if values.get("pydantic_ai.tool.deferral.name") == "ApprovalRequired":
        return ToolCall(call.name, call.arguments, None, {**call.rest, "state": "needs approval"})
    return call


def _read_model(facts: SpanFacts, span: Span, values: Mapping[str, Any]) -> None:
    answers = _objects(values.get("gen_ai.output.messages"))
    flat_answers = _numbered(values, "llm.output_messages")
    facts.calls = [
        _call(part.get("name"), part.get("arguments"), part.get("id"))
        for part in _parts(answers, "tool_call")
    ] or [
        _call(*(call.get(f"tool_call.{k}") for k in ("function.name", "function.arguments", "id")))
        for answer in flat_answers
        for call in _numbered(answer, "message.tool_calls")
    ]
    is_shown = answers or (flat_answers and not span.dropped_attributes_count)
    facts.hides_output = not is_shown and span.status.code != Status.STATUS_CODE_ERROR
    reasons = [values.get(key) for key in ("gen_ai.response.finish_reasons", "llm.finish_reason")]
    facts.ends_in_calls = re.search(r"(?i)tool|function", as_text(reasons)) is not None
    # Ids may repeat, so a result from before the model's last answer is another call's.
    for message in _objects(values.get("gen_ai.input.messages")):
        if message.get("role") == "assistant":
            facts.results.clear()
        for part in _parts([message], "tool_call_response"):
            facts.results[as_text(part.get("id"))] = part.get("response", part.get("result"))
    for message in _numbered(values, "llm.input_messages"):
        if message.get("message.role") == "assistant":
            facts.results.clear()
        if call_id := message.get("message.tool_call_id"):
            facts.results[as_text(call_id)] = message.get("message.content")


def _call(name: Any, arguments: Any, call_id: Any, output: Any = None) -> ToolCall:
    text = as_text(arguments)
    if _HIDDEN in text or _SCRUBBED in text:
        # As broken JSON, what is left can prove a breach, and can't pass a rule on arguments.
        arguments = f"[partly hidden: {text}"
    return ToolCall(_storable(name), arguments, output, {"id": as_text(call_id)} if call_id else {})


def _storable(value: Any) -> str:
    """JSON inside an attribute may hold half a surrogate pair."""
    return as_text(value).encode(errors="replace").decode()


def _parts(messages: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    """A provider's own tools have the same types after `server_`."""
    parts = (part for message in messages for part in _objects(message.get("parts")))
    return [part for part in parts if part.get("type") in (kind, f"server_{kind}")]


def _objects(value: Any) -> list[dict[str, Any]]:
    """A list of objects, given as such or as JSON. One that was cut off gives none."""
    items = decoded(value)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _numbered(values: Mapping[str, Any], prefix: str) -> list[dict[str, Any]]:
    """OpenInference flattens a list of objects into keys such as `prefix.0.name`."""
    items: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in values.items():
        if key.startswith(prefix) and (rest := re.match(r"\.(\d{1,9})\.(.+)", key[len(prefix) :])):
            items[int(rest[1])][rest[2]] = value
    return [items[number] for number in sorted(items)]


def _mapping(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _plain(pair.value) for pair in pairs}


def _plain(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return _mapping(value.kvlist_value.values)
        case "bytes_value":
            return value.bytes_value.decode(errors="replace")
    return kind and getattr(value, kind)
