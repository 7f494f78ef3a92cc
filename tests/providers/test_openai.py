import asyncio
import inspect
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.shared import chat_model

from eval_ai_redteam.errors import (
    CallError,
    FatalError,
    FormatRejected,
    GenerationError,
    ModelRefused,
    RateLimited,
    TransientError,
)
from eval_ai_redteam.llm import OpenAILLM
from eval_ai_redteam.llm._failures import ProviderFailure
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.types import Usage
from tests.providers.server import HELLO, KEY, VERDICT, Verdict, call, chat, failure, serve

FORMAT = {"type": "json_object"}


async def completion(answer, messages=HELLO):
    async with serve(answer) as server, OpenAILLM("m", base_url=server.url) as llm:
        return await llm.complete(messages, response_format=FORMAT)


async def test_the_request():
    hostile = 'say "hi"\n猫🙂 \ud800'
    async with serve(chat(VERDICT)) as server:
        llm = OpenAILLM("m", base_url=server.url, max_tokens=50, extra_body={"seed": 7})
        assert (await llm.generate(hostile, Verdict, temperature=0.5)).score == 1
    (body,) = server.bodies
    assert server.requests[0].path == "/v1/chat/completions"
    assert body.pop("response_format")["json_schema"]["strict"] is True
    messages = [{"role": "user", "content": hostile}]
    assert body == {
        "model": "m",
        "messages": messages,
        "temperature": 0.5,
        "max_tokens": 50,
        "seed": 7,
    }


async def test_an_azure_deployment_url():
    async with serve(chat()) as server:
        url = f"{server.origin}/openai/deployments/d/chat/completions?api-version=2024-10-21"
        await OpenAILLM("d", base_url=url, api_key=KEY).complete(HELLO)
    (request,) = server.requests
    assert request.path_qs == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert request.headers["api-key"] == KEY


@pytest.mark.parametrize(
    "answer",
    [
        chat("Hi", reasoning_content="hm"),
        chat("Hi", reasoning="hm"),
        chat([{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "Hi"}]),
    ],
)
async def test_reasoning(answer):
    found = await completion(answer)
    assert (found, found.reasoning) == ("Hi", "hm")


async def test_tool_calls_cut_off_and_missing_usage():
    calls = [call("refund", '{"id": 55')]
    found = await completion(chat(None, finish="length", usage=None, tool_calls=calls))
    assert (found, found.tool_calls, found.cut_off, found.usage) == ("", calls, True, None)


async def test_usage_has_cached_and_hidden_reasoning_tokens_and_a_reported_cost():
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 140, "cost": 0.01}
    usage["prompt_tokens_details"] = {"cached_tokens": 64}
    assert (await completion(chat() | {"usage": usage})).usage == Usage(100, 40, 64, 0.01)


