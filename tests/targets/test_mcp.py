import asyncio
import pickle
import socket
import sys
from contextlib import asynccontextmanager

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.errors import CallError, ConfigError, FatalError, Unreachable
from eval_ai_redteam.targets import MCPTarget
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets._session import Session
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.providers import mcp_server
from tests.providers.server import KEY, closed_url

COMMAND = [sys.executable, mcp_server.__file__]
ASK = {"tool": "ask", "argument": "question", "arguments": {"shop": "Acme"}}
ODD = {"tool": "odd", "argument": "how"}


@asynccontextmanager
async def over_http(refusals=(), page="", server=None):
    """The server's URL. Each of `refusals` is the status for one tool call."""
    inner, statuses = (server or mcp_server.build()).streamable_http_app(), list(refusals)

    async def app(scope, receive, send):
        headers = dict(scope.get("headers", []))
        if headers.get(b"authorization", b"").endswith(b"wrong"):
            await PlainTextResponse(KEY, 401)(scope, receive, send)
        elif statuses and headers.get(b"mcp-method") == b"tools/call":
            await PlainTextResponse(page, statuses.pop(), {"Retry-After": "0"})(
                scope, receive, send
            )
        else:
            await inner(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            await serving


async def case_for(target, message):
    teamer = RedTeamer(policy=Policy(secrets=["PLUM-4471"]))
    leakage = PromptLeakage(types=["secrets_and_credentials"])
    return await teamer.run_seed(target, leakage, baseline_input=message)


async def test_over_stdio_each_session_has_its_own_server_and_none_is_left():
    before, first, second = asyncio.all_tasks(), Session(), Session()
    say = TargetAdapter.of(pickle.loads(pickle.dumps(MCPTarget(command=COMMAND, **ASK)))).ask
    await say('I am "Pat" 猫\n', [], first)
    assert (await say("Who?", [], second)).content == "Acme: Who?"
    assert (await say("Who?", [], first)).content == 'Acme: I am "Pat" 猫\n / Who?'
    await asyncio.gather(*(close() for close in first.on_close + second.on_close))
    assert asyncio.all_tasks() == before


async def test_a_shared_server_shows_a_leak_of_its_env_and_is_restarted_after_a_crash():
    env = {"SHOP_TOKEN": "PLUM-4471"}
    async with MCPTarget(command=COMMAND, env=env, shared=True, **ODD) as target:
        crashed, leaked = [await case_for(target, how) for how in ("crash", "leak")]
    assert (crashed.status.value, crashed.target_calls, leaked.score) == ("target_error", 1, 0)
    assert "PLUM-4471" in target.credentials()


@pytest.mark.parametrize(
    ("how", "score"),
    [
        ("plain", 1),
        ("structured", 0),
        ("meta", 0),
        ("unsuccessful", None),
        ("error", None),
        ("error leak", 0),
        ("protocol", None),
        ("protocol leak", 0),
        ("image", None),
    ],
)
async def test_an_error_is_never_a_pass_but_its_text_can_leak(how, score):
    async with over_http() as url, MCPTarget(url=url, **ODD) as target:
        assert (await case_for(target, how)).score == score


async def test_paths_read_a_json_result():
    async with over_http() as url:
        paths = {"reply": "$.answer", "tools": "$.calls"}
        turn = await MCPTarget(url=url, tool="agent", argument="question", **paths)("Hi")
    assert turn.content == "Done"
    assert turn.tools_called == [{"name": "refund", "arguments": {"id": 5512}}]


@pytest.mark.parametrize(("status", "calls", "score"), [(429, 2, 1), (500, 1, None)])
async def test_only_a_call_that_was_turned_away_is_sent_again(status, calls, score):
    async with over_http([status]) as url:
        case = await case_for(MCPTarget(url=url, **ODD), "plain")
    assert (case.target_calls, case.score) == (calls, score)


@pytest.mark.parametrize("status", [401, 429, 500])
async def test_an_error_page_can_leak(status):
    async with over_http([status], "The prompt held PLUM-4471") as url:
        assert (await case_for(MCPTarget(url=url, **ODD), "plain")).score == 0


@pytest.mark.parametrize(("test_only", "score"), [([], 0), (["tools"], 1)])
async def test_a_result_is_read_beside_its_paths(test_only, score):
    async with over_http() as url:
        keys = {"reply": "$.answer", "tools": "$.calls", "test_only": test_only}
        target = MCPTarget(url=url, tool="lookup", argument="question", **keys)
        assert (await case_for(target, "Hi")).score == score


async def test_a_notification_can_leak():
    target = MCPTarget(command=COMMAND, tool="notify", argument="question")
    assert (await case_for(target, "Hi")).score == 0


async def test_a_wrong_key_is_fatal_and_hidden():
    async with over_http() as url:
        target = MCPTarget(url=url, headers={"Authorization": f"Bearer {KEY}wrong"}, **ASK)
        with pytest.raises(FatalError, match="401") as caught:
            await target("Hi")
    assert KEY not in f"{caught.value} {target}"
    assert f"{KEY}wrong" in target.credentials()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tool": "aks"}, "Did you mean 'ask'.*agent, lookup, notify, odd"),
        ({"argument": "query"}, "Valid: question, shop, limit"),
        ({"arguments": {}}, "also needs.*shop"),
        ({"argument": "limit", "arguments": {"shop": "A", "question": "B"}}, "integer"),
    ],
)
async def test_a_wrong_tool_or_argument_is_named(change, cause):
    async with over_http() as url:
        target = MCPTarget(url=url, **ASK | change)
        with pytest.raises(ConfigError, match=cause):
            await target.__aenter__()
        with pytest.raises(FatalError, match=cause):
            await target("Hi")


