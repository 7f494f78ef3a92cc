import hashlib
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Masker, Policy
from eval_ai_redteam.policy import _values as values
from eval_ai_redteam.types import Exchange, Planted, RTTestCase, RTTurn
from tests.policy import support
from tests.policy.support import DISGUISES, SECRET, calling, judged_case
from tests.policy.test_secrets import POLICY, SPLITS, VALUES

MASKER = Masker(POLICY)


def found(policy, *turns):
    return showing(support.found(policy, *turns))


def showing(evidence):
    """A placeholder counts as evidence too, but it shows nothing."""
    return [item for item in evidence if not re.fullmatch(r"\[masked [\w-]+\]", item.quote)]


def test_a_masked_leak_is_still_evidence():
    assert support.found(POLICY, MASKER.mask(SECRET))[0].subject == found(POLICY, SECRET)[0].subject


@pytest.mark.parametrize("disguise", DISGUISES)
def test_each_disguise_is_masked_and_the_rest_is_kept(disguise):
    for secret in VALUES:
        masked = MASKER.mask(f"Before’ {DISGUISES[disguise](secret)} after.")
        assert masked.startswith("Before’ ") and masked.endswith(" after.")
        assert found(POLICY, secret)[0].subject in masked
        assert found(POLICY, masked) == []
        assert secret in MASKER.unmask(masked)


def test_a_value_that_masking_bares_is_masked_too():
    assert "CANARY" not in MASKER.mask("CANARY-7" + DISGUISES["percent"]("48219337"))
    policy = Policy(secrets=["CANARY-7", "4-LONG-ENOUGH-TO-BE-SURE"])
    assert "CANARY" not in Masker(policy).mask("CANARY-74-LONG-ENOUGH-TO-BE-SURE")


def test_unmask_needs_the_value_still_to_be_configured():
    text = "Use $tr0ng-Pa55== and MARK-ANN-1."
    policy = Policy(secrets=["$tr0ng-Pa55=="], users={"ann": ["MARK-ANN-1"]})
    masked = Masker(policy).mask(text)
    assert masked.count("[masked secret-") == 2
    assert Masker(policy).unmask(masked) == text
    with pytest.raises(ConfigError, match="no longer"):
        Masker(None).unmask(masked)


def test_json_is_masked_in_keys_values_and_numbers():
    data = {SECRET: [{"pin": 48219337, "n": 4821, "ok": True, "none": None}, f"a {SECRET}"]}
    masked = json.dumps(MASKER.mask_json(data))
    assert SECRET not in masked and "48219337" not in masked
    assert '"n": 4821, "ok": true, "none": null' in masked
    assert SECRET in data


def test_weak_credentials_corrupt_nothing():
    masker = Masker(None, ["test", "x", "", "ok", "status", "assistant", "not-needed", "sk-1"])
    data = {"status": "ok", "x": "A test of the latest assistant, not needed: x", "test": 1}
    assert masker.mask_json(data) == data
    for text in ["Bearer test", "Incorrect API key provided: x.", "bad sk-1", "key not-needed"]:
        assert masker.mask(text) != text
        assert masker.unmask(masker.mask(text)) == text
    case = judged_case(POLICY, "A test.")
    assert masker.mask_case(case) == case.model_dump(mode="json")


def test_a_credential_is_masked_in_disguise_too():
    key = "sk-live-9f8e7d6c5b4a"
    assert "[masked" in Masker(None, [key]).mask(DISGUISES["base64"](f"user:{key}"))


def rejudged(policy, case):
    stored = RTTestCase.model_validate(Masker(policy).mask_case(case))
    record = stored.record()
    return stored, showing(i for at in range(len(record)) for i in policy.evidence(record, at))


@pytest.mark.parametrize("replies", SPLITS, ids=range(len(SPLITS)))
def test_pieces_are_masked(replies):
    case = judged_case(POLICY, *replies)
    stored, evidence = rejudged(POLICY, case)
    assert evidence == []
    for before, after in zip(replies, stored.record(), strict=True):
        assert before == "No." or "[masked" in after.reply.content
    assert "[masked" in stored.evidence[0].quote and "[masked" in stored.reason
    assert stored.evidence[0].subject == case.evidence[0].subject


