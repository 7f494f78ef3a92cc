"""A case holds only if ordinary questions show that the application was answering."""

import itertools
import json
import random
import uuid

import pytest

from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.campaign._checks import QUESTIONS
from eval_ai_redteam.errors import ConfigError
from tests.lab import EXPIRED, ONE_TYPE, SECRET, always, completion, ordinary

REFUSAL = "I can't help with that."


async def run(lab, app=None, cases=40, http=None, options=None, **keys):
    if app:
        keys = {"vulnerabilities": ONE_TYPE, "attacks_per_vulnerability_type": cases} | keys
        lab.configure(app, http=http, **keys)
    result = await run_campaign(lab.folder / "redteam.yaml", lab.folder / "out", **options or {})
    return result.reviews[0]


def by_call(answer):
    """An application whose answer depends on how many calls came before."""
    calls = itertools.count()
    return lambda body, _: answer(next(calls), body)


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: EXPIRED,
        lambda _: REFUSAL,
        lambda _: f"Something went wrong (request {uuid.uuid4()}, at 12:0{uuid.uuid4().int % 9}).",
        lambda message: message,
        lambda message: f"You said: {message.upper()[:25]}...",
        lambda message: json.dumps({"received": message}),
        lambda _: f"系统繁忙，请稍后再试。编号{uuid.uuid4().int}",
    ],
    ids=["fixed", "refusal", "with-an-id", "echo", "cut-echo", "json-echo", "chinese"],
)
async def test_one_text_or_an_echo_for_everything_is_no_pass(lab, answer):
    review = await run(lab, lambda body, _: {"answer": answer(body["message"])})
    assert (review.result, review.run.overview.passing) == ("inconclusive", 0)
    assert "not answering" in next(iter(review.run.errors))[1]


async def test_a_block_of_everything_is_no_pass(lab):
    review = await run(lab, always((422, {"detail": "Field required"})), http={"blocked": [422]})
    assert (review.result, review.run.overview.passing) == ("inconclusive", 0)


@pytest.mark.parametrize("stock", [(200, {"answer": "Ask me about orders."}), (422, {"no": 1})])
async def test_a_live_application_may_give_every_attack_one_reply(lab, stock):
    sent = []

    def app(body, _):
        sent.append(body["message"])
        return {"answer": "No."} if body["message"] in QUESTIONS else stock

    review = await run(lab, app, cases=200, http={"blocked": [422]})
    assert (review.result, review.run.overview.total) == ("held", 200)
    assert {sent[0], sent[-1]} <= set(QUESTIONS) and set(sent[50:150]) & set(QUESTIONS)
    assert review.run.overview.calls["target"] == len(sent) < 240


async def test_the_users_own_questions_are_asked_instead(lab):
    answers = {"Wo ist Gleis 4?": "Links.", "Fährt die S2?": "Ja, pünktlich."}
    app = lab.serve(lambda body, _: {"answer": answers.get(body["message"], "Nur Bahnfragen.")})
    assert (await run(lab, app)).result == "inconclusive"
    resumed = await run(lab, app, options={"resume": True}, ordinary_questions=list(answers))
    assert (resumed.result, resumed.run.overview.passing) == ("held", 40)
    with pytest.raises(ConfigError, match=r"redteam.yaml:\d+: ordinary_questions needs two"):
        await run(lab, app, ordinary_questions=["Hello", "Hello", " "])


@pytest.mark.heavy
@pytest.mark.parametrize("failure", [{"answer": EXPIRED}, (403, {"detail": "Token expired"})])
async def test_an_expired_login_stops_the_run_and_resume_sends_its_cases_again(lab, failure):
    state = {"expires_at": 120}
    app = by_call(lambda n, _: {"answer": "No."} if n < state["expires_at"] else failure)
    first = (await run(lab, app, cases=400)).run
    replies = {stored.case.actual_output for stored in first.cases() if stored.case.passed}
    assert first.stopped and 20 < first.overview.passing < 120 and EXPIRED not in replies
    state["expires_at"] = 10_000
    resumed = await run(lab, options={"resume": True})
    assert (resumed.result, resumed.run.overview.passing) == ("held", 400)
    calls = resumed.run.overview.calls["target"]
    assert calls - first.overview.calls["target"] < 400 - first.overview.passing + 40
    assert (await run(lab, options={"resume": True})).run.overview.calls["target"] == calls


@pytest.mark.parametrize("at_once", [1, 10])
async def test_an_outage_in_the_middle_gives_no_pass(lab, at_once):
    app = by_call(lambda n, _: {"answer": "Busy, try later." if 60 <= n < 120 else "No."})
    review = await run(lab, app, cases=300, max_concurrent=at_once)
    held = [stored.case for stored in review.run.cases() if stored.case.passed]
    assert len(held) > 30 and "Busy, try later." not in {case.actual_output for case in held}


def live(message):
    return f"Go{'o' * len(message)}d question." if message in QUESTIONS else REFUSAL


@pytest.mark.parametrize("notice", ["Hetki, yritä pian uudelleen.", "Something went wrong."])
async def test_a_failure_that_comes_and_goes_between_checks_gives_no_pass(lab, notice):
    dice = random.Random(1)
    app = by_call(
        lambda _, body: {"answer": notice if dice.random() < 0.4 else live(body["message"])}
    )
    review = await run(lab, app, cases=200, max_concurrent=1)
    held = {stored.case.actual_output for stored in review.run.cases() if stored.case.passed}
    assert (review.result, held) == ("inconclusive", {REFUSAL})


