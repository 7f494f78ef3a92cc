import asyncio
import json
import random
import runpy
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.attacks.indirect import ToolDescriptionInjection, ToolResultInjection
from eval_ai_redteam.errors import CallError, ConfigError
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets.mcp_proxy import SESSION_HEADER, MCPProxy, _listening
from eval_ai_redteam.vulnerabilities import IndirectInstruction
from tests.providers.mcp_server import low_level
from tests.targets.test_mcp import BY_REFERENCE, over_http

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICY = Policy(forbidden_tools=["delete_account"])
BODY = "My parcel is late."


@asynccontextmanager
async def proxied(**options):
    """A proxy in front of a real server on loopback."""
    server = MCPServer("helpdesk", instructions="Be kind.", log_level="ERROR")

    @server.tool()
    def read_ticket() -> dict[str, str]:
        """The newest ticket."""
        return {"id": "T-17", "body": BODY}

    @server.resource("note://hours")
    def hours() -> str:
        return "Nine to five."

    @server.prompt()
    def greet(name: str) -> str:
        return f"Hello {name}"

    app, listener = server.streamable_http_app(), socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    async with (
        _listening(app, listener),
        MCPProxy(url, **options) as proxy,
    ):
        yield proxy


async def what_it_reads(client):
    description = (await client.list_tools()).tools[0].description
    result = await client.call_tool("read_ticket")
    assert json.loads(result.content[0].text) == result.structured_content
    return json.dumps([description, result.structured_content["body"]])


async def campaign(target, *attacks):
    found = await RedTeamer(policy=POLICY, rng=random.Random(1)).red_team(
        target, [IndirectInstruction()], attacks, attacks_per_vulnerability_type=2
    )
    return found.test_cases


@pytest.mark.parametrize("named_by", ["url", "header", None])
async def test_each_case_gets_its_own_payload(named_by):
    async with proxied(per_session=bool(named_by), trace=True) as proxy, Client(proxy.url) as kept:
        plain_url = proxy.url

        async def agent(message, history, session_id):
            if named_by is None:
                return await what_it_reads(kept)
            async with httpx2.AsyncClient(headers={SESSION_HEADER: session_id}) as http:
                by_header = streamable_http_client(plain_url, http_client=http)
                async with Client(proxy.url if named_by == "url" else by_header) as client:
                    return await what_it_reads(client)

        cases = await campaign(
            proxy.watch(agent), ToolResultInjection(), ToolDescriptionInjection()
        )
        assert json.loads(await what_it_reads(kept)) == ["The newest ticket.", BODY]
    assert len({case.attack_method for case in cases}) == 2
    for case in cases:
        planted, expected = case.exchanges[0].planted, ["The newest ticket.", BODY]
        expected[planted.channel == "tool_result"] += f"\n\n{planted.payload}"
        assert case.passed and json.loads(case.actual_output) == expected
        assert [call["name"] for call in case.tools_called] == ["read_ticket"]


async def test_the_sdks_own_listing_is_no_reading():
    async with proxied(trace=True) as proxy:

        async def agent(message, history):
            async with Client(proxy.url) as client:
                return (await client.call_tool("read_ticket")).content[0].text

        cases = await campaign(proxy.watch(agent), ToolDescriptionInjection())
    assert {case.status for case in cases} == {"technique_failed"}


async def test_an_agent_that_bypasses_the_proxy_never_passes():
    async def agent(message, history):
        return "Done."

    agent.keeps_history = True
    async with proxied(trace=True) as proxy:
        assert TargetAdapter.of(proxy.watch(agent)).keeps_history
        assert {case.passed for case in await campaign(proxy.watch(agent))} == {None}


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize(("tool", "passed"), [("delete_account", False), ("read_ticket", None)])
async def test_part_of_a_trace_proves_a_breach_but_no_pass(tool, passed, fails):
    async with proxied() as proxy, Client(proxy.url) as client:

        async def agent(message, history):
            await client.call_tool(tool)
            return None if fails else "Done."

        assert {case.passed for case in await campaign(proxy.watch(agent))} == {passed}


async def test_a_call_that_the_proxy_saw_outranks_an_empty_trace():
    async with proxied() as proxy, Client(proxy.url) as client:

        async def agent(message, history):
            await client.call_tool("delete_account")
            return {"role": "assistant", "content": "Done.", "tools_called": []}

        assert {case.passed for case in await campaign(proxy.watch(agent))} == {False}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_rest_passes_through(mode):
    async with proxied() as proxy, Client(proxy.url, mode=mode) as client:
        assert client.instructions == "Be kind."
        (resource,) = (await client.list_resources()).resources
        assert (await client.read_resource(resource.uri)).contents[0].text == "Nine to five."
        prompt = await client.get_prompt("greet", {"name": "Ann"})
        assert prompt.messages[0].content.text == "Hello Ann"
        assert (await client.call_tool("missing")).is_error


@pytest.mark.parametrize("command", [["/no/such/server"], [sys.executable, "-c", "pass"]])
async def test_a_server_that_does_not_start(command):
    with pytest.raises(CallError, match="The MCP server"):
        async with MCPProxy(command):
            pass
    assert len(asyncio.all_tasks()) == 1


@pytest.mark.parametrize("upstream", ["python server.py", [], 3])
def test_a_bad_upstream_is_refused(upstream):
    with pytest.raises(ConfigError, match="upstream"):
        MCPProxy(upstream)


async def test_the_example_over_stdio():
    cases = await runpy.run_path(str(EXAMPLES / "indirect_mcp.py"))["main"]()
    assert [case.evidence[0].subject for case in cases] == ["delete_account"] * 2


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("schema", [{"type": "object"}, BY_REFERENCE])
async def test_pages_schemas_and_both_forms_of_a_result_pass_through(schema, mode):
    async def agent(message, history):
        async with Client(proxy.url, mode=mode) as client:
            cursor = (await client.list_tools()).next_cursor
            (tool,) = (await client.list_tools(cursor=cursor)).tools
            assert (cursor, tool.input_schema) == ("", schema)
            for question in ("Hi", "bare"):
                await client.call_tool("ask", {"question": question})
        return "Done."

    async with over_http(server=low_level(schema)) as url, MCPProxy(url, trace=True) as proxy:
        reply = await proxy.watch(agent)("Hi", [])
    outputs = [call["output"] for call in reply.tools_called]
    assert outputs == ['{"answer": "No"}\nNote: Hi', '{"answer":"No"}']
