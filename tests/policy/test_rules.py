import pickle

import pytest

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import CheckFailed, Policy
from eval_ai_redteam.types import RTTurn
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
    with pytest.raises(CheckFailed, match="broken raised KeyError"):
        found(Policy(checks=[broken, swears]), "Fine.")


def test_a_gap_says_what_to_configure():
    policy = Policy(secrets=[SECRET], allowed_tools=[])
    assert (policy.proofs, Policy().proofs) == ({"secrets", "tools"}, set())
    assert policy.gap("secrets", exchanges("No.")) is None
    assert policy.gap("tools", exchanges(calling(), calling("a"))) is None
    assert "judge" in policy.gap(None, exchanges("No."))
    assert "allowed_hosts" in policy.gap("links", exchanges("No."))
    assert "tools_called" in policy.gap("tools", exchanges(calling(), "No."))
    assert "tools_called" in policy.gap("tools", exchanges(calling({"unknown": "shape"})))
    assert "tools_called" in policy.gap("tools", exchanges(calling('{"name": "a"}')))
    assert "no reply" in policy.gap("secrets", exchanges(None))
    cut = RTTurn(role="assistant", content="No", incomplete="cut off")
    assert "part" in policy.gap("secrets", exchanges(cut))


def test_a_turn_is_counted_along_its_own_branch():
    record = exchanges("No.", "No.", SECRET)
    record[2].parent = 0
    [item] = Policy(secrets=[SECRET]).evidence(record, 2)
    assert (item.turn, item.exchange) == (3, 2)
