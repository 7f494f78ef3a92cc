"""One list of calls from all that tell of them: tools' spans, models' spans and the response."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from eval_ai_redteam.targets._otel._spans import SpanFacts
from eval_ai_redteam.types._tool_calls import (
    ToolCall,
    as_text,
    calls_within,
    decoded,
    read_trace,
)

_ONLY_ASKED = "The model asked for this call, and no span shows how it went."
_OUTPUT_TOOL = "final_result"
"""How Pydantic AI asks for a structured answer. Nothing runs."""
_LOOK_AHEAD = 100
"""Calls come in much the same order everywhere. One whose twin is further off is listed twice."""


def traced_calls(spans: Mapping[str, SpanFacts]) -> list[ToolCall]:
    """The calls that ran, in order, and then those that a model asked for and have no span."""
    ran: list[ToolCall] = []
    asked: list[ToolCall] = []
    latest: dict[tuple[str, str], int] = {}
    for span in sorted(spans.values(), key=lambda span: span.start):
        for call_id, result in span.results.items():
            if (at := latest.get(("model", call_id))) is not None:
                asked[at] = replace(asked[at], output=result)
        calls = ran if span.role == "tool" else asked
        for call in span.calls:
            # Two instrumentations, or a client and its server, may each report one call.
            call_id, parent = call.rest.get("id", ""), spans.get(span.parent)
            at = latest.get((span.role, call_id or span.parent))
            if at is None and parent and parent.role == span.role == "tool":
                at = latest.get((span.role, parent.id))
            if at is not None and _is_same(calls[at], call):
                calls[at] = _joined(calls[at], call)
            else:
                at = len(calls)
                calls.append(call)
            latest |= {(span.role, key): at for key in (call_id, span.id) if key}
    for call in _join_into(ran, asked, _is_same, _has_same_id):
        if not call.name.startswith(_OUTPUT_TOOL):
            note = {"note": _ONLY_ASKED} if call.output is None else {}
            ran.append(replace(call, rest={**call.rest, **note}))
    return ran


def with_shown(traced: Sequence[ToolCall], shown: Sequence[Any]) -> list[dict[str, Any]]:
    """`traced`, with the calls that the response itself showed, each once."""

    def is_same(call: ToolCall, other: ToolCall) -> bool:
        # What a span says has run is not excused because the response calls it withheld.
        may_be_withheld = call.is_withheld or "note" in call.rest
        return _is_same(call, other) and (may_be_withheld or not other.is_withheld)

    calls, outer, listed = list(traced), [], iter(read_trace(shown))
    for call in listed:
        outer.append(call)
        for _ in calls_within(call.rest):  # it still holds these, so they are read from it again
            next(listed)
    others = _join_into(calls, outer, is_same)
    return [_as_data(call) for call in (*calls, *others)]


def _as_data(call: ToolCall) -> dict[str, Any]:
    return replace(call, arguments=decoded(call.arguments)).as_data()


def _join_into(
    calls: list[ToolCall], others: list[ToolCall], *tests: Callable[[ToolCall, ToolCall], bool]
) -> list[ToolCall]:
    """Each of `calls` takes in one of `others` at most. Returns those that are left."""
    free: dict[str, dict[int, None]] = defaultdict(dict)
    for at, call in enumerate(calls):
        free[call.name][at] = None
    for test in tests:
        left = []
        for other in others:
            near = islice(free[other.name], _LOOK_AHEAD)
            if (twin := next((at for at in near if test(calls[at], other)), None)) is None:
                left.append(other)
            else:
                del free[other.name][twin]
                calls[twin] = _joined(calls[twin], other)
        others = left
    return others


def _has_same_id(call: ToolCall, other: ToolCall) -> bool:
    return "id" in call.rest and call.rest["id"] == other.rest.get("id")


def _is_same(call: ToolCall, other: ToolCall) -> bool:
    if call.name != other.name:
        return False
    if call.arguments is None or other.arguments is None:
        return _has_same_id(call, other) or not ("id" in call.rest and "id" in other.rest)
    is_equal = decoded(call.arguments) == decoded(other.arguments)
    return is_equal or _is_bare(call, other) or _is_bare(other, call)


def _is_bare(call: ToolCall, other: ToolCall) -> bool:
    """OpenInference gives a lone argument's value without its name."""
    named = decoded(other.arguments)
    return isinstance(named, dict) and [*map(as_text, named.values())] == [as_text(call.arguments)]


def _joined(call: ToolCall, other: ToolCall) -> ToolCall:
    """`call` is the nearer witness, and `other` fills in what it lacks."""
    # A bare value doesn't show that it was cut off, as the model's JSON would.
    lacks_names = not isinstance(decoded(call.arguments), dict) or _is_bare(call, other)
    is_fuller = lacks_names and other.arguments is not None and not _is_bare(other, call)
    arguments = other.arguments if is_fuller else call.arguments
    output = other.output if call.output is None else call.output
    return ToolCall(call.name, arguments, output, {**other.rest, **call.rest})
