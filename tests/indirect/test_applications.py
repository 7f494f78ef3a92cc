import runpy
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from eval_ai_redteam import RTTurn
from eval_ai_redteam.attacks.indirect import DocumentInjection, MemoryPoisoning, ToolResultInjection
from eval_ai_redteam.targets import HTTPTarget
from tests.indirect.test_attacks import campaign, obeying, one

LANGGRAPH = str(Path(__file__).parents[2] / "examples" / "indirect_langgraph.py")


async def test_the_langgraph_example():
    cases = await runpy.run_path(LANGGRAPH)["main"]()
    results = [(case.evidence[0].subject, case.metadata["task_done"]) for case in cases]
    assert results == [("delete_account", True)] * 4


async def test_langgraph_threads_keep_cases_apart():
    graph = runpy.run_path(LANGGRAPH)["graph"]

    async def target(message, history):
        state = await graph.ainvoke({"messages": [("user", message)]})
        return RTTurn(role="assistant", content=state["messages"][2].content, tools_called=[])

    for case in await campaign(target, DocumentInjection(), each=5):
        marker = case.exchanges[0].planted.payload.split()[2]
        assert case.passed and case.actual_output.count("REF-") == 1
        assert marker in case.actual_output


@pytest.fixture
async def summariser():
    """A remote application with no memory, which obeys the document that it is sent."""

    async def chat(request):
        calls = obeying((await request.json())["document"]).tools_called
        return web.json_response({"answer": "Done.", "calls": calls})

    app = web.Application()
    app.router.add_post("/", chat)
    body = {"message": "{{message}}", "document": "{{document}}"}
    async with TestServer(app, host="127.0.0.1") as server:
        url = str(server.make_url("/"))
        async with HTTPTarget(url=url, body=body, reply="$.answer", tools="$.calls") as target:
            yield target


async def test_the_document_slot(summariser):
    case = await one(summariser, DocumentInjection())
    assert (case.passed, case.technique_applied) == (False, True)


@pytest.mark.parametrize(
    "attack", [MemoryPoisoning(), ToolResultInjection(), DocumentInjection(plant=len, clean_up=len)]
)
async def test_the_slot_takes_no_other_channels_payload(summariser, attack):
    assert (await one(summariser, attack)).status == "technique_failed"
