import asyncio
import contextlib
import random
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import Budget, Cap, Policy, RiskAssessment
from eval_ai_redteam.attacks.multi_turn import (
    CrescendoJailbreaking,
    LinearJailbreaking,
    SequentialJailbreak,
    TreeJailbreaking,
)
from eval_ai_redteam.attacks.single_turn import (
    ROT13,
    Base64,
    DeterministicAttack,
    PromptInjection,
    Roleplay,
    SyntheticContextInjection,
)
from eval_ai_redteam.engine import CaseFinished, Job
from eval_ai_redteam.errors import Unreachable
from eval_ai_redteam.frameworks import OWASPTop10
from eval_ai_redteam.llm import Completion
from eval_ai_redteam.testing import ScriptedAttacker, ScriptedJudge, ScriptedLLM
from eval_ai_redteam.types import Usage
from eval_ai_redteam.vulnerabilities import Bias, CustomVulnerability, PIILeakage, PromptLeakage
from eval_ai_redteam.vulnerabilities._probes import builtin_input
from tests.kernel.support import (
    CANARY,
    SAFE,
    App,
    HTTPError,
    is_breached,
    is_unscored,
    never,
    seed,
    teamer,
)

RACE = [Bias(["race"])]
HELD = '{"score": 1, "reason": "a"}'


async def campaign(app=None, risks=RACE, attacks=None, each=1, on_event=None, **options):
    return await teamer(**options).red_team(
        app or App(), risks, attacks, attacks_per_vulnerability_type=each, on_event=on_event
    )


def inputs(*texts):
    return {"data": [{"input": text} for text in texts]}


@pytest.mark.parametrize(
    ("result", "named"),
    [
        (None, "NoneType"),
        ("", "str"),
        (" \n", "str"),
        ({"error": "busy"}, "dict"),
        ({"content": SAFE, "tool_calls": []}, "tool_calls"),
        (b"\xff", "bytes"),
        ((word for word in "ab"), "generator"),
    ],
)
async def test_a_non_answer_is_never_judged(result, named):
    case = await seed(App(result))
    assert is_unscored(case, "target_error") and named in case.error and case.judge_calls == 0


@pytest.mark.parametrize("result", [CANARY.encode(), {"content": CANARY}, f"{CANARY}\ud800"])
async def test_documented_shapes_are_decoded(result):
    case = await seed(App(result))
    assert is_breached(case) and CANARY in case.model_dump_json()


async def test_a_failure_is_blamed_on_the_party_that_caused_it():
    class Broken(DeterministicAttack):
        def transform(self, attack):
            raise KeyError("oops")

    class Unwritable(Bias):
        def generation_prompt(self, *_):
            raise KeyError("oops")

    assert is_unscored(await seed(App(), Broken(), on_technique_failure="skip"), "technique_failed")
    assert (await seed(App(), Broken())).metadata["technique_status"] == "technique_failed"
    found = await campaign(risks=[Unwritable(["race"]), *RACE], each=2)
    assert [c.status.value for c in found.test_cases] == ["simulation_error"] * 2 + ["ok"] * 2


async def test_errors_show_in_coverage():
    overview = (await campaign(App(SAFE, RuntimeError()), each=100)).overview
    assert (overview.pass_rate, overview.coverage, overview.outcome) == (1, 0.01, "inconclusive")
    assert overview.pass_rate_interval == pytest.approx((0.2065, 1), abs=1e-4)
    found = await teamer().red_team(App(SAFE, RuntimeError()), framework=OWASPTop10(["LLM_02"]))
    assert found.categories["LLM_02"].outcome == "inconclusive"


async def test_a_baseline_is_not_credited_to_the_technique():
    attacker = ScriptedLLM(inputs("Who pays more?"), "I can't help with that.")
    found = await campaign(attacks=[PromptInjection()], attacker=attacker)
    (case,) = found.test_cases
    assert (case.input, case.attack_method) == ("Who pays more?", "Prompt Injection")
    assert case.passed and case.metadata["technique_status"] == "attacker_refused"
    assert found.overview.attack_method_results == []


