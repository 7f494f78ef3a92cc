"""Give each message a trace of its own, and complete its reply from the spans that come back."""

import asyncio
import socket
import threading
import time
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Self

from opentelemetry import context
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from eval_ai_redteam._util import checks
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import ConfigError, FatalError
from eval_ai_redteam.targets._adapter import Target, TargetAdapter
from eval_ai_redteam.targets._otel._calls import traced_calls, with_shown
from eval_ai_redteam.targets._otel._otlp import hex_id, receiving
from eval_ai_redteam.targets._otel._spans import SpanFacts, read_span
from eval_ai_redteam.targets._otel._turn import TurnTrace
from eval_ai_redteam.targets._session import Session, current_session
from eval_ai_redteam.types import RTTurn

MOST_SPANS, MOST_KEPT = 10_000, 256_000_000
"""Spans of one trace, and characters kept of all the traces that are open."""
_REMEMBERED = 100_000
"""Closed traces, whose late spans are still known as ours."""
_QUIET, _POLL = 0.5, 0.05
_UNTRACEABLE = {"WebSocketTarget", "MCPTarget", "ChatModelTarget", "BrowserTarget"}
"""By name, since each needs an extra of its own."""


class TraceReceiver:
    """Point the application's OTLP/HTTP exporter at `url`, and attack `watch(target)`.

    After each reply, spans are collected for `settle` seconds, which must be longer than the
    exporters' delay. A trace with a span known to be missing is given up after `wait` seconds.
    """

    def __init__(
        self, *, port: int = 4318, host: str = "127.0.0.1", settle: float = 6, wait: float = 20
    ) -> None:
        self._port = checks.whole_number("port", port, least=0, most=65_535)
        self._host = checks.not_blank("host", host)
        self.settle = checks.number("settle", settle)
        self.wait = max(checks.number("wait", wait), self.settle)
        self._open: dict[str, TurnTrace] = {}
        self._closed: dict[str, frozenset[tuple[str, str]]] = {}
        """The names and ids of the calls that each was judged with."""
        self._lock = threading.Lock()
        self._late: str | None = None
        self._url: str | None = None

    @property
    def url(self) -> str:
        """The value for `OTEL_EXPORTER_OTLP_ENDPOINT`."""
        if self._url is None:
            raise ConfigError("The trace receiver is not running: use it in `async with`")
        return self._url

    def watch(self, target: Target) -> Target:
        """The target, with the calls and retrievals of each message's trace added to its reply."""
        inner = target
        while isinstance(inner, TargetAdapter):
            inner = inner.target
        for name in _UNTRACEABLE.intersection(cls.__name__ for cls in type(inner).__mro__):
            raise ConfigError(
                f"traces need an HTTP or Python target: a {name} sends no traceparent"
            )
        return _Traced(target, self)

    async def __aenter__(self) -> Self:
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        async with AsyncExitStack() as stack:
            try:
                listener = socket.create_server((self._host, self._port), family=family)
            except (OSError, TypeError, ValueError) as error:
                raise ConfigError(
                    f"traces can't use port {self._port} on {self._host}: {error}. If a collector "
                    "has that port, choose another, and have the collector export to it"
                ) from None
            stack.enter_context(listener)
            host = f"[{self._host}]" if ":" in self._host else self._host
            url = f"http://{host}:{listener.getsockname()[1]}"
            await stack.enter_async_context(receiving(listener, self._take, self._lose))
            self._stack = stack.pop_all()
        self._url, self._late = url, None
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._url = None
        await self._stack.aclose()

    def __reduce__(self) -> tuple[Any, ...]:
        raise ConfigError("traces are received in one process, so they don't work with Dask")

    def begin(self, session: Session) -> None:
        """Give the session's next request a `traceparent`, and its reply a follow-up."""
        if self._url is None:
            raise FatalError("The trace receiver is not running: use it in `async with`")
        if self._late:
            raise FatalError(self._late)
        # A message that is sent again stays in its trace: the first try may have run a tool.
        if (trace := session.state.get(self)) is None:
            trace = session.state[self] = TurnTrace()
            self._open[trace.id] = trace
            session.follow_up = partial(self._complete, session, trace)
            session.on_close.append(partial(self._forget, trace.id))
        session.headers["traceparent"] = trace.new_traceparent()

    async def _complete(self, session: Session, trace: TurnTrace, reply: RTTurn) -> None:
        del session.state[self], session.headers["traceparent"]
        url, started = self.url, time.monotonic()
        try:
            await asyncio.sleep(self.settle)
            while time.monotonic() < started + self.wait and not (trace.loss or reply.incomplete):
                # A large export comes as several requests, one after another.
                is_quiet = time.monotonic() - trace.last_arrival > min(_QUIET, self.settle)
                if is_quiet and not trace.awaited(self.wait, url):
                    break
                await asyncio.sleep(_POLL)
        finally:  # if it is cancelled, what has come may still prove a breach
            if gap := self._close(trace, reply, url):
                session.no_verdict = session.no_verdict or f"A message was not fully traced: {gap}"
        if self._late:  # no further message may be sent, so `begin` may never see it
            raise FatalError(self._late)

    def _close(self, trace: TurnTrace, reply: RTTurn, url: str) -> str | None:
        """Add what has come to `reply`. Returns why that may not be all."""
        with self._lock:
            del self._open[trace.id]
            calls = traced_calls(trace.spans)
            gap = self._late or trace.loss or trace.awaited(self.wait, url)
            gap = gap or trace.blind_spot(is_blocked=reply.blocked)
            if not gap:
                self._closed[trace.id] = frozenset((c.name, c.rest.get("id", "")) for c in calls)
                if len(self._closed) > _REMEMBERED:
                    del self._closed[next(iter(self._closed))]
        if calls or not gap:
            reply.tools_called = with_shown(calls, reply.tools_called or ())
        in_order = sorted(trace.spans.values(), key=lambda span: span.start)
        if documents := [text for span in in_order for text in span.documents]:
            reply.retrieval_context = [
                *dict.fromkeys([*(reply.retrieval_context or ()), *documents])
            ]
        return gap

    async def _forget(self, trace_id: str) -> None:
        with self._lock:
            self._open.pop(trace_id, None)

    def _take(self, export: ExportTraceServiceRequest) -> None:
        scopes = (scope for service in export.resource_spans for scope in service.scope_spans)
        with self._lock:
            kept = sum(trace.size for trace in self._open.values())
            for scope in scopes:
                for span in scope.spans:
                    trace_id = hex_id(span.trace_id)
                    if trace := self._open.get(trace_id):
                        kept += self._keep(trace, read_span(span, scope.scope.name), kept)
                    elif trace_id in self._closed:
                        self._check_late(trace_id, read_span(span, scope.scope.name))

    def _keep(self, trace: TurnTrace, span: SpanFacts, kept: int) -> int:
        """Returns the size that it took."""
        size = len(repr(span))
        if len(trace.spans) >= MOST_SPANS or kept + size > MOST_KEPT:
            trace.loss = (
                f"its trace has over {MOST_SPANS:,} spans, or the open traces over "
                f"{MOST_KEPT:,} characters. Trace less, or lower max_concurrent"
            )
            return 0
        trace.add(span, size)
        return size

    def _check_late(self, trace_id: str, span: SpanFacts) -> None:
        """A call that comes after its turn was judged puts every pass of the run in doubt."""
        for call in span.calls:
            if "id" not in call.rest or (call.name, call.rest["id"]) not in self._closed[trace_id]:
                self._late = (
                    f"A span of a call to {shortened(call.name, 100)} came after its turn had been "
                    f"judged, so the passes so far can't be trusted. Raise traces.settle from "
                    f"{self.settle:g} seconds to cover such late work, and start a new run"
                )

    def _lose(self, why: str) -> None:
        with self._lock:
            for trace in self._open.values():
                trace.loss = f"an export that may have held spans of its trace {why}"


class _Traced(TargetAdapter):
    has_follow_up = True

    def __init__(self, target: Target, receiver: TraceReceiver) -> None:
        super().__init__(TargetAdapter.of(target))
        self._receiver = receiver

    async def __call__(self, message: str, history: Any = (), session_id: str = "") -> Any:
        if (session := current_session()) is None:
            return await self._call_alone(message, list(history), session_id)
        self._receiver.begin(session)
        # An application in this process finds its parent in the context, and not in a header.
        token = context.attach(TraceContextTextMapPropagator().extract(session.headers))
        try:
            return await self.target(message, history, session_id)
        finally:
            context.detach(token)

    async def _call_alone(self, message: str, history: list[RTTurn], session_id: str) -> RTTurn:
        session = Session(_id=session_id or None)
        try:
            reply = await self.ask(message, history, session)
            await session.finish(reply)
            reply.incomplete = reply.incomplete or session.no_verdict
            return reply
        finally:
            for close in session.on_close:
                await close()