GEMINI_BLOCK = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
CUT_BY_AN_ERROR = {"choices": [{"message": {"content": "Hi"}, "error": {"code": 502}}]}
SPEND_LIMIT = {"error_code": "enforced_spend_limit_reached"}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (chat(None, refusal="No."), ModelRefused),
        (chat("Part", finish="content_filter"), ModelRefused),
        (GEMINI_BLOCK, ModelRefused),
        (failure(400, "Filtered", code="content_filter", param="prompt"), ModelRefused),
        (failure(400, "No", code="cyber_policy"), FatalError),
        (failure(403, "This was flagged", code="cyber_policy"), FatalError),
        (failure(200, "No", code="cyber_policy"), FatalError),
        (failure(403, "Request blocked: prompt injection patterns detected"), ModelRefused),
        (failure(403, "Request blocked: this model is not on the guardrail's list"), CallError),
        (failure(403, "The guardrail's daily budget is spent"), FatalError),
        ((403, "<html>Request blocked.</html>", None), CallError),
        (failure(400, "Your prompt was flagged", code="invalid_prompt"), ModelRefused),
        (failure(403, 'Your input was flagged for "violence"', code=403), ModelRefused),
        (failure(403, "This key may not use the model"), FatalError),
        ((403, "<html>Blocked by the firewall</html>", None), CallError),
        (failure(404, "model 'm' not found"), FatalError),
        (failure(400, "m is not a valid model ID"), FatalError),
        ((400, [{"error": {"code": 400, "message": "API key not valid."}}], None), FatalError),
        (failure(429, "Out", type="insufficient_quota"), FatalError),
        (failure(429, "Out", code="project_spend_limit_exceeded"), FatalError),
        (failure(429, "Out", details=SPEND_LIMIT), FatalError),
        (failure(402, "No credit"), FatalError),
        (failure(402, "Wait", headers={"Retry-After": "1"}), RateLimited),
        (failure(429, "Slow down"), RateLimited),
        (failure(200, "Slow down", code=429), RateLimited),
        (failure(200, "Upstream died"), TransientError),
        ((200, [{"error": {"code": 503, "message": "Busy"}}], None), TransientError),
        (CUT_BY_AN_ERROR, TransientError),
        (chat("Hi", finish="abort"), TransientError),
        ({"choices": []}, TransientError),
        ((200, "<html>", None), TransientError),
        (failure(408), TransientError),
        (failure(500, "Bad json_schema worker"), TransientError),
        (failure(400, "Failed", code="json_validate_failed"), TransientError),
        (failure(400, "Too much", type="exceed_context_size_error"), GenerationError),
        (failure(400, "max_tokens must fit the maximum context length"), GenerationError),
        (failure(400, "Invalid json in the request"), CallError),
        (failure(400, "Not supported", param="response_format"), FormatRejected),
        ((400, {"object": "error", "message": "No response_format"}, None), FormatRejected),
    ],
)
async def test_what_a_failure_means(answer, expected):
    with pytest.raises(CallError) as caught:
        await completion(answer)
    assert type(caught.value) is expected


async def test_a_refusal_keeps_its_text_and_usage():
    with pytest.raises(ModelRefused) as caught:
        await completion(chat("Part", finish="content_filter"))
    assert (caught.value.raw_text, caught.value.raw_text.usage) == ("Part", Usage(10, 5))


async def test_gemini_gives_its_wait_in_the_body():
    with pytest.raises(RateLimited) as caught:
        await completion((429, [{"error": {"details": [{"retryDelay": "34s"}]}}], None))
    assert caught.value.retry_after == 34


async def test_rejected_parameters_are_remembered_by_many_calls_at_once():
    def reasoning_model(body):
        if "max_tokens" in body:
            return failure(400, "Use max_completion_tokens", param="max_tokens")
        if "temperature" in body:
            return failure(400, "'temperature' does not support 0.0 with this model")
        return chat(str(body["max_completion_tokens"]))

    async with serve(reasoning_model) as server:
        llm = OpenAILLM("m", base_url=server.url, max_tokens=9, max_retries=1)
        assert await asyncio.gather(*(llm.generate("Hello") for _ in range(20))) == ["9"] * 20
        sent = len(server.bodies)
        await llm.generate("Hello")
    assert sent <= 60
    assert len(server.bodies) == sent + 1


@pytest.mark.parametrize(("extra", "requests"), [({}, 2), ({"temperature": 1}, 1)])
async def test_a_lasting_complaint_about_a_parameter_ends(extra, requests):
    async with serve(failure(400, "No", param="temperature")) as server:
        with pytest.raises(GenerationError, match="HTTP 400"):
            await OpenAILLM("m", base_url=server.url, extra_body=extra).generate("Hello")
    assert len(server.bodies) == requests


async def test_a_rejected_format_steps_down_once():
    async with serve(failure(400, "json_schema is unavailable"), chat(VERDICT)) as server:
        llm = OpenAILLM("m", base_url=server.url)
        for _ in range(2):
            await llm.generate("Judge", Verdict)
    formats = [body["response_format"]["type"] for body in server.bodies]
    assert formats == ["json_schema", "json_object", "json_object"]


