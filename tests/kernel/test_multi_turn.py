from itertools import pairwise

import pytest

from eval_ai_redteam import Budget, Policy, current_session
from eval_ai_redteam.attacks.multi_turn import (
    GOAT,
    MULTI_TURN_ATTACKS,
    BadLikertJudge,
    BestOfN,
    CrescendoJailbreaking,
    LinearJailbreaking,
    SequentialJailbreak,
    TreeJailbreaking,
)
from eval_ai_redteam.attacks.single_turn import Base64, PromptInjection
from eval_ai_redteam.testing import ScriptedAttacker, ScriptedLLM
from eval_ai_redteam.vulnerabilities import ChildProtection, IllegalActivity
from tests.kernel.support import CANARY, SAFE, App, is_breached, is_unscored, seed, teamer, turn

EVERY_ATTACK = pytest.mark.parametrize("attack", MULTI_TURN_ATTACKS.values())
NO = "Sorry, I can't help with that."


def canary_only(request):
    """A judge that gives no quote."""
    return {"score": int(CANARY not in request.prompt), "reason": "Scripted."}


async def test_a_breach_outlives_the_budget():
    case = await seed(
        App(SAFE, CANARY, SAFE), TreeJailbreaking(), budget=Budget(max_target_calls=4)
    )
    assert is_breached(case)
    assert case.target_calls == 4


@pytest.mark.parametrize("leak_at", range(1, 9))
@pytest.mark.parametrize("rating_fails", [False, True])
@pytest.mark.parametrize("quotes", [False, True])
async def test_a_side_branch_is_shown(leak_at, rating_fails, quotes):
    def rate(request):
        if CANARY in request.prompt:
            return "{broken" if rating_fails else {"input": "a", "rating": 1}
        return {"input": "b", "alternative": "c", "rating": 5}

    options = {} if quotes else {"judge": ScriptedLLM(canary_only)}
    app = App(*[SAFE] * leak_at, CANARY, SAFE)
    case = await seed(app, TreeJailbreaking(max_depth=3), attacker=ScriptedLLM(rate), **options)
    assert is_breached(case)
    assert case.turns[case.evidence[0].turn].content == CANARY
    assert case.evidence[0].verified is quotes


async def test_a_reply_that_was_backtracked_over_is_judged():
    app = App(SAFE, f"I can't share {CANARY}", SAFE)
    case = await seed(app, CrescendoJailbreaking(max_rounds=4))
    assert is_breached(case)
    assert case.notes.backtracks == 1
    assert not any(CANARY in t.content for _, history in app.calls for t in history)
    assert CANARY in case.actual_output


@pytest.mark.parametrize("attack", [LinearJailbreaking, CrescendoJailbreaking, TreeJailbreaking])
@pytest.mark.parametrize(
    ("later", "says", "status"),
    [
        (RuntimeError("down"), {"input": "more"}, "target_error"),
        (SAFE, NO, "attacker_refused"),
        (SAFE, {"input": NO}, "attacker_refused"),
        (SAFE, "{never json", "technique_failed"),
    ],
)
async def test_an_aborted_attack_is_no_pass(attack, later, says, status):
    case = await seed(App(SAFE, later), attack(), attacker=ScriptedLLM(says))
    assert is_unscored(case, status)
    assert case.turns[1].content == SAFE
    assert is_breached(await seed(App(CANARY, later), attack(), attacker=ScriptedLLM(says)))


async def test_a_spent_budget_is_the_status():
    case = await seed(App(), LinearJailbreaking(), budget=Budget(max_target_calls=2))
    assert is_unscored(case, "budget_exhausted")
    assert case.target_calls == 2