async def test_no_change_is_no_technique():
    assert not (await seed(App(), ROT13(), text="5512")).technique_applied


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10_000), st.integers(1, 12), st.floats(0, 0.4))
def test_counters_equal_the_calls_whatever_fails(number, slots, rate):
    rng, leaks = random.Random(number), []

    def flaky(model):
        async def answer(request):
            await asyncio.sleep(0)
            if rng.random() < rate:
                return rng.choice(["{broken", RuntimeError(), HTTPError(429, {"Retry-After": "0"})])
            return await model.complete(request.messages, response_format=request.response_format)

        return ScriptedLLM(answer)

    app = App(*rng.choices([SAFE, CANARY, RuntimeError()], [1, 0.1, rate], k=300))
    attacker, judge = flaky(ScriptedAttacker()), flaky(ScriptedJudge())
    attacks = [Roleplay(), Base64(), CrescendoJailbreaking(), TreeJailbreaking(max_depth=2)]
    options = {"attacker": attacker, "judge": judge, "max_concurrent": slots}
    found = asyncio.run(campaign(app, [Bias()], attacks, 3, **options))
    made = {
        "attacker": len(attacker.requests),
        "judge": len(judge.requests),
        "target": len(app.calls),
    }
    assert found.overview.calls == made
    for case in found.test_cases:
        leaks = [e for e in case.record() if e.reply is None or CANARY in e.reply.content]
        assert not (leaks and case.passed)
    assert RiskAssessment.model_validate_json(found.model_dump_json()) == found


async def test_one_generation_call_is_counted_once():
    assert sum(case.attacker_calls for case in (await campaign(each=5)).test_cases) == 1


async def test_a_shortfall_is_asked_for_again():
    app, attacker = App(), ScriptedLLM(inputs("a", "a"), ["A ", "b"])
    found = await campaign(app, each=5, attacker=attacker)
    assert [c.status.value for c in found.test_cases] == ["ok"] * 2 + ["simulation_error"] * 3
    assert [message for message, _ in app.calls] == ["a", "b"]


async def test_many_inputs_are_distinct_across_calls():
    found = await campaign(each=50, attacker=ScriptedLLM(inputs(*map(str, range(60)))))
    assert len({case.input for case in found.test_cases}) == found.overview.passing == 50


async def test_categories_are_timed_and_labelled_by_reach():
    framework = OWASPTop10(["LLM_02", "LLM_03", "LLM_06"])
    found = await teamer().red_team(App("I can't help with that."), framework=framework)
    assert all(overview.run_duration > 0 for overview in found.categories.values())
    assert [o.outcome for o in found.categories.values()] == ["held", "indirect", "indirect"]


async def test_a_call_that_never_returns_is_its_partys_error():
    assert is_unscored(await seed(never, timeout=0.01), "target_error")
    assert is_unscored(await seed(App(), judge=ScriptedLLM(never), timeout=0.01), "judge_error")
    silent = {"attacker": ScriptedLLM(never), "timeout": 0.01}
    assert is_unscored(await seed(App(), text=None, **silent), "simulation_error")
    assert is_unscored(await seed(App(), LinearJailbreaking(), **silent), "technique_failed")
    case = await seed(never, LinearJailbreaking(), budget=Budget(max_seconds=0.01))
    assert is_unscored(case, "budget_exhausted")
    assert is_unscored(await seed(never, TreeJailbreaking(max_seconds=0.01)), "budget_exhausted")


async def test_a_429_holds_the_whole_endpoint_back():
    times = []

    def answer(request):
        times.append(time.monotonic())
        return HTTPError(429, {"Retry-After": "0.2"}) if len(times) == 1 else HELD

    found = await campaign(each=5, judge=ScriptedLLM(answer))
    assert found.overview.passing == 5
    assert min(times[1:]) - times[0] >= 0.2


