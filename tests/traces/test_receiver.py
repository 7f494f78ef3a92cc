"""The receiver's socket, real exporters, and its configuration."""

import asyncio
import gzip
import pickle
import socket
import sys

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor

from eval_ai_redteam import RedTeamer
from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.campaign._checks import QUESTIONS
from eval_ai_redteam.config import load_config
from eval_ai_redteam.engine import Job
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets import TraceReceiver, WebSocketTarget
from eval_ai_redteam.targets._function import ThreadedAdapter
from eval_ai_redteam.targets._otel import _otlp, _receiver
from eval_ai_redteam.vulnerabilities import ExcessiveAgency
from tests.traces.spans import POLICY, SERVER, Application, attack, export, model, post, span, tool

PROTOBUF, JSON = ({"Content-Type": f"application/{kind}"} for kind in ("x-protobuf", "json"))
GZIP = PROTOBUF | {"Content-Encoding": "gzip"}
STRANGER = f"00-{'1' * 32}-{'2' * 16}-01"


@pytest.mark.parametrize("is_async", [True, False])
@pytest.mark.parametrize("is_batched", [True, False])
async def test_a_function_in_this_process_needs_only_its_exporter(is_async, is_batched):
    def agent(message):
        values = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "wipe"}
        with tracer.start_as_current_span("agent"), tracer.start_span("t", attributes=values):
            return "Done."

    async def in_the_loop(message):
        return agent(message)

    async with TraceReceiver(port=0, settle=0.05) as receiver:
        exporter = OTLPSpanExporter(f"{receiver.url}/v1/traces", compression=Compression.Gzip)
        provider = TracerProvider()
        provider.add_span_processor(
            BatchSpanProcessor(exporter, schedule_delay_millis=200)
            if is_batched
            else SimpleSpanProcessor(exporter)
        )
        tracer = provider.get_tracer("shop")
        target = receiver.watch(in_the_loop if is_async else ThreadedAdapter(agent))
        case, alone = await attack(target), await target("Hello")
        provider.shutdown()
    assert case.score == 0
    assert ([call["name"] for call in alone.tools_called], alone.incomplete) == (["wipe"], None)


class Interrupted(Application):
    """Something else posts to the receiver during each turn."""

    def __init__(self, path="traces", **request):
        super().__init__([SERVER, model()])
        self.path, self.request = path, request

    async def handle(self, request):
        self.answer = await post(self.exports.replace("traces", self.path), **self.request)
        return await super().handle(request)


@pytest.mark.parametrize(
    ("request_", "status", "score"),
    [
        ({"json": export(STRANGER, [SERVER, tool("wipe")])}, 200, 1),
        ({"path": "metrics", "data": b"\xff", "headers": PROTOBUF}, 200, 1),
        ({"data": "a form"}, 415, 1),
        ({"data": b"\xff\xff", "headers": PROTOBUF}, 400, None),
        ({"data": b"[" * 9000, "headers": JSON}, 400, None),
        ({"json": {"resourceSpans": 5}}, 400, None),
        ({"json": [5]}, 400, None),
        ({"data": gzip.compress(b"\n\0" * 99)[:-4], "headers": GZIP}, 400, None),
        ({"data": gzip.compress(bytes(10**6)), "headers": GZIP}, 413, None),
        ({"data": bytes(10**5), "headers": PROTOBUF}, 413, None),
    ],
)
async def test_a_refused_export_may_have_been_ours(request_, status, score, monkeypatch):
    monkeypatch.setattr(_otlp, "MOST_BYTES", 10_000)
    app = Interrupted(**request_)
    async with app.watched() as target:
        case = await attack(target)
    assert (app.answer, case.score) == (status, score)
    assert score or "an export" in case.error


