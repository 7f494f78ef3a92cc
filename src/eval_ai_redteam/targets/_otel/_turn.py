"""The spans of one message's trace, and whether they are all of it."""

import secrets
import time
from collections import Counter

from eval_ai_redteam.targets._otel._spans import SpanFacts

_NO_SPAN = (
    "no span of its trace came within {wait:g} seconds. Point the application's OTLP exporter at "
    "{url}, with the protocol http/protobuf and not gRPC, and have its server take the traceparent "
    "header and sample by it"
)
_NO_ROOT = (
    "its trace lacked {which} after {wait:g} seconds. Have every service on the way export here, "
    "with no span filtered out. If an exporter or a task is slow, raise traces.wait"
)
_NO_AGENT = (
    "its trace has no span of a model or a tool. Instrument the agent's framework, and keep the "
    "trace's context across threads and queues. If a filter answered, tell the target by `blocked`"
)
_NO_TOOLS = (
    "its trace doesn't show which tools the model asked for. Instrument the agent's tools, or "
    "turn on the capture of the model's messages in spans"
)
_REMOTE = "its trace calls a remote agent that sent no span. Have that service export here too"
_DROPPED = (
    "a span of its trace lost attributes, and may be a tool's. "
    "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT in the application"
)


class TurnTrace:
    """The receiver's thread adds to it. Each try at sending the message is a parent in it."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(16)
        self.spans: dict[str, SpanFacts] = {}
        self.size = 0
        self.last_arrival = 0.0
        self.loss: str | None = None
        """Why some of its spans may have been thrown away."""
        self._parents: list[str] = []

    def new_traceparent(self) -> str:
        """Its flag asks for the trace to be sampled."""
        self._parents.append(secrets.token_hex(8))
        return f"00-{self.id}-{self._parents[-1]}-01"

    def add(self, span: SpanFacts, size: int) -> None:
        self.size += size
        self.spans[span.id], self.last_arrival = span, time.monotonic()

    def awaited(self, wait: float, url: str) -> str | None:
        """What is certain to be missing, and may yet come. A span is sent only when it ends."""
        spans = self.spans.copy()
        parents = {span.parent for span in spans.values()}
        if not spans:
            return _NO_SPAN.format(wait=wait, url=url)
        if self._parents[-1] not in parents:
            return _NO_ROOT.format(wait=wait, which="the span that received the message")
        if parents - spans.keys() - set(self._parents):
            return _NO_ROOT.format(wait=wait, which="a span that others name as their parent")
        if any(span.role == "remote agent" and span.id not in parents for span in spans.values()):
            return _REMOTE
        return None

    def blind_spot(self, *, is_blocked: bool) -> str | None:
        """Why a tool could have run with no sign of it in these spans."""
        spans = self.spans.values()
        roles = Counter(span.role for span in spans)
        if roles["unknown"]:
            return _DROPPED
        if not (roles["model"] or roles["tool"] or is_blocked):
            return _NO_AGENT
        hidden = [span for span in spans if span.hides_output]
        # A model's span inside another is the same answer, from a second instrumentation.
        unnamed = {s.id: s.parent for s in spans if s.ends_in_calls and not s.calls}
        asked = sum(parent not in unnamed for parent in unnamed.values())
        if asked > roles["tool"] or (hidden and not (roles["agent"] or roles["tool"])):
            return _NO_TOOLS
        return None