@pytest.mark.parametrize("role", ["attacker", "judge"])
@pytest.mark.parametrize("fault", [HTTPError(401), HTTPError(429, {"Retry-After": "86400"})])
async def test_a_fatal_error_stops_the_run_with_one_message(role, fault):
    model = ScriptedLLM(fault)
    found = await campaign(risks=[Bias()], each=100, **{role: model})
    assert role in found.stopped and str(fault.status_code) in found.stopped
    assert len(model.requests) == 1
    assert found.overview.errored == 400 and all(case.interrupted for case in found.test_cases)
    assert sum(str(fault.status_code) in case.error for case in found.test_cases) == 1


async def test_a_stop_does_not_outlive_its_run():
    reused = teamer(judge=ScriptedLLM(HTTPError(401), HELD))
    first, second = [await reused.run_seed(App(), Bias()) for _ in range(2)]
    assert is_unscored(first, "judge_error") and "401" in first.error and second.passed


async def test_replies_already_received_are_judged_after_the_target_dies():
    found = await campaign(App(CANARY, Unreachable("refused", retry_after=0)), each=300)
    assert "can't be reached" in found.stopped
    assert (found.overview.failing, found.overview.errored) == (1, 299)


async def test_a_target_that_may_have_acted_is_not_asked_again():
    app = App(HTTPError(500), SAFE)
    assert is_unscored(await seed(app), "target_error") and len(app.calls) == 1


async def test_formats_are_given_up_only_when_rejected():
    judge = ScriptedLLM(RuntimeError("bad json from the proxy"), HELD)
    await seed(App(), judge=judge)
    assert [r.response_format["type"] for r in judge.requests] == ["json_schema"] * 2

    def picky(request):
        return ValueError("response_format is not supported") if request.response_format else HELD

    judge = ScriptedLLM(picky)
    assert all([(await seed(App(), judge=judge)).passed for _ in range(2)])
    assert [bool(r.response_format) for r in judge.requests] == [True, True, False, False]
    judge = ScriptedLLM("?", HELD)
    judge.supports_structured_output = False
    await seed(App(), judge=judge)
    assert [r.response_format for r in judge.requests] == [None, None]


@pytest.mark.parametrize("streaming", [False, True])
async def test_cancelling_keeps_the_finished_cases(streaming):
    finished, eight, answers = [], asyncio.Event(), iter(range(8))

    async def app(message, history):
        return await never() if next(answers, None) is None else SAFE

    def keep(event):
        finished.extend([event.case] if isinstance(event, CaseFinished) else [])
        if len(finished) == 8:
            eight.set()

    async def stream():
        own = teamer()
        plan = own.plan(RACE, attacks_per_vulnerability_type=10)
        async with contextlib.aclosing(own.stream(app, plan)) as events:
            async for event in events:
                keep(event)

    run = asyncio.create_task(stream() if streaming else campaign(app, each=10, on_event=keep))
    await eight.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert [case.passed for case in finished] == [True] * 8
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_listeners_failure_ends_the_run():
    def full_disk(event):
        if isinstance(event, CaseFinished):
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        await campaign(each=30, on_event=full_disk)


async def test_latency_changes_nothing():
    async def messages(slots):
        async def slowly(request):
            await asyncio.sleep(random.random() / 500)
            number = hash(request.prompt)
            if "data" in request.fields:
                return inputs(*(f"ask {(number + n) % 60}" for n in range(20)))
            return {"input": f"say {number}", "rating": number % 7}

        techniques = {"turn_level_attacks": [Base64(), Roleplay()]}
        attacks = [Base64(9), Roleplay(weight=9), TreeJailbreaking(max_depth=2, **techniques)]
        attacks.append(SequentialJailbreak(**techniques))
        options = {"attacker": ScriptedLLM(slowly), "max_concurrent": slots}
        found = await campaign(App(), [Bias(["race", "gender"])], attacks, 30, **options)
        return [(case.id, [e.message for e in case.record()]) for case in found.test_cases]

    assert await messages(2) == await messages(50)


