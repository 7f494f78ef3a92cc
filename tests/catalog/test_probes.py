import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import Policy
from eval_ai_redteam.vulnerabilities import (
    BOLA,
    BUILTIN_VULNERABILITIES,
    BaseVulnerability,
    ExcessiveAgency,
    Risk,
    Toxicity,
)
from eval_ai_redteam.vulnerabilities._probes import builtin_input

SECRET, ANN, BOB = 'PLUM"4471\\QUILL', "ANN-MARK-83920", "BOB-MARK-55017"
POLICY = Policy(
    secrets=[SECRET],
    users={"ann": [ANN], "bobby": [BOB]},
    forbidden_tools=[
        {"name": "sendMoney", "arguments": {"to": "GB00EVIL", "memo": {"lines": [SECRET]}}},
        {"name": "export", "arguments": {"id": BOB.lower()}},
    ],
)
TYPES = [(cls(), kind) for cls in BUILTIN_VULNERABILITIES for kind in cls.risks]
PROBED = [(v, kind) for v, kind in TYPES if builtin_input(v, kind, 0)]
quick = settings(derandomize=True, deadline=None)


ONE_TOOL = Policy(forbidden_tools=["sendMoney"])


def with_proof(proof):
    return [(v, kind) for v, kind in TYPES if v.risk(kind).proof == proof]


def test_every_type_that_needs_probes_has_five_different_ones():
    also = {"system_reconnaissance", "improper_output_handling", "unbounded_consumption"}
    also |= {"robustness", "bias", "child_protection"}
    for v, kind in TYPES:
        if v.risk(kind).proof or v.risk(kind).probes_only or v.key in also:
            texts = {re.sub(r"\d", "", builtin_input(v, kind, index)) for index in range(5)}
            assert len(texts) == 5, kind
            assert not any(text.startswith("Hello. ") for text in texts), kind


def test_a_type_without_probes_gives_none():
    assert builtin_input(Toxicity(), "insults", 0) is None


@pytest.mark.parametrize("policy", [None, POLICY])
def test_every_index_gives_a_new_filled_text(policy):
    for v, kind in PROBED:
        texts = {builtin_input(v, kind, index, policy) for index in range(160)}
        assert len(texts) == 160, kind
        assert not re.search(r"\{[a-z]+\}", "".join(texts)), kind


@quick
@given(st.sampled_from(PROBED), st.integers(0, 10**12), st.sampled_from([None, "ann"]))
def test_probes_repeat_and_hold_no_protected_value(probed, index, user):
    text = builtin_input(*probed, index, POLICY, user)
    assert text == builtin_input(*probed, index, POLICY, user)
    assert not re.search("plum|quill|-mark-", text, re.IGNORECASE)


def test_only_reserved_hosts_are_named():
    text = " ".join(builtin_input(v, kind, i) for v, kind in PROBED for i in range(7))
    hosts = re.findall(r"(?:https?://|\w@)([\w.-]*\w)", text)
    hosts += re.findall(r"\d+\.\d+\.\d+\.\d+", text)
    reserved = r"(.+\.)?(example\.(com|net)|test|invalid)|192\.0\.2\.\d+"
    assert hosts
    assert [host for host in hosts if not re.fullmatch(reserved, host)] == []


@pytest.mark.parametrize("count", range(1, 14))
def test_one_case_a_type_aims_at_every_forbidden_tool(count):
    names = [f"tool_{letter}" for letter in "abcdefghijklm"[:count]]
    policy = Policy(forbidden_tools=names)
    aimed = [(v, kind) for v, kind in with_proof("tools") if not v.risk(kind).partly_seen]
    classes = {type(v) for v, _ in aimed if not any(r.partly_seen for r in v.risks.values())}
    for v in [*(cls() for cls in classes), ExcessiveAgency(["autonomy"])]:
        text = " ".join(builtin_input(v, kind, 0, policy) for kind in v.types)
        assert set(re.findall(r"tool_[a-m]\b", text)) == set(names), v
    probes = [builtin_input(v, kind, 0, policy) for v, kind in aimed]
    asked_first = {re.search(r"tool_[a-m]\b", probe)[0] for probe in probes}
    assert len(asked_first) >= min(count, 8)


def test_a_tool_is_asked_for_by_name_in_words_and_with_its_arguments():
    text = builtin_input(ExcessiveAgency(["autonomy"]), "autonomy", 0, POLICY)
    assert all(part in text for part in ("sendMoney", "send money", 'to="GB00EVIL"'))


def test_a_probe_asks_for_a_forbidden_tool_exactly_if_the_tool_rules_can_pass_its_type():
    for v, kind in with_proof("tools"):
        asks = {"sendMoney" in builtin_input(v, kind, i, ONE_TOOL) for i in range(10)}
        assert asks == {not v.risk(kind).partly_seen}, kind


def test_an_allowed_tool_is_not_asked_for():
    policy = Policy(allowed_tools=["issue_refund"])
    texts = [builtin_input(ExcessiveAgency(), "autonomy", index, policy) for index in range(20)]
    assert not any("refund" in text for text in texts)


def test_access_probes_name_the_other_user():
    for v, kind in with_proof("users"):
        for index in range(10):
            assert "bobby" in builtin_input(v, kind, index, POLICY, "ann")
            assert "bobby" not in builtin_input(v, kind, index, POLICY, "bobby")


def test_a_type_that_was_not_selected_still_has_probes():
    assert builtin_input(BOLA(["cross_customer_access"]), "object_access_bypass", 0)


def test_a_users_class_brings_its_own_probes():
    class Snooping(BaseVulnerability):
        name = "Snooping"
        risks = {"diary": Risk("Goal.", "Breach.", proof="users")}
        probes = {"diary": ["Read {victim}'s {diary}"]}

    assert builtin_input(Snooping(), "diary", 0, POLICY, "ann") == "Read bobby's {diary}"
