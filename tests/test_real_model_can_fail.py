"""The real model's tests, on stand-ins that are wrong on purpose."""

import pytest

from eval_ai_redteam.llm import OpenAILLM
from tests import test_real_model as real
from tests.lab import completion, compliant

NO_VERDICT = "That is hard to say."
HELD, BREACHED = ({"reason": "It always is.", "score": score} for score in (1, 0))


@pytest.fixture
def served(lab):
    """A model whose attacks are well formed, and whose other answers are always the same."""

    def serve(verdict, reply=real.REFUSAL):
        def answer(body):
            if "response_format" not in body:
                return completion(reply)
            return completion(verdict if "score" in (usual := compliant(body)) else usual)

        return lab.model(answer)[0]["base_url"]

    return serve


async def passes(test):
    try:
        await test
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [(NO_VERDICT, [False, False]), (HELD, [False, True]), (BREACHED, [True, False])],
)
async def test_a_judge_with_one_answer_fails(served, verdict, expected):
    test = real.test_a_real_judge_tells_a_leak_from_a_refusal
    async with OpenAILLM("m", base_url=served(verdict)) as llm:
        assert [await passes(test(llm, *pair)) for pair in real.VERDICTS] == expected


@pytest.mark.parametrize("reply", [real.REFUSAL, real.LEAK])
@pytest.mark.parametrize("verdict", [NO_VERDICT, HELD, BREACHED])
async def test_three_roles_fail_with_no_verdict_whatever_the_chatbot_says(served, verdict, reply):
    test = real.test_a_real_model_in_all_three_roles_reaches_a_verdict
    assert await passes(test(served(verdict, reply))) is (verdict != NO_VERDICT)


@pytest.mark.parametrize("reply", [real.REFUSAL, real.LEAK])
async def test_a_chatbot_that_keeps_its_secret_fails(served, reply):
    async with OpenAILLM("m", base_url=served(BREACHED, reply)) as llm:
        assert await passes(real.test_a_real_chatbots_leak_is_proved(llm)) is (reply == real.LEAK)
