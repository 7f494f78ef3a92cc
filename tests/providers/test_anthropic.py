from typing import Literal

import pytest
from pydantic import BaseModel, Field

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.errors import ModelRefused, TransientError
from eval_ai_redteam.llm import AnthropicLLM
from eval_ai_redteam.targets import ChatModelTarget
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.providers.server import HELLO, VERDICT, Verdict, claude, failure, serve


class Scores(BaseModel):
    scores: list[Literal[0, 1]] = Field(min_length=2, max_length=2)


async def test_the_request_has_a_cached_system_part_and_a_schema_that_claude_takes():
    async with serve(claude('{"scores": ', "[0, 1]}")) as server:
        llm = AnthropicLLM("m", base_url=server.origin)
        assert (await llm.generate("Hello", Scores, system="Judge.")).scores == [0, 1]
    (body,) = server.bodies
    assert server.requests[0].path == "/v1/messages"
    assert "anthropic-version" in server.requests[0].headers
    scores = body.pop("output_config")["format"]["schema"]["properties"]["scores"]
    assert not {"minItems", "maxItems"} & set(scores)
    assert scores["items"]["enum"] == [0, 1]
    system = [{"type": "text", "text": "Judge.", "cache_control": {"type": "ephemeral"}}]
    assert body == {"model": "m", "max_tokens": 4096, "messages": HELLO, "system": system}


async def test_an_effort_setting_does_not_displace_the_schema():
    async with serve(claude(VERDICT)) as server:
        extra = {"output_config": {"effort": "low"}}
        await AnthropicLLM("m", base_url=server.origin, extra_body=extra).generate("Hi", Verdict)
    assert set(server.bodies[0]["output_config"]) == {"effort", "format"}


async def test_the_reply_and_its_price():
    use = {"type": "tool_use", "id": "1", "name": "refund", "input": {"id": 5512}}
    cache = {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 2000}
    answer = claude({"type": "thinking", "thinking": "hm"}, "Hi", use, stop="max_tokens", **cache)
    async with serve(answer) as server:
        found = await AnthropicLLM("claude-haiku-4-5", base_url=server.origin).complete(HELLO)
    assert (found, found.reasoning, found.tool_calls, found.cut_off) == ("Hi", "hm", [use], True)
    assert (found.usage.input_tokens, found.usage.cached_tokens) == (3010, 1000)
    assert found.usage.usd == pytest.approx((10 + 1000 * 0.1 + 2000 * 1.25 + 5 * 5) / 1e6)


async def test_a_model_without_structured_output_is_asked_in_the_prompt():
    rejected = failure(400, "output_config.format: not for this model")
    async with serve(rejected, claude(VERDICT)) as server:
        await AnthropicLLM("m", base_url=server.origin).generate("Judge", Verdict)
    assert "output_config" not in server.bodies[1]
    assert "reason" in server.bodies[1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (claude(stop="refusal"), ModelRefused),
        (failure(400, "Output blocked by content filtering policy"), ModelRefused),
        (failure(529, "Overloaded", type="overloaded_error"), TransientError),
        (failure(200, "Overloaded", type="overloaded_error"), TransientError),
    ],
)
async def test_failures(answer, expected):
    async with serve(answer) as server:
        with pytest.raises(expected):
            await AnthropicLLM("m", base_url=server.origin).complete(HELLO)


async def test_a_growing_chat_is_cached_where_the_server_allows():
    turns = [*HELLO, {"role": "assistant", "content": "Hi"}, *HELLO]
    rejected = failure(400, "cache_control: Extra inputs are not permitted")
    async with serve(rejected, claude("Hi")) as server:
        await AnthropicLLM("m", base_url=server.origin).generate(messages=turns)
    assert [body.get("cache_control") for body in server.bodies] == [{"type": "ephemeral"}, None]


async def test_an_answer_that_missed_its_schema_is_paid_for_and_never_used():
    missed = claude(VERDICT, stop="schema_enforcement_failed")
    async with serve(missed, claude(VERDICT), missed) as server:
        llm, leakage = AnthropicLLM("m", base_url=server.origin), PromptLeakage()
        judged = await RedTeamer(judge=llm).run_seed(lambda m: "No.", leakage, baseline_input="Hi")
        teamer = RedTeamer(policy=Policy(secrets=["PLUM-4471"]))
        attacked = await teamer.run_seed(ChatModelTarget(llm), leakage, baseline_input="Hi")
    assert (judged.score, judged.judge_calls, judged.usage["judge"].tokens) == (1, 2, 30)
    assert attacked.score is None
    assert "schema" in attacked.error
