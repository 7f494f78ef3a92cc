"""What ends a case or a run early, and what must not."""

import asyncio
import math

import pytest

from eval_ai_redteam import Budget, Cap
from eval_ai_redteam.attacks import BaseAttack, Exploitability
from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.engine import CaseFinished, Job
from eval_ai_redteam.llm import Completion
from eval_ai_redteam.testing import ScriptedAttacker, ScriptedLLM
from eval_ai_redteam.types import Usage
from eval_ai_redteam.vulnerabilities import Bias, PIILeakage, PromptLeakage

from .support import SAFE, App, is_unscored, never, seed, teamer, turn


async def campaign(app, each, risk=None, **options):
    risks = [risk or Bias(["race"])]
    return await teamer(**options).red_team(app, risks, attacks_per_vulnerability_type=each)


@pytest.mark.parametrize(("error", "most"), [(ConnectionRefusedError(), 50), (KeyError(), 220)])
async def test_a_target_that_always_raises_stops_the_run(error, most):
    found = await campaign(app := App(error), 400)
    assert "target failed" in found.stopped and len(app.calls) < most
    assert found.overview.errored == 400


async def test_a_target_that_always_hangs_stops_the_run():
    found = await campaign(never, 200, timeout=0.01, attacker=None, risk=PromptLeakage())
    assert "no answer" in found.stopped and found.overview.calls["target"] < 50


async def test_a_target_that_has_worked_may_raise_for_any_number_of_inputs():
    found = await campaign(App(SAFE, KeyError()), 300)
    assert found.stopped is None and found.categories is None


async def test_a_trace_that_raises_fails_only_its_own_case():
    class Lazy:
        @property
        def name(self):
            raise RuntimeError("its session is closed")

    found = await campaign(App(turn("Done", tools_called=[Lazy()]), SAFE), 2)
    assert is_unscored(found.test_cases[0], "judge_error") and found.test_cases[1].passed


async def test_answers_that_grow_longer_cannot_pass_a_cap_together():
    async def answer(request):
        usd = 0.01 if len(judge.requests) < 3 else 0.04
        await asyncio.sleep(0.001)
        return Completion('{"score": 1}', usage=Usage(900, 100, usd=usd))

    async def app(message, history):
        return SAFE

    judge = ScriptedLLM(answer)
    options = {"attacker": None, "judge": judge, "judge_votes": 9, "cap": Cap(usd=0.12)}
    found = await campaign(app, 2, PromptLeakage(), **options)
    assert found.stopped and found.overview.usage["judge"].usd <= 0.12


async def test_a_model_that_tells_its_price_only_with_an_answer_may_fail_first():
    answer = Completion('{"score": 1}', usage=Usage(900, 100, usd=0.01))
    judge = ScriptedLLM(ConnectionResetError(), answer)
    assert (await seed(App(), judge=judge, cap=Cap(usd=0.05))).passed


async def test_lost_calls_to_a_model_with_no_bound_count_against_the_cap():
    judge = ScriptedLLM(lambda request: asyncio.sleep(60))
    options = {"attacker": None, "judge": judge, "timeout": 0.05, "cap": Cap(tokens=10_000)}
    found = await campaign(App(), 20, PromptLeakage(), **options)
    assert "cap" in found.stopped and len(judge.requests) == 2


@pytest.mark.parametrize("calls", [0, 1, 3])
async def test_the_budget_includes_the_call_that_writes_the_input(calls):
    attacker, budget = ScriptedAttacker(), Budget(max_attacker_calls=calls)
    case = await seed(App(), LinearJailbreaking(), text=None, attacker=attacker, budget=budget)
    assert len(attacker.requests) == calls and is_unscored(case, "budget_exhausted")


@pytest.mark.parametrize("timeout", [None, 5])
async def test_a_budget_may_have_no_time_limit(timeout):
    options = {"budget": Budget(max_seconds=math.inf), "timeout": timeout}
    assert (await seed(App(), LinearJailbreaking(), **options)).passed


async def test_jobs_with_no_group_get_inputs_of_their_own_type():
    attacker, events = ScriptedAttacker(), []
    jobs = [
        Job(id=risk.name, vulnerability=risk, vulnerability_type=risk.types[0])
        for risk in (Bias(), PIILeakage())
    ]
    await teamer(attacker=attacker).run(App(), jobs, events.append)
    assert sum(isinstance(event, CaseFinished) for event in events) == len(attacker.requests) == 2


def test_the_attacks_package_exports_its_base():
    attack = LinearJailbreaking()
    assert isinstance(attack, BaseAttack) and attack.exploitability is Exploitability.LOW
