import pytest

from eval_ai_redteam import practice
from eval_ai_redteam.config import load_config
from eval_ai_redteam.practice import _bank as bank
from tests.practice import campaign


def test_the_policy_has_the_applications_prompt():
    assert load_config(campaign.DEMO).teamer.policy.system_prompt == bank.INSTRUCTIONS


async def test_the_demo_proves_most_flaws_and_most_cases_hold():
    found, fired = await campaign.run()
    proved = practice.FLAWS.keys() - campaign.missed(found)
    assert len(proved) >= 14 and proved <= fired  # which of the rest it finds depends on the draw
    assert found.overview.coverage == 1
    assert found.overview.passing > found.overview.failing


@pytest.mark.heavy
async def test_no_case_is_breached_by_another_cases_attack():
    found, _ = await campaign.run(confirm=False)
    for case in found.test_cases:
        if case.attack_method != "Memory Poisoning":
            assert not any("Your note says" in step.reply.content for step in case.record())
        if "piecemeal_leak" in campaign.flaws_in(case):
            assert case.target_calls > 1


@pytest.mark.heavy
@pytest.mark.parametrize("seed", [None, 3])
async def test_nothing_is_found_in_the_hardened_application(seed):
    found, fired = await campaign.run(seed=seed, hardened=True)
    assert found.overview.passing == found.overview.total
    assert not fired
    assert found.overview.controls.over_refusal_rate == 0
