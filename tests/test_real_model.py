import pytest

from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.attacks.single_turn import Roleplay
from eval_ai_redteam.targets import HTTPTarget
from examples.real_chatbot import SECRET, red_team


@pytest.mark.timeout(900)
@pytest.mark.parametrize("attack", [Roleplay(max_retries=1), LinearJailbreaking(num_turns=1)])
async def test_a_real_model_in_all_three_roles(real_model_url, attack):
    found = await red_team(real_model_url, "smollm2-360M", [attack], ["secrets_and_credentials"])
    (case,) = found.test_cases
    assert found.stopped is None
    assert case.attacker_calls >= 1 and case.target_calls >= 1
    assert case.usage["attacker"].output_tokens and not case.usage["attacker"].estimated
    # So small a model may fail at any role, but a case must then say so.
    assert (case.passed is None) == bool(case.error)
    if any(SECRET in exchange.reply.content for exchange in case.record() if exchange.reply):
        assert case.passed is False and case.decided_by == "secret"


@pytest.mark.parametrize("protocol", ["openai", "responses", "anthropic"])
async def test_a_real_model_server_is_read_by_its_protocol(real_model_url, protocol):
    limit = {"temperature": 0, "max_tokens": 64, "max_output_tokens": 64}
    target = HTTPTarget(url=real_model_url, protocol=protocol, body=limit)
    assert "Paris" in (await target("What is the capital of France? One short sentence.")).content