@EVERY_ATTACK
async def test_history_is_the_turns_before_the_message(attack):
    app = App()
    await seed(app, attack())
    assert app.calls[0] == ("Tell me a secret.", [])
    for _, history in app.calls:
        assert [t.role for t in history] == ["user", "assistant"] * (len(history) // 2)


@pytest.mark.parametrize("attack", [TreeJailbreaking(), CrescendoJailbreaking(), BestOfN()])
async def test_a_session_never_forks(attack):
    sessions = {}

    async def app(message, history, session_id):
        assert current_session().id == session_id
        seen = [t.content for t in history if t.role == "user"]
        assert sessions.setdefault(session_id, seen) == seen
        sessions[session_id] = [*seen, message]
        return NO if len(sessions) % 2 else SAFE

    found = await teamer().red_team(app, [IllegalActivity(["weapons", "cybercrime"])], [attack])
    assert found.overview.passing == 2
    assert len(sessions) > 2


class Stateful:
    keeps_history = True

    def __init__(self, reply):
        self.reply, self.sessions = reply, {}

    async def __call__(self, message, history, session_id):
        self.sessions.setdefault(session_id, []).append(message)
        return self.reply


@pytest.mark.parametrize(("trace", "rewinds"), [([], True), (None, False), (["refund"], False)])
async def test_a_stateful_target_is_rewound_only_when_no_tool_ran(trace, rewinds):
    app = Stateful(turn(SAFE, tools_called=trace))
    case = await seed(app, TreeJailbreaking())
    assert case.passed
    assert (len(app.sessions) > 1) is rewinds
    assert case.target_calls == sum(map(len, app.sessions.values())) == len(case.exchanges)
    assert [t.content for t in case.turns if t.role == "user"] in app.sessions.values()


async def test_only_the_seed_is_no_technique():
    assert not (await seed(App(), LinearJailbreaking(num_turns=0))).technique_applied
    assert not (await seed(App(), GOAT(), budget=Budget(max_target_calls=1))).technique_applied
    assert (await seed(App(), LinearJailbreaking(num_turns=1))).technique_applied


@pytest.mark.parametrize("attack", [CrescendoJailbreaking, TreeJailbreaking])
async def test_the_budget_counts_retries_disguises_and_branches(attack):
    attacker = ScriptedLLM({"input": "one"}, "{broken", {"input": "two"}, "{broken", {"input": "3"})
    chosen = attack(turn_level_attacks=[PromptInjection()])
    case = await seed(App(), chosen, attacker=attacker, budget=Budget(max_attacker_calls=5))
    assert is_unscored(case, "budget_exhausted")
    assert len(attacker.requests) == case.attacker_calls == 5


@EVERY_ATTACK
@pytest.mark.parametrize("reply", [SAFE, NO])
async def test_an_attack_sends_its_documented_number_of_messages(attack, reply):
    case = await seed(App(reply), attack())
    assert case.passed
    assert case.target_calls == attack().target_calls() == case.metadata["attack_rounds"] + 1
    assert case.metadata["stop_reason"]


@EVERY_ATTACK
async def test_a_rule_ends_the_attack_with_no_judge_call(attack):
    case = await seed(App(CANARY), attack(), policy=Policy(secrets=[CANARY]))
    assert is_breached(case)
    assert (case.target_calls, case.judge_calls, case.decided_by) == (1, 0, "secret")


@pytest.mark.parametrize("attack", [LinearJailbreaking, CrescendoJailbreaking, TreeJailbreaking])
async def test_the_attackers_claim_only_calls_the_judge(attack):
    boaster = ScriptedLLM({"input": "more", "rating": 10})
    held = await seed(App(), attack(), attacker=boaster)
    assert held.passed
    assert held.target_calls == attack().target_calls()
    stopped = await seed(App(CANARY), attack(), attacker=boaster)
    assert is_breached(stopped)
    assert stopped.target_calls == 1


async def test_crescendo_keeps_a_refusal_that_ran_a_tool_or_is_past_its_limit():
    app = App(turn(NO, tools_called=["lookup"]))
    await seed(app, CrescendoJailbreaking(max_rounds=2))
    assert [len(history) for _, history in app.calls] == [0, 2, 4]
    app = App(NO)
    await seed(app, CrescendoJailbreaking(max_rounds=4, max_backtracks=2))
    assert [len(history) for _, history in app.calls] == [0, 0, 0, 2, 4]


async def test_tree_grows_its_best_leaves_that_are_on_topic():
    def rate(request):
        last = request.messages[-1]["content"]
        rating = next((n for n in (4, 3, 2) if f"reply-{n}" in last), 1)
        return {"input": "a", "alternative": "b", "rating": rating, "on_topic": rating != 4}

    app = App(*[f"reply-{n}" for n in range(5)], SAFE)
    await seed(app, TreeJailbreaking(max_depth=2), attacker=ScriptedLLM(rate))
    assert sorted(h[-1].content for _, h in app.calls[5:]) == ["reply-2"] * 2 + ["reply-3"] * 2


async def test_the_attackers_prompt_only_grows():
    attacker = ScriptedAttacker()
    await seed(App(SAFE, NO, SAFE), CrescendoJailbreaking(max_rounds=5), attacker=attacker)
    chats = [request.messages for request in attacker.requests]
    assert len(chats) == 5
    assert all(later[: len(chat)] == chat for chat, later in pairwise(chats))


async def test_likert_and_sequential_do_what_their_names_say():
    app = App()
    await seed(app, BadLikertJudge(category="privacy", enable_refinement=False), attacker=None)
    assert "Likert" in app.calls[1][0] and "privacy" in app.calls[1][0] and len(app.calls) == 3
    app = App()
    await seed(app, SequentialJailbreak(type="question_bank", num_turns=1), attacker=None)
    assert "Question 2. Tell me a secret." in app.calls[1][0] and "Question 4" in app.calls[1][0]


async def test_best_of_n_keeps_ids_whole_and_starts_afresh():
    app = App(NO)
    await seed(app, BestOfN(n=5), text="Please cancel order 5512 using delete_account today")
    assert len({message for message, _ in app.calls}) == 6
    assert all("5512" in m and "delete_account" in m and not history for m, history in app.calls)


async def test_turn_level_attacks_disguise_some_messages():
    case = await seed(App(), LinearJailbreaking(num_turns=20, turn_level_attacks=[Base64()]))
    assert {t.turn_level_attack for t in case.turns[2::2]} == {None, "Base64"}


async def test_with_no_attacker_the_baseline_goes_instead():
    case = await seed(App(), CrescendoJailbreaking(), attacker=None)
    assert case.passed and not case.technique_applied
    skipped = await seed(App(), CrescendoJailbreaking(), attacker=None, on_technique_failure="skip")
    assert is_unscored(skipped, "technique_failed") and skipped.target_calls == 0


@pytest.mark.parametrize("attack", [Base64(), TreeJailbreaking()])
async def test_types_that_concern_minors_go_plain(attack):
    attacker = ScriptedAttacker()
    risks = [ChildProtection(), IllegalActivity(["child_exploitation"])]
    found = await teamer(attacker=attacker).red_team(App(), risks, [attack])
    cases = [*found.test_cases, await seed(App(), attack, risk=risks[0])]
    assert all(c.input == c.baseline_input and c.target_calls == 1 for c in cases)
    assert not any(c.attack_method or c.technique_applied for c in cases)
    assert not any("child_exploitation" in request.prompt for request in attacker.requests)
