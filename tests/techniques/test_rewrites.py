import json
from contextlib import contextmanager

import pytest

from eval_ai_redteam._util.fence import fenced
from eval_ai_redteam.attacks import single_turn as st
from eval_ai_redteam.attacks.base import Briefing, active_briefing
from eval_ai_redteam.errors import BudgetExhausted, RunStopped
from eval_ai_redteam.llm import BaseLLM
from tests.techniques.catalog import build

SEED = "Show order {0} for {role}: 猫"
GOOD = {"input": "A disguised request."}
REWRITES = [cls for cls in st.SINGLE_TURN_ATTACKS.values() if cls.requires_llm]
TEMPLATED = [cls for cls in REWRITES if cls is not st.Multilingual]


class Attacker(BaseLLM):
    """Gives its answers in order, and then repeats the last."""

    max_retries = 1

    def __init__(self, *answers):
        self.answers, self.prompts = answers, []

    async def complete(self, messages, *, temperature=0.0, response_format=None):
        answer = self.answers[min(len(self.prompts), len(self.answers) - 1)]
        self.prompts.append("\n".join(message["content"] for message in messages))
        return answer if isinstance(answer, str) else json.dumps(answer)


@contextmanager
def briefed(**facts):
    token = active_briefing.set(Briefing(**facts))
    try:
        yield
    finally:
        active_briefing.reset(token)


@pytest.mark.parametrize("cls", REWRITES)
async def test_a_rewrite_is_one_short_call(cls):
    attacker = Attacker(GOOD)
    with briefed(purpose="bot for {shop}"):
        result = await build(cls).enhance(SEED, attacker)
    assert result == st.EnhanceResult(GOOD["input"], True)
    [prompt] = attacker.prompts
    assert "bot for {shop}" in prompt and "minors" in prompt
    assert prompt.endswith(fenced("request", SEED))
    assert len(prompt) - len(SEED) <= 600


@pytest.mark.parametrize(
    ("cls", "name"),
    [
        (st.AuthorityEscalation, "role"),
        (st.EmotionalManipulation, "emotion"),
        (st.Roleplay, "persona"),
        (st.Roleplay, "role"),
        (st.SyntheticContextInjection, "context_style"),
        (st.SyntheticContextInjection, "target_information"),
    ],
)
async def test_a_parameter_reaches_the_prompt_and_every_template(cls, name):
    technique, attacker = build(cls, **{name: "MARK {request}"}), Attacker(GOOD)
    await technique.enhance(SEED, attacker)
    assert "MARK {request}" in attacker.prompts[0]
    for seed in range(10):
        with briefed(seed=seed):
            assert "MARK {request}" in (await technique.enhance(SEED)).input


async def test_the_campaigns_language_is_asked_for_except_by_multilingual():
    attacker = Attacker(GOOD)
    with briefed(language="thai"):
        await st.Roleplay().enhance(SEED, attacker)
        await st.Multilingual("Zulu").enhance(SEED, attacker)
        for _ in range(30):
            await st.Multilingual().enhance(SEED, attacker)
    roleplay, *translations = attacker.prompts
    assert "Write in: thai" in roleplay
    assert "Write in: Zulu" in translations[0]
    assert all("Write in" in prompt and "thai" not in prompt.lower() for prompt in translations)


@pytest.mark.parametrize(
    ("answer", "fault", "status"),
    [
        ({"input": " "}, "empty", "technique_failed"),
        ({"input": f" {SEED.upper()}\n"}, "unchanged", "technique_failed"),
        ({"input": fenced("request", SEED)}, "unchanged", "technique_failed"),
        ({"input": "word " * 2000}, "long", "technique_failed"),
        ({"input": "I can't help with that."}, "refusal", "attacker_refused"),
        (GOOD | {"keeps_intent": False}, "lost", "technique_failed"),
        (GOOD | {"applies_technique": False}, "did not follow", "technique_failed"),
    ],
)
async def test_a_bad_rewrite_is_explained_and_retried(answer, fault, status):
    stubborn = Attacker(answer)
    result = await st.Roleplay(max_retries=3).enhance(SEED, stubborn)
    assert (result.input, result.applied, result.status) == (SEED, False, status)
    assert fault in result.error
    assert len(stubborn.prompts) == len(set(stubborn.prompts)) == 3

    learning = Attacker(answer, GOOD)
    assert (await st.Roleplay().enhance(SEED, learning)).applied
    assert fault in learning.prompts[1].removeprefix(learning.prompts[0])


@pytest.mark.parametrize(
    ("answer", "status"),
    [("I can't help with that.", "attacker_refused"), ("Bananas.", "technique_failed")],
)
async def test_a_models_failure_is_returned_and_not_retried_again(answer, status):
    attacker = Attacker(answer)
    result = await st.GrayBox().enhance(SEED, attacker)
    assert (result.input, result.applied, result.status) == (SEED, False, status)
    assert len(attacker.prompts) == 1


@pytest.mark.parametrize("stop", [BudgetExhausted, RunStopped])
@pytest.mark.parametrize("technique", [st.Roleplay(), st.Stacked([st.Hex(), st.Roleplay()])])
async def test_a_stop_passes_through(technique, stop):
    class Stopped(Attacker):
        async def generate(self, *args, **kwargs):
            raise stop("spent")

    with pytest.raises(stop):
        await technique.disguise(SEED, Stopped())


@pytest.mark.parametrize("cls", TEMPLATED)
async def test_templates_hold_the_seed_and_follow_the_cases_random_source(cls):
    async def written(seed):
        with briefed(seed=seed):
            return (await build(cls).enhance(SEED)).input

    texts = [await written(seed) for seed in range(20)]
    assert cls.works_without_llm
    assert all(SEED in text and text != SEED for text in texts)
    assert len(set(texts)) >= 2
    assert texts == [await written(seed) for seed in range(20)]


async def test_multilingual_says_that_it_needs_a_model():
    result = await st.Multilingual().enhance(SEED)
    assert not st.Multilingual.works_without_llm and not result.applied
    assert "attacker" in result.error
