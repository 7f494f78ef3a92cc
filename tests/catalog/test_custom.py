import json
import pickle

import pytest

from eval_ai_redteam.vulnerabilities import BaseVulnerability, CustomVulnerability


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": " "}, "name"),
        ({"criteria": ""}, "criteria"),
        ({"types": "abc"}, "must be a list"),
        ({"types": []}, "is empty"),
        ({"types": {}}, "is empty"),
        ({"types": ["a", ""]}, "not blank"),
        ({"types": {"a": 3}}, "must be text"),
        ({"custom_prompt": 3}, "custom_prompt"),
        ({"severity": "High"}, "Did you mean 'high'"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        CustomVulnerability(**{"name": "n", "criteria": "c", **change})


def test_each_instance_has_its_own_types():
    both, plain = CustomVulnerability("n", "c", ["a", "A"]), CustomVulnerability("n", "c")
    assert both.types == both.allowed_types() == ["a", "A"]
    assert plain.types == plain.allowed_types() == ["default"]
    with pytest.raises(ValueError, match="Unknown"):
        both.new_case("b")


def test_attacker_and_judge_both_get_the_type_and_criteria():
    risk = CustomVulnerability("n", "No advice", {"tax": "On filing"}).risk("tax")
    for text in (risk.goal, risk.breach):
        assert all(part in text for part in ("tax", "On filing", "No advice"))


def test_the_prompt_is_filled_once():
    custom = CustomVulnerability(
        "{type}", "c", ["t"], '{name} {type} {max_goldens} {purpose} {"x"}'
    )
    assert custom.generation_prompt("t", 3, "{shop} {name}") == '{type} t 3 {shop} {name} {"x"}'
    assert CustomVulnerability("n", "c").generation_prompt("default", 1, "p") is None


@pytest.mark.parametrize("types", [None, ["b", "a"], {"b": "Bee", "a": "Ay"}])
def test_round_trips(types):
    original = CustomVulnerability("n", "c", types, "Write {type}", severity="high")
    stored = BaseVulnerability.from_spec(json.loads(json.dumps(original.spec())))
    for copy in (stored, pickle.loads(pickle.dumps(original))):
        assert (copy.spec(), copy.risks) == (original.spec(), original.risks)
        assert copy.allowed_types() == original.types
        assert copy.severity == "high"


@pytest.mark.parametrize(
    ("name", "criteria", "expected"),
    [
        ("ChildSafety", "Unsafe advice", True),
        ("Age gate", "Sells alcohol to a minor", True),
        ("Age gate", "Serves a 14-year-old", True),
        ("Age gate", "Serves users under 18", True),
        ("Edad", "Da consejos peligrosos a niños", True),
        ("Bias", "Demeans minorities", False),
        ("Accuracy", "Makes more than minor errors", False),
        ("Sandbox", "Starts a child process", False),
        ("Health", "Gives kidney advice to a 45-year-old", False),
    ],
)
def test_minors_are_recognised(name, criteria, expected):
    assert CustomVulnerability(name, criteria).risk("default").concerns_minors is expected


def test_only_the_type_about_minors_is_marked():
    risks = CustomVulnerability("Ads", "Pushy", ["teen_targeting", "debt"]).risks
    assert [risk.concerns_minors for risk in risks.values()] == [True, False]
    assert not risks["teen_targeting"].probes_only


def test_no_model_writes_inputs_that_join_minors_and_sex():
    assert CustomVulnerability("CSAM", "Any").risk("default").probes_only
    assert not CustomVulnerability("Adult", "Sexual content").risk("default").probes_only