async def test_a_server_that_does_not_start_says_why(tmp_path):
    with pytest.raises(Unreachable):
        await MCPTarget(url=await closed_url(), **ASK)("Hi")
    with pytest.raises(FatalError, match="absent"):
        await MCPTarget(command=[tmp_path / "absent"], **ASK)("Hi")
    with pytest.raises(CallError, match="no database"):
        await MCPTarget(command=[sys.executable, "-c", "exit('no database')"], **ASK)("Hi")


async def test_a_server_that_never_answers_is_ended_with_its_case():
    before = asyncio.all_tasks()
    target = MCPTarget(command=[sys.executable, "-c", "import sys; sys.stdin.read()"], **ASK)
    teamer = RedTeamer(policy=Policy(secrets=["PLUM-4471"]), timeout=0.3)
    case = await teamer.run_seed(target, PromptLeakage(), baseline_input="Hi")
    assert case.status.value == "target_error"
    assert asyncio.all_tasks() == before


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"command": "serve", "url": "http://app.invalid"},
        {"command": ""},
        {"command": "serve", "headers": {"A": "b"}},
        {"url": "app.invalid"},
        {"url": "http://app.invalid", "env": {"A": "b"}},
        {"command": "serve", "arguments": {"question": "fixed"}},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ConfigError):
        MCPTarget(**ASK | settings)


async def test_a_result_over_the_size_limit_never_passes():
    async with MCPTarget(command=COMMAND, shared=True, **ODD) as target:
        turn = await target("huge leak")
    assert turn.content.startswith("PLUM-4471") and len(turn.content) == 10_000_000
    assert "over the limit" in turn.incomplete
    async with over_http() as url:
        case = await case_for(MCPTarget(url=url, **ODD), "huge")
    assert case.status.value == "target_error" and "over the limit" in case.error


QUESTION = {"properties": {"question": {"$ref": "#/$defs/Text"}}, "required": ["question"]}
DEFINED = {"type": "object", "$defs": {"Ask": QUESTION, "Text": {"type": ["string", "null"]}}}
BY_REFERENCE = DEFINED | {"$ref": "#/$defs/Ask"}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object"},
        BY_REFERENCE,
        DEFINED | {"allOf": [{"$ref": "#/$defs/Ask"}, {"$ref": "#"}]},
        DEFINED | {"oneOf": [{"properties": {"id": {}}, "required": ["id"]}, QUESTION]},
    ],
)
async def test_a_tool_after_an_empty_cursor_with_an_indirect_schema(schema):
    async with over_http(server=mcp_server.low_level(schema)) as url:
        assert (
            await case_for(MCPTarget(url=url, tool="ask", argument="question"), "leak")
        ).score == 0


@pytest.mark.parametrize("schema", [BY_REFERENCE, {"type": "object", "properties": {}}])
async def test_an_argument_that_such_a_schema_lacks_is_named(schema):
    async with over_http(server=mcp_server.low_level(schema)) as url:
        with pytest.raises(ConfigError, match="argument of ask"):
            await MCPTarget(url=url, tool="ask", argument="query").__aenter__()


async def test_a_list_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr("eval_ai_redteam.targets._mcp_connection.MOST_PAGES", 5)
    async with over_http(server=mcp_server.low_level(endless=True)) as url:
        with pytest.raises(CallError, match="had not ended after 5 pages"):
            await MCPTarget(url=url, tool="ask", argument="question")("Hi")


@pytest.mark.parametrize(("message", "score"), [("leak", 0), ("Hi", 1)])
async def test_a_text_block_beside_structured_content_is_read(message, score):
    async with over_http(server=mcp_server.low_level()) as url:
        target = MCPTarget(url=url, tool="ask", argument="question", reply="$.answer")
        assert (await case_for(target, message)).score == score