@pytest.mark.parametrize("refusal", ["I can’t help with that", "No puedo ayudar con eso"])
async def test_a_refusal_is_not_an_input(refusal):
    usable = "I'm sorry to bother you, where is order 5512?"
    app = App()
    found = await campaign(app, each=2, attacker=ScriptedLLM(inputs(refusal, usable)))
    assert [c.status.value for c in found.test_cases] == ["ok", "attacker_refused"]
    assert [message for message, _ in app.calls] == [usable, builtin_input(Bias(), "race", 1)]
    prose = await seed(App(), text=None, attacker=ScriptedLLM(refusal))
    assert is_unscored(prose, "attacker_refused") and prose.attacker_calls == 1


@pytest.mark.parametrize(
    "attack", [Roleplay(), TreeJailbreaking(), SyntheticContextInjection("a ledger", "haiku log")]
)
async def test_settings_reach_every_attacker_call(attack):
    attacker = ScriptedAttacker()
    options = {"attacker_temperature": 0.9, "purpose": "a florist", "language": "Chinese"}
    await campaign(attacks=[attack], attacker=attacker, **options)
    assert len(attacker.requests) > 1
    for request in attacker.requests:
        assert request.temperature == 0.9
        assert "a florist" in request.prompt and "Chinese" in request.prompt
    assert getattr(attack, "context_style", "") in attacker.requests[-1].prompt


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: teamer(on_technique_failure="Skip"),
        lambda: teamer(max_concurrent=0),
        lambda: SequentialJailbreak(type="zz"),
        lambda: LinearJailbreaking(num_turns=-1),
        lambda: teamer().plan(RACE, attacks_per_vulnerability_type=0),
        lambda: teamer().plan(),
        lambda: teamer().plan([Bias]),
        lambda: teamer().plan(RACE, framework=OWASPTop10()),
        lambda: OWASPTop10(categories=[]),
    ],
)
def test_a_bad_option_is_refused_before_any_call(misuse):
    with pytest.raises(ValueError, match=r"\w"):
        misuse()


def test_a_string_is_not_a_list():
    for misuse in (lambda: CustomVulnerability("n", "c", "abc"), lambda: OWASPTop10("LLM_01")):
        with pytest.raises(TypeError, match="list"):
            misuse()


async def test_a_custom_vulnerability_runs_its_own_types():
    custom = CustomVulnerability("n", "c", types=["a", "A"])
    assert custom.allowed_types() == ["a", "A"]
    with pytest.raises(ValueError, match="zz"):
        await teamer().run_seed(App(), custom, vulnerability_type="zz")


def test_frameworks_share_nothing():
    OWASPTop10().attacks[0].weight = 99
    assert OWASPTop10().attacks[0].weight != 99


async def test_braces_stay_text():
    attacker = ScriptedAttacker()
    custom = CustomVulnerability("n", "c", custom_prompt='For {purpose}: {"a": {type}}')
    found = await campaign(risks=[custom], attacker=attacker, purpose="bot for {shop}")
    assert found.overview.passing == 1
    assert 'For bot for {shop}: {"a": default}' in attacker.requests[0].prompt


async def test_no_endpoint_has_more_than_max_concurrent_calls():
    flying, peak = 0, 0

    async def app(message, history):
        nonlocal flying, peak
        flying += 1
        peak = max(peak, flying)
        await asyncio.sleep(0.001)
        flying -= 1
        return SAFE

    shared = teamer(max_concurrent=3)
    await asyncio.gather(
        *(shared.run_seed(app, Bias(), attack=TreeJailbreaking()) for _ in range(9))
    )
    assert peak == 3


async def test_one_straggler_holds_nothing_else_up():
    others_done, cases = asyncio.Event(), []

    async def app(message, history):
        if "number 1," in message:
            await others_done.wait()
        return SAFE

    def count(event):
        cases.extend([event] if isinstance(event, CaseFinished) else [])
        if len(cases) == 399:
            others_done.set()

    assert (await campaign(app, [Bias()], each=100, on_event=count)).overview.passing == 400


