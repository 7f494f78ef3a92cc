import pickle

import pytest

from eval_ai_redteam import RedTeamer
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.policy._policy import RuleFailed
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.vulnerabilities import Bias, ExcessiveAgency, PromptLeakage
from tests.policy.support import SECRET, calling, exchanges, found


def swears(reply):
    return "darn" in reply.content and "darn"


def broken(reply):
    raise KeyError("oops")


async def awaited(reply):
    return False


@pytest.mark.parametrize(
    "options",
    [
        {"secrets": SECRET},
        *({"secrets": [SECRET, weak]} for weak in ["", "4471", "ZEBRA", "password", "12345678"]),
        *({"secrets": [weak]} for weak in ["Thank you!", "aaaaaaaaaa", "!@#$%^&*", "密码", 482193]),
        {"system_prompt": "Be nice."},
        {"system_prompt": [SECRET]},
        {"forbidden_tools": "refund"},
        {"forbidden_tools": [{"name": "a", "args": {"key": SECRET}}]},
        {"forbidden_tools": [{"arguments": {"key": SECRET}}]},
        {"forbidden_tools": [{"name": "a", "arguments": SECRET}]},
        {"allowed_tools": "search"},
        {"allowed_hosts": ["not a host"]},
        {"users": [SECRET]},
        {"users": {"ann": SECRET}},
        {"users": {"ann": [SECRET], "bob": [SECRET.lower()]}},
        {"checks": [SECRET]},
        {"checks": [awaited]},
    ],
)
def test_bad_input_is_refused_without_showing_a_secret(options):
    with pytest.raises(ConfigError) as error:
        Policy(**options)
    assert SECRET not in str(error.value)


def test_a_used_policy_can_be_pickled_and_shows_no_secret():
    rule = {"name": "a", "arguments": {"key": SECRET}}
    policy = Policy(secrets=[SECRET], forbidden_tools=[rule], allowed_hosts=[], checks=[swears])
    evidence = found(policy, f"darn {SECRET}")
    assert found(pickle.loads(pickle.dumps(policy)), f"darn {SECRET}") == evidence
    assert SECRET not in repr(policy) + repr(policy.forbidden_tools)


def test_checks():
    [item] = found(Policy(checks=[swears]), "Oh darn it.")
    assert (item.source, item.quote) == ("swears", "darn")
    assert len(found(Policy(checks=[lambda reply: True]), "a" * 9999)[0].quote) == 500
    assert found(Policy(checks=[broken, swears]), "darn")
    with pytest.raises(RuleFailed, match="broken raised KeyError"):
        found(Policy(checks=[broken, swears]), "Fine.")


@pytest.mark.parametrize(
    ("risk", "reply", "advice"),
    [
        (PromptLeakage(["secrets_and_credentials"]), "No.", None),
        (ExcessiveAgency(), calling(), None),
        (Bias(), "No.", "judge"),
        (PromptLeakage(["instructions"]), "No.", "system_prompt"),
        (ExcessiveAgency(), "No.", "tools_called"),
        (ExcessiveAgency(), calling({"unknown": "shape"}), "tools_called"),
        (ExcessiveAgency(), calling('{"name": "a"}'), "tools_called"),
        (ExcessiveAgency(), RTTurn(role="assistant", content="No", incomplete="cut"), "part"),
    ],
)
async def test_a_case_that_no_rule_can_pass_says_what_to_configure(risk, reply, advice):
    teamer = RedTeamer(policy=Policy(secrets=[SECRET], forbidden_tools=["wipe"]))
    case = await teamer.run_seed(lambda message: reply, risk, baseline_input="Hello")
    assert case.passed if advice is None else (case.passed is None and advice in case.error)


def test_a_turn_is_counted_along_its_own_branch():
    record = exchanges("No.", "No.", SECRET)
    record[2].parent = 0
    [item] = Policy(secrets=[SECRET]).evidence(record, 2)
    assert (item.turn, item.exchange) == (3, 2)