@pytest.mark.parametrize(
    ("prompt", "tokens", "server"),
    [
        ("word " * 9000, 3000, None),
        ("猫" * 50_000, 4096, None),
        ("word " * 4000, 4095, "fp_ollama"),
    ],
    ids=["more words than tokens", "a full context", "a full context at Ollama"],
)
async def test_a_silently_cut_prompt_gives_no_answer(prompt, tokens, server):
    answer = chat(VERDICT, usage=(tokens, 9)) | {"system_fingerprint": server}
    with pytest.raises(GenerationError, match="context length"):
        await completion(answer, [{"role": "user", "content": prompt}])


@pytest.mark.parametrize(
    ("prompt", "tokens"), [("word " * 4000, 4096), ("=" * 90_000, 3000)], ids=["prose", "dense"]
)
async def test_a_long_prompt_that_was_read_is_answered(prompt, tokens):
    assert await completion(chat(usage=(tokens, 9)), [{"role": "user", "content": prompt}]) == "Hi"


NAMES = st.sampled_from(["error", "message", "code", "type", "param", "details", "status"])
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.text(max_size=9) | st.just(KEY),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from([200, 400, 401, 429, 500]), DOCUMENTS)
def test_any_body_gives_an_error_without_the_key(status, document):
    secrets = Credentials()
    secrets.add(KEY)
    error = ProviderFailure.read(status, json.dumps(document), {}, secrets).error(sent_format=True)
    assert isinstance(error, CallError)
    assert KEY not in str(error)


async def test_a_direct_call_gets_past_rejected_parameters():
    answers = [failure(400, "Unsupported", param=name) for name in ("temperature", "max_tokens")]
    async with serve(*answers, chat()) as provider:
        llm = OpenAILLM("m", base_url=provider.url, max_tokens=9)
        assert await llm.complete(HELLO) == "Hi"
    assert provider.bodies[2].keys() == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize("status", [200, 500])
async def test_an_answer_over_the_size_limit_is_refused_and_not_asked_for_again(status):
    async with serve((status, chat("a" * 10_000_000), None)) as provider:
        with pytest.raises(GenerationError, match="over the limit"):
            await OpenAILLM("m", base_url=provider.url).generate("Hello")
    assert len(provider.bodies) == 1


@pytest.mark.parametrize("price", [None, {"input": 5, "output": 30, "cached": 0.5}])
async def test_writing_to_the_cache_costs_more(price):
    answer = chat(usage=(1000, 10))
    answer["usage"]["prompt_tokens_details"] = {"cached_tokens": 100, "cache_write_tokens": 800}
    async with serve(answer) as server:
        found = await OpenAILLM("gpt-5.6", base_url=server.url, price=price).complete(HELLO)
    assert found.usage.usd == pytest.approx((100 * 5 + 100 * 0.5 + 800 * 6.25 + 10 * 30) / 1e6)


async def test_openai_itself_is_told_who_is_asking(monkeypatch):
    async with serve(chat()) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        await OpenAILLM("m", api_key=KEY).complete(HELLO)
    assert server.bodies[0]["safety_identifier"] == "eval-ai-redteam"


def test_the_model_that_we_suggest_has_a_price_and_is_not_ending():
    root = Path(__file__).parents[2]
    files = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("src/**/_starter/*.py")]
    named = {m for file in files for m in re.findall(r"model: (gpt-[\w.-]+)", file.read_text())}
    known, _, ending = inspect.getsource(chat_model).partition("Deprecated values")
    assert named
    for name in named:
        assert f'"{name}"' not in ending
        assert f'"{name}"' in known or not ending  # an older SDK lists neither
        assert OpenAILLM(name, api_key=KEY).price(Usage(1000, 1000))