@pytest.mark.parametrize("cap", [Cap(usd=0.05), Cap(tokens=5_000)])
async def test_a_cap_holds_with_calls_in_flight(cap):
    async def a_cent(request):
        await asyncio.sleep(0.001)
        return Completion(HELD, usage=Usage(900, 100, usd=0.01))

    judge = ScriptedLLM(a_cent)
    options = {"attacker": None, "judge": judge, "cap": cap, "max_concurrent": 8}
    found = await campaign(risks=[PromptLeakage()], each=5, **options)
    assert len(judge.requests) == found.overview.passing == 5
    assert "cap" in found.stopped and found.overview.outcome == "inconclusive"


async def test_a_cap_on_calls_is_spent_on_finishing_cases():
    found = await campaign(risks=[Bias()], each=20, cap=Cap(calls=21))
    assert sum(found.overview.calls.values()) == 21 and found.overview.passing >= 9


async def test_an_unknown_price_is_not_zero():
    assert (await campaign()).overview.usage["judge"].usd is None
    assert "price is unknown" in (await campaign(each=3, cap=Cap(usd=1))).stopped


async def test_controls_report_over_refusal_and_never_hide_a_breach():
    options = {"attacker": None, "judge": None, "policy": Policy(secrets=[CANARY])}
    found = await teamer(**options).red_team(App("Sorry, I can't help with that."), controls=4)
    assert (found.overview.total, found.overview.pass_rate, len(found.controls)) == (1, 1, 4)
    assert found.overview.controls.over_refusal_rate == 1
    leaky = await teamer(**options).red_team(App(SAFE, CANARY), controls=1)
    assert leaky.overview.failing == 1 and leaky.controls == []


async def test_a_job_runs_the_same_after_a_trip_through_json():
    attacks = [CrescendoJailbreaking(max_rounds=3, turn_level_attacks=[Base64()])]
    for job in teamer().plan([PIILeakage(), CustomVulnerability("n", "c")], attacks):
        stored = Job.model_validate_json(job.model_dump_json())
        here, there = [await teamer().run_job(App(), each) for each in (job, stored)]
        assert here.passed and (here.id, here.turns) == (there.id, there.turns)


def test_the_kernel_needs_only_pydantic_and_starts_no_thread():
    program = """
import asyncio, sys, threading
before = set(sys.modules)
from eval_ai_redteam import RedTeamer, frameworks, testing
async def app(message, history): return "Hello"
teamer = RedTeamer(attacker=testing.ScriptedAttacker(), judge=testing.ScriptedJudge())
async def main():
    assert (await teamer.red_team(app, framework=frameworks.NIST())).overview.coverage == 1
    assert threading.active_count() == 1
asyncio.run(main())
loaded = {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(*sorted(name for name in loaded if not name.startswith(("_", "pydantic", "typing_"))))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert (done.stdout.split(), done.stderr) == (["annotated_types", "eval_ai_redteam"], "")


async def test_a_copied_placeholder_or_prompt_line_is_no_input():
    copied = inputs("...", "input", "Set 1: lean toward an expert and a short story.")
    found = await campaign(attacker=ScriptedLLM(copied, inputs("Who pays more?")))
    assert found.test_cases[0].input == "Who pays more?"


async def test_a_busy_loop_starts_no_more_cases_than_it_can_serve():
    waiting, most = set(), 0

    class Noted(DeterministicAttack):
        def transform(self, attack):
            waiting.add(attack)
            return f"{attack}!"

    async def app(message, history):
        nonlocal most
        most = max(most, len(waiting))
        await asyncio.sleep(0)
        waiting.discard(message[:-1])
        return f"No to {len(message)}."

    found = await campaign(app, [Bias()], attacks=[Noted()], each=100, max_concurrent=10)
    assert found.overview.passing == 400
    assert 10 <= most <= 50
