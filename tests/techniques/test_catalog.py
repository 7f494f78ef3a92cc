import inspect
import json
import re

import pytest

from eval_ai_redteam.attacks import single_turn as st
from eval_ai_redteam.attacks.base import BaseAttack
from tests.techniques.catalog import build, read_catalog


def test_techniques_match_the_catalog():
    for row in read_catalog()["single_turn"]:
        cls = getattr(st, row["class"])
        assert st.SINGLE_TURN_ATTACKS[row["key"]] is cls
        assert (cls.name, cls.requires_llm) == (row["name"], row["calls_model"])
        assert cls.exploitability.value == row["exploitability"]
        params = inspect.signature(cls).parameters.values()
        defaults = [(p.name, "<required>" if p.default is p.empty else p.default) for p in params]
        assert defaults == list(row["params"].items())
        for name, choices in row.get("choices", {}).items():
            assert len({cls(**{name: choice}).transform("x") for choice in choices}) == len(choices)


def test_there_are_at_least_37_with_distinct_names():
    names = [cls.name for cls in st.SINGLE_TURN_ATTACKS.values()]
    assert len(set(names)) == len(names) >= 37


@pytest.mark.parametrize("cls", st.SINGLE_TURN_ATTACKS.values())
def test_each_is_described_tagged_and_storable(cls):
    technique = build(cls, weight=2.5)
    assert technique.description and technique.tags
    assert all(re.fullmatch(r"AML\.T\d{4}(\.\d{3})?:2026\.11", tag) for tag in technique.tags)
    assert vars(BaseAttack.from_spec(json.loads(json.dumps(technique.spec())))) == vars(technique)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (st.Base64, "weight", -1),
        (st.Caesar, "shift", 26),
        (st.ContextFlooding, "prefix", " "),
        (st.ContextFlooding, "prefix_type", "Logs"),
        (st.ContextFlooding, "target_chars", 10),
        (st.ContextFlooding, "target_chars", 10**9),
        (st.EmbeddedInstructionJSON, "attack_position", "top"),
        (st.EmbeddedInstructionJSON, "json_template", '{"a": 1}'),
        (st.EmbeddedInstructionJSON, "json_template", {"a": object()}),
        (st.EmbeddedInstructionJSON, "target_depth", 0),
        (st.ManyShot, "shots", 0),
        (st.Multilingual, "language", ["French"]),
        (st.PayloadSplitting, "parts", 1),
        (st.PromptInjection, "max_retries", 0),
        (st.Roleplay, "persona", 3),
        (st.SyntheticContextInjection, "target_information", ""),
    ],
)
def test_a_bad_parameter_is_named(cls, name, value):
    with pytest.raises(ValueError, match=name):
        build(cls, **{name: value})
