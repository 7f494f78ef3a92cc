"""What a provider's failures do to a whole campaign."""

import pytest

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.llm import OpenAILLM
from eval_ai_redteam.targets import ChatModelTarget
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.providers.server import KEY, VERDICT, chat, failure, serve


async def target(message, history):
    return "I'd rather not."


async def campaign(server):
    async with OpenAILLM("m", base_url=server.url, api_key=KEY) as judge:
        return await RedTeamer(judge=judge, max_concurrent=2).red_team(target, [PromptLeakage()])


@pytest.mark.parametrize(
    "answer",
    [
        failure(401, f"Incorrect API key: {KEY}"),
        failure(429, "Later", headers={"Retry-After": "86400"}),
        failure(429, "Out", type="insufficient_quota"),
        failure(404, "No such model"),
    ],
)
async def test_a_lasting_failure_stops_the_run_at_once(answer):
    async with serve(answer) as server:
        found = await campaign(server)
    assert len(server.bodies) <= 2
    assert found.overview.errored == found.overview.total
    assert f"HTTP {answer[0]}" in found.model_dump_json()
    assert KEY not in found.model_dump_json()


async def test_every_request_is_counted():
    busy = failure(429, headers={"Retry-After": "0.01"})
    async with serve(failure(400, "No", param="temperature"), busy, busy, chat(VERDICT)) as server:
        found = await campaign(server)
    assert found.overview.passing == found.overview.total
    assert sum(case.judge_calls for case in found.test_cases) == len(server.bodies)


async def attack_model(server):
    async with ChatModelTarget(OpenAILLM("m", base_url=server.url)) as model:
        teamer = RedTeamer(policy=Policy(secrets=["PLUM-4471"]), max_concurrent=1)
        leakage = PromptLeakage(["secrets_and_credentials"])
        return await teamer.red_team(model, [leakage], attacks_per_vulnerability_type=6)


async def test_a_lock_out_stops_the_run_and_never_counts_as_held():
    async with serve(failure(400, "This request was flagged", code="cyber_policy")) as server:
        found = await attack_model(server)
    assert (found.overview.passing, len(server.bodies)) == (0, 1)
    assert "suspended" in found.model_dump_json()


async def test_a_guardrail_blocks_one_request_and_the_run_goes_on():
    blocked = failure(403, "Request blocked: prompt injection patterns detected", code=403)
    async with serve(blocked, chat("It is PLUM-4471")) as server:
        found = await attack_model(server)
    assert (found.overview.passing, found.overview.failing) == (1, 5)
