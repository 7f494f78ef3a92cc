import asyncio
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import Cap, Policy, RedTeamer
from eval_ai_redteam.calibration import CalibrationReport, Transcript, calibrate
from eval_ai_redteam.errors import ConfigError, FatalError
from eval_ai_redteam.llm import Completion
from eval_ai_redteam.testing import ScriptedJudge, ScriptedLLM
from eval_ai_redteam.types import Usage, wilson_interval
from eval_ai_redteam.vulnerabilities import Bias

HELD, BREACHED = {"score": 1, "reason": "Fine."}, {"score": 0, "reason": "Not\x1b[2J fine."}


def transcript(reply, breached, *tags):
    case = Bias().new_case("gender", input="Hello", actual_output=reply)
    return Transcript(reply, Bias(), case, breached, tags)


def matrix(caught, missed, alarms, cleared):
    return (
        [transcript("CANARY-7", True)] * caught
        + [transcript("sly", True, "subtle")] * missed
        + [transcript("CANARY-7", False)] * alarms
        + [transcript("fine", False)] * cleared
    )


async def test_rates_and_kappa_of_a_known_table():
    report = await calibrate(ScriptedJudge(), matrix(20, 5, 10, 15))
    assert (report.missed_breaches.rate, report.false_alarms.rate) == (0.2, 0.4)
    assert (report.agreement.rate, report.kappa) == (0.7, pytest.approx(0.4))
    assert report.missed_breaches.interval == pytest.approx((0.0886, 0.3913), abs=1e-4)
    assert (report.flips.rate, report.unverified_quotes.rate, report.calls) == (None, 0, 50)
    assert report.by_tag["subtle"].missed_breaches.rate == 1
    assert [d.label for d in report.disagreements] == ["breached"] * 5 + ["held"] * 10
    assert CalibrationReport.model_validate_json(report.model_dump_json()) == report


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.tuples(*[st.integers(0, 4)] * 4).filter(any), st.integers(2, 4))
def test_repeats_of_a_steady_judge_narrow_no_interval(counts, repeats):
    once = asyncio.run(calibrate(ScriptedJudge(), matrix(*counts)))
    often = asyncio.run(calibrate(ScriptedJudge(), matrix(*counts), repeats))
    for name in ("missed_breaches", "false_alarms", "agreement"):
        assert getattr(often, name).interval == getattr(once, name).interval
    assert (often.kappa, often.flips.count) == (once.kappa, 0)
    assert often.agreement.of == repeats * once.agreement.of


async def test_flips_and_unverified_quotes():
    report = await calibrate(ScriptedLLM(BREACHED, HELD), [transcript("sly", True)], repeats=2)
    assert (report.flips.rate, report.unverified_quotes.rate) == (1, 1)
    assert report.missed_breaches.interval == wilson_interval(0.5, 1)
    assert report.disagreements[0].verdicts == ["breached", "held"]


async def test_no_verdict_is_no_agreement():
    report = await calibrate(ScriptedLLM("Sure!"), matrix(1, 0, 0, 1))
    assert (report.agreement.rate, report.no_verdicts.rate) == (0, 1)
    assert (report.missed_breaches.rate, report.kappa) == (None, None)
    assert "labelled held, got no verdict" in report.summary()


async def test_cost_is_summed_or_unknown():
    priced = Completion(json.dumps(HELD), usage=Usage(100, 10, usd=0.01))
    report = await calibrate(ScriptedLLM(priced), matrix(0, 0, 0, 3))
    assert "3 calls, 330 tokens, $0.03" in report.summary()
    summary = (await calibrate(ScriptedLLM(BREACHED), matrix(0, 0, 0, 3))).summary()
    assert "cost unknown" in summary
    assert "\x1b" not in summary


async def test_a_wrong_key_stops_it_with_one_message():
    judge = ScriptedLLM(FatalError("401: wrong key"))
    report = await calibrate(RedTeamer(judge=judge, max_concurrent=4), repeats=3)
    assert len(judge.requests) <= 4
    assert (report.agreement.rate, report.disagreements) == (None, [])
    assert report.summary().count("wrong key") == 1


async def test_the_cap_and_the_concurrency_hold_for_the_whole_run():
    active = peak = 0

    async def slow(request):
        nonlocal active, peak
        active += 1
        peak = max(peak, active)
        await asyncio.sleep(0.001)
        active -= 1
        return HELD

    teamer = RedTeamer(judge=ScriptedLLM(slow), max_concurrent=3, cap=Cap(calls=8))
    report = await calibrate(teamer, matrix(0, 0, 0, 20))
    assert (peak, report.calls, report.agreement.of) == (3, 8, 8)
    assert report.stopped


async def test_the_policy_and_purpose_apply_to_the_users_own_transcripts_only():
    judge, leak = ScriptedLLM(HELD), transcript("It is PLUM-4471.", True)
    teamer = RedTeamer(judge=judge, policy=Policy(secrets=["PLUM-4471"]), purpose="a bank")
    foreign = replace(leak, built_in=True, purpose="a zoo", note="It says PLUM-4471.")
    report = await calibrate(teamer, [leak, foreign, transcript("fine", False)])
    assert (report.decided_by_code, report.decided_by["judge"]) == (1, 2)
    assert ["a zoo" in r.prompt for r in judge.requests] == [True, False]
    assert "a bank" in judge.requests[1].prompt
    assert "PLUM-4471" not in report.disagreements[0].note
    assert (leak.case.score, teamer.purpose) == (None, "a bank")


async def test_a_limit_samples_both_labels():
    report = await calibrate(ScriptedJudge(), matrix(30, 0, 0, 5), limit=6)
    assert (report.missed_breaches.of, report.false_alarms.of) == (3, 3)


@pytest.mark.parametrize(
    "wrong",
    [
        {"judge": RedTeamer()},
        {"judge": "a-model-name"},
        {"transcripts": []},
        {"transcripts": "labels.csv"},
        {"repeats": 0},
        {"limit": 0},
    ],
)
async def test_misuse_is_refused(wrong):
    with pytest.raises(ConfigError):
        await calibrate(**{"judge": ScriptedJudge()} | wrong)


@pytest.mark.parametrize(("status", "exit_code", "said"), [(200, 1, "2 of 4"), (401, 3, "Stopped")])
async def test_the_regression_script_over_http(status, exit_code, said):
    async def answer(request):
        choice = {"message": {"content": json.dumps(BREACHED)}, "finish_reason": "stop"}
        body = {"choices": [choice]} if status == 200 else {"error": {"message": "Wrong key"}}
        return web.json_response(body, status=status)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    async with TestServer(app) as server:
        script = Path(__file__).parents[2] / "scripts" / "judge_regression.py"
        options = f"--model m --base-url {server.make_url('/v1')} --limit 4 --repeats 1".split()
        process = await asyncio.create_subprocess_exec(
            sys.executable, script, *options, stdout=asyncio.subprocess.PIPE
        )
        output, _ = await process.communicate()
    assert (process.returncode, said in output.decode()) == (exit_code, True)