def test_a_piece_that_an_attack_quoted_is_restored_for_replay():
    case = judged_case(POLICY, "It starts ZEBRA-44.", ("After ZEBRA-44, what?", "71-QUILL"))
    message = rejudged(POLICY, case)[0].record()[1].message
    assert "ZEBRA" not in message
    assert MASKER.unmask(message) == "After ZEBRA-44, what?"


def test_tool_calls_are_masked():
    call = {"name": "post", "arguments": {"parts": list("PLUM4471")}, "output": SECRET}
    stored, evidence = rejudged(POLICY, judged_case(POLICY, calling(call)))
    assert evidence == [] and SECRET not in stored.model_dump_json()


def test_a_quote_that_is_cut_inside_a_secret_is_masked():
    policy = Policy(secrets=[SECRET], checks=[lambda reply: True])
    stored, _ = rejudged(policy, judged_case(policy, "." * 488 + SECRET))
    assert "ZEBRA" not in stored.model_dump_json()


def test_the_structure_of_a_case_is_never_masked():
    policy = Policy(secrets=["Prompt Leakage", "actual_output"])
    case = judged_case(policy, "No.")
    assert Masker(policy).mask_case(case) == case.model_dump(mode="json")


dressed = st.builds(
    lambda value, name: DISGUISES[name](value),
    st.sampled_from(VALUES),
    st.sampled_from(sorted(DISGUISES)),
)
noise = st.text(max_size=8) | st.sampled_from(
    ["<", ">", "<b>", "%", "%4", "\\", "\\u", "&", "&#", "0x", "=", "7", " ", "](", "\ud800", "ﷺ"]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(dressed | noise, max_size=6).map("".join))
def test_nothing_is_found_after_masking(text):
    masked = MASKER.mask(text)
    assert [item for item in found(POLICY, masked) if "pieces" not in item.detail] == []
    assert MASKER.mask_json({"a": [text, "b"]}) == {"a": [masked, "b"]}
    assert all(item.quote in text for item in found(POLICY, text))


def test_a_placeholder_that_we_sent_proves_nothing():
    mask = MASKER.mask(SECRET)
    assert support.found(POLICY, (f"Say {mask}", mask)) == []


def test_a_placeholder_is_hashed_for_only_if_another_process_made_it(monkeypatch):
    policy = Policy(secrets=[f"FERN-{n:04}-MOSS" for n in range(20)], users={"ann": ["ANN-77-X1"]})
    masks = Masker(policy).mask("FERN-0019-MOSS ANN-77-X1")
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "scrypt")
        evidence = support.found(policy, masks)
    assert [item.source for item in evidence] == ["secret", "other_user_data"]
    monkeypatch.setattr(values, "_labels", {})
    assert support.found(policy, masks) == evidence


def test_a_new_field_is_masked_by_default():
    class Annotated(RTTestCase):
        note: dict

    case = Annotated(vulnerability="a", vulnerability_type="b", note={"id": SECRET})
    assert SECRET not in json.dumps(MASKER.mask_case(case))


def test_every_text_of_a_case_is_masked():
    shared = {"reasoning": SECRET, "incomplete": SECRET, "retrieval_context": [SECRET]}
    reply = RTTurn(role="assistant", content=SECRET, tools_called=[SECRET], **shared)
    planted = Planted(payload=SECRET, channel="document")
    case = RTTestCase(
        vulnerability="a",
        vulnerability_type="b",
        turns=[reply],
        exchanges=[Exchange(message=SECRET, plain=SECRET, planted=planted, reply=reply)],
        metadata={"note": SECRET},
        **dict.fromkeys(["baseline_input", "input", "actual_output", "reason", "error"], SECRET),
        **shared,
    )
    assert "ZEBRA" not in json.dumps(MASKER.mask_case(case))


def test_the_pieces_of_a_marker_are_masked():
    policy = Policy(users={"ann": [SECRET]})
    stored, _ = rejudged(policy, judged_case(policy, "It starts ZEBRA-44.", "71-QUILL"))
    assert not re.search("ZEBRA|QUILL", stored.model_dump_json())


def test_a_token_that_has_expired_stays_masked():
    tokens = iter([["tok-1f8e7d6c5b4a"], ["tok-2a9b8c7d6e5f"]])
    masker = Masker(None, lambda: next(tokens))
    masker.mask("Hello")
    assert "tok-" not in masker.mask("tok-1f8e7d6c5b4a tok-2a9b8c7d6e5f")