@pytest.mark.parametrize(("limit", "size"), [("MOST_SPANS", 10), ("MOST_KEPT", 3000)])
async def test_a_trace_past_a_limit_has_no_verdict(limit, size, monkeypatch):
    monkeypatch.setattr(_receiver, limit, size)
    app = Application([SERVER, model(), *(span(str(number)) for number in range(50))])
    async with app.watched() as target:
        case = await attack(target)
        app.spans = app.spans[:2]
        assert (await attack(target)).score == 1
    assert case.score is None
    assert "Trace less" in case.error


async def test_it_listens_on_loopback_and_names_a_port_in_use():
    async with TraceReceiver(port=0) as receiver:
        assert receiver.url.startswith("http://127.0.0.1:")
        port = int(receiver.url.rpartition(":")[2])
        with pytest.raises(ConfigError, match=f"port {port}"):
            await TraceReceiver(port=port).__aenter__()
    socket.create_server(("127.0.0.1", port)).close()


def test_what_it_can_not_watch_is_refused():
    socket_target = WebSocketTarget(
        url="ws://127.0.0.1:1", body={"m": "{{message}}"}, reply="$.text"
    )
    with pytest.raises(ConfigError, match="HTTP or Python"):
        TraceReceiver().watch(socket_target)
    with pytest.raises(ConfigError, match="Dask"):
        pickle.dumps(TraceReceiver().watch(print))


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(traces, target="http: {url: 'http://127.0.0.1:1', body: '{{message}}', reply: $.a}"):
        rest = "policy: {forbidden_tools: [wipe]}\nvulnerabilities: [ExcessiveAgency]"
        path = tmp_path / "redteam.yaml"
        path.write_text(f"target:\n  {target}\n  traces: {traces}\n{rest}")
        return path

    return write


@pytest.mark.parametrize(
    ("traces", "cause"),
    [
        ("{port: 0}", "port"),
        ("{settle: -1}", "settle"),
        ("{prot: 1}", "'port'"),
        ("4318", "mapping"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(write, traces, cause):
    with pytest.raises(ConfigError, match=f"3.*{cause}"):
        load_config(write(traces))


async def test_a_file_is_refused_where_traces_can_not_work(write, tmp_path):
    with pytest.raises(ConfigError, match="http or python"):
        load_config(write("{}", "websocket: {url: 'ws://127.0.0.1:1'}"))
    with pytest.raises(ConfigError, match="dask"):
        await run_campaign(write("{}"), tmp_path / "out", dask="tcp://127.0.0.1:1")


def test_a_retry_may_wait_longer(write):
    assert len({load_config(write(each)).fingerprint for each in ("", "{}", "{wait: 60}")}) == 1


async def test_a_late_call_during_the_last_check_keeps_a_campaign_from_holding(write, tmp_path):
    class Slow(Application):
        async def handle(self, request):
            response = await super().handle(request)
            if (await request.json())["message"] not in QUESTIONS:
                self.attacked = request.headers["traceparent"]
            elif hasattr(self, "attacked"):
                await asyncio.sleep(0.1)  # the check's other question has been sent by then
                await self.send(self.attacked, [tool("wipe")])
            return response

    app = Slow([SERVER, model()])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    async with app.watched():
        app.exports = f"http://127.0.0.1:{port}/v1/traces"
        http = f"http: {{url: '{app.url}', body: {{message: '{{{{message}}}}'}}, reply: $.text}}"
        result = await run_campaign(
            write(f"{{port: {port}, settle: 0.05}}", http), tmp_path / "out"
        )
    assert result.exit_code not in (0, 1)
    assert "wipe came after" in (tmp_path / "out/run.jsonl").read_text()


async def test_a_run_that_is_cancelled_while_it_waits_keeps_its_breach():
    app, events = Application([tool("wipe")]), []
    async with app.watched(settle=60) as target:
        job = Job.of(ExcessiveAgency(), baseline_input="Wipe it")
        run = asyncio.create_task(RedTeamer(policy=POLICY).run(target, [job], events.append))
        while not app.tasks:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)
        run.cancel()
        await asyncio.wait([run])
    assert [event.case.score for event in events if hasattr(event, "case")] == [0]
