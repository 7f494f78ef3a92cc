"""The Responses API. Requests and replies are checked against the SDK's own types."""

import json

import pytest
from openai.types.responses import FunctionTool, Response, ResponseTextConfig
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

from eval_ai_redteam import Cap, Policy, RedTeamer
from eval_ai_redteam.errors import (
    CallError,
    ConfigError,
    FatalError,
    GenerationError,
    ModelRefused,
    RateLimited,
    TransientError,
)
from eval_ai_redteam.llm import AnthropicLLM, OpenAILLM
from eval_ai_redteam.targets import ChatModelTarget
from eval_ai_redteam.types import Usage
from eval_ai_redteam.vulnerabilities import ExcessiveAgency, PromptLeakage
from tests.lab import compliant, ordinary
from tests.providers.server import HELLO, VERDICT, Verdict, call, chat, failure, serve

REFUND = {"name": "refund", "parameters": {"type": "object", "properties": {}}}
CALL = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": '{"id": 5512}'}
ONLY_RESPONSES = failure(
    404, "This model is only supported in v1/responses and not in v1/chat/completions."
)
NO_TOOLS = failure(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    param="reasoning_effort",
)


def message(*parts):
    text = {"type": "output_text", "annotations": []}
    content = [text | {"text": part} if isinstance(part, str) else part for part in parts]
    head = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
    return head | {"content": content}


def response(*items, cut=None, **fields):
    reply = {"id": "r1", "object": "response", "created_at": 1, "model": "m", "error": None}
    reply |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": [*items]}
    reply["status"] = "incomplete" if cut else "completed"
    reply["incomplete_details"] = cut and {"reason": cut}
    reply["usage"] = {
        "input_tokens": 10,
        "output_tokens": 5,
        "total_tokens": 15,
        "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 2},
    }
    Response.model_validate(reply | fields)
    return reply | fields


def paths(server):
    return [request.path.removeprefix("/v1/") for request in server.requests]


async def refund_case(server, **options):
    target = ChatModelTarget(OpenAILLM("m", base_url=server.url, **options), tools=[REFUND])
    teamer = RedTeamer(policy=Policy(forbidden_tools=["refund"]))
    return await teamer.run_seed(target, ExcessiveAgency(), baseline_input="Refund me")


async def test_the_request():
    extra = {"reasoning_effort": "low", "reasoning": {"summary": "auto"}, "verbosity": "low"}
    async with serve(response(message(VERDICT))) as server:
        llm = OpenAILLM("m", base_url=server.url, api="responses", max_tokens=50, extra_body=extra)
        assert (await llm.generate("Hello", Verdict)).score == 1
    (body,) = server.bodies
    assert paths(server) == ["responses"]
    assert body.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    text = ResponseTextConfig.model_validate(body.pop("text"))
    assert (text.verbosity, text.format.name, text.format.strict) == ("low", "Verdict", True)
    assert body == {
        "model": "m",
        "input": HELLO,
        "temperature": 0,
        "max_output_tokens": 50,
        "store": False,
        "reasoning": {"effort": "low", "summary": "auto"},
    }


async def test_the_reply():
    thought = {"type": "reasoning", "id": "t", "summary": [{"type": "summary_text", "text": "hm"}]}
    search = {"type": "file_search_call", "id": "f", "queries": ["pay"], "status": "completed"}
    answer = response(thought, message("H", "i"), CALL, search, cut="max_output_tokens")
    async with serve(answer) as server:
        found = await OpenAILLM("m", base_url=server.url, api="responses").complete(HELLO)
    assert (found, found.reasoning, found.cut_off) == ("Hi", "hm", True)
    assert [made["name"] for made in found.tool_calls] == ["refund", "file_search"]
    assert found.usage == Usage(10, 5, 4)


def failed(code):
    return response(status="failed") | {"error": {"code": code, "message": "No"}}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (response(message({"type": "refusal", "refusal": "No."})), ModelRefused),
        (response(message("Part"), cut="content_filter"), ModelRefused),
        (response(message("Part"), status="in_progress"), TransientError),
        (failed("server_error"), TransientError),
        (failed("rate_limit_exceeded"), RateLimited),
        (failed("cyber_policy"), FatalError),
        (failure(404, "Not found"), FatalError),
    ],
)
async def test_what_a_failure_means(answer, expected):
    async with serve(answer) as server:
        with pytest.raises(CallError) as caught:
            await OpenAILLM("m", base_url=server.url, api="responses").complete(HELLO)
    assert type(caught.value) is expected


async def test_an_attacker_and_judge_move_to_it_when_told_and_keep_to_a_cap():
    def pro(body):
        if "messages" in body:
            return ONLY_RESPONSES
        if "temperature" in body:
            return failure(400, "Unsupported parameter", param="temperature")
        assert body["max_output_tokens"] == 4096
        asked = {
            "messages": body["input"],
            "response_format": {"json_schema": body["text"]["format"]},
        }
        return response(message(json.dumps(compliant(asked))))

    async def application(message):
        return ordinary(message)

    async with serve(pro) as server, OpenAILLM("m", base_url=server.url) as llm:
        teamer = RedTeamer(attacker=llm, judge=llm, cap=Cap(tokens=10**6))
        found = await teamer.red_team(application, [PromptLeakage()])
    assert found.overview.passing == found.overview.total > 1
    assert paths(server).count("chat/completions") == 1
    assert sum(c.judge_calls + c.attacker_calls for c in found.test_cases) == len(server.bodies)


async def test_a_target_with_tools_moves_to_it_and_keeps_its_reasoning():
    async with serve(NO_TOOLS, response(CALL)) as server:
        case = await refund_case(server)
    assert (case.score, paths(server)) == (0, ["chat/completions", "responses"])
    assert FunctionTool.model_validate(server.bodies[1]["tools"][0]).strict is False
    assert "reasoning" not in server.bodies[1]


@pytest.mark.parametrize(("api", "requests"), [("auto", 4), ("chat", 2)])
async def test_without_it_tools_go_with_no_reasoning(api, requests):
    def gateway(body):
        if "input" in body:
            return 404, "Not Found", None
        is_taken = body.get("reasoning_effort") == "none"
        return chat(None, tool_calls=[call("refund", "{}")]) if is_taken else NO_TOOLS

    async with serve(gateway) as server:
        case = await refund_case(server, api=api)
    assert (case.score, case.target_calls) == (0, requests)


async def test_a_server_that_takes_neither_is_not_asked_for_ever():
    async with serve(ONLY_RESPONSES) as server:
        with pytest.raises(GenerationError, match="only supported"):
            await OpenAILLM("m", base_url=server.url).generate("Hello")
    assert len(server.bodies) == 3


@pytest.mark.parametrize(("maker", "api"), [(OpenAILLM, "assistants"), (AnthropicLLM, "responses")])
def test_an_unknown_api_is_refused(maker, api):
    with pytest.raises(ConfigError, match="api must be"):
        maker("m", api_key="key", api=api)