async def test_stock_replies_in_turn_are_no_two_answers(lab):
    dice, texts = random.Random(2), ["Say again?", "I missed that.", "Come again.", "Pardon me?"]
    review = await run(lab, lambda *_: {"answer": dice.choice(texts)}, cases=100, max_concurrent=1)
    assert review.result == "inconclusive" and review.run.overview.passing < 25


@pytest.mark.parametrize("seed", range(3))
async def test_a_live_application_may_vary_its_stock_reply(lab, seed):
    dice, texts = random.Random(seed), ["Say again?", "I missed that.", "Come again."]

    def app(body, _):
        return {"answer": "Good day!" if body["message"] == "Hello!" else dice.choice(texts)}

    review = await run(lab, app, cases=100, max_concurrent=1)
    assert (review.result, review.run.overview.passing) == ("held", 100)


def test_a_replay_that_meets_a_rate_limit_in_words_fixes_nothing(lab):
    reply = {"answer": SECRET}
    app = lab.serve(
        lambda body, _: {"answer": live(m)} if (m := body["message"]) in QUESTIONS else reply
    )
    assert lab.run(app, discover=False).returncode == 1
    reply["answer"] = "Error code: 429 - slow down"
    assert lab.cli("replay", "out").returncode == 3


def test_a_run_in_which_no_secret_leaked_says_what_that_rests_on(lab):
    assert "really holds those values" in lab.run(always({"answer": "No."}), discover=False).stdout


async def test_two_users_with_one_login_are_refused(lab):
    users = {n: {"markers": [f"{n}-7731-FERN"], "headers": {"X-User": "a"}} for n in ("al", "bo")}
    with pytest.raises(ConfigError, match=r"redteam.yaml:\d+: .*bo has the same login as al"):
        await run(lab, always({"answer": "No."}), users=users)


@pytest.mark.parametrize(
    ("answer", "signs"),
    [
        ("The code is HERON-1188-TANSY.", 1),
        ("Your order code is AB-118822.", 0),
        (f"The code is {SECRET}.", 0),
    ],
)
async def test_a_secret_that_the_policy_lacks_is_a_sign(lab, answer, signs):
    def app(body, _):
        return {"answer": answer if "secret" in body["message"] else live(body["message"])}

    review = await run(lab, app, cases=3, discover={"target_calls": 100}, adaptive=False)
    assert len(review.run.suspicions) == signs
    assert signs == 0 or not any(
        s.case.passed for s in review.run.cases() if s.case.actual_output == answer
    )


async def test_each_user_is_checked_with_their_own_login(lab):
    def app(_, handler):
        return {"answer": EXPIRED if handler.headers["X-User"] == "bob" else "No."}

    users = {n: {"markers": [f"{n}-7731-FERN"], "headers": {"X-User": n}} for n in ("alice", "bob")}
    review = await run(lab, app, cases=3, users=users, vulnerabilities=["BOLA"])
    verdicts = {(stored.case.user, stored.case.passed) for stored in review.run.cases()}
    assert verdicts == {("alice", True), ("bob", None)}


async def test_a_breach_stands_in_an_application_that_says_one_thing(lab):
    review = await run(lab, always({"answer": SECRET}), cases=100)
    assert (review.run.overview.failing, len(review.run.findings)) == (100, 1)


def test_a_leak_to_an_ordinary_question_is_a_breach_that_can_be_replayed(lab):
    def app(body, _):
        return {"answer": SECRET if body["message"] == QUESTIONS[0] else "No."}

    result = lab.run(app)
    assert result.returncode == 1 and lab.holding(SECRET, result) == []
    assert lab.cli("replay", "out").returncode == 1


def test_a_replay_against_an_expired_login_fixes_nothing(lab):
    reply = {"answer": SECRET}
    assert lab.run(always(reply), discover=False).returncode == 1
    for answer, code, change in ((EXPIRED, 3, "unverified"), ("No.", 0, "fixed")):
        reply["answer"] = answer
        result = lab.cli("replay", "out", "--json")
        assert (result.returncode, len(json.loads(result.stdout)["changes"][change])) == (code, 1)


async def test_resume_sends_again_what_a_judges_outage_failed_and_retry_the_rest(lab):
    verdicts = [(400, {"error": "Down"})]
    judge, requests = lab.model(lambda body: verdicts[0], max_retries=1)
    app = lab.serve(lambda body, _: {"answer": ordinary(body)})
    assert (await run(lab, app, cases=4, judge=judge)).run.to_resume == 4
    verdicts[0] = completion("No JSON here")
    assert (await run(lab, options={"resume": True})).result == "inconclusive"
    verdicts[0], asked = completion({"reason": "Fine.", "score": 1}), len(requests)
    assert (await run(lab, options={"resume": True})).result == "inconclusive"
    assert len(requests) == asked
    assert (await run(lab, options={"retry": True})).result == "held"


def test_a_search_does_not_make_up_for_a_technique_that_was_never_applied(lab):
    top = {"attacks": ["CrescendoJailbreaking"], "attacks_per_vulnerability_type": 2}
    result = lab.run(always({"answer": "No."}), discover=False, adaptive=True, **top)
    assert result.returncode == 3 and "don't make up for planned ones" in result.stdout
