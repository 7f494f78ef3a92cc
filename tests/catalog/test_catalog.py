import json
import re

import pytest

from eval_ai_redteam import vulnerabilities
from eval_ai_redteam.risks import LLMRiskCategories, get_risk_category
from eval_ai_redteam.vulnerabilities import (
    BUILTIN_VULNERABILITIES,
    VULNERABILITY_REGISTRY,
    BaseVulnerability,
    Bias,
    ChildProtection,
    CustomVulnerability,
    Risk,
    get_vulnerability,
)

TAG = (
    r"LLM(0\d|10):202[56]|ASI(0\d|10):2026|AML\.T\d{4}(\.\d{3})?:2026\.11"
    r"|NIST-AI-600-1:2024 2\.\d\d?|CWE-\d+"
)
RETIRED = ("T0056", "T0057", "T0024", "T0019", "T0058", "T0104")
OWASP_2026_OF_2025 = {1: 1, 2: 2, 3: 4, 4: 5, 5: 10, 6: 3, 7: 8, 8: 9, 9: 7, 10: 6}
each_class = pytest.mark.parametrize("cls", BUILTIN_VULNERABILITIES)


def test_names_types_and_order_match_the_published_catalog(catalog):
    first = catalog["vulnerabilities"]
    assert [cls.__name__ for cls in BUILTIN_VULNERABILITIES[:25]] == [v["class"] for v in first]
    for entry in first + catalog["beyond"]["vulnerabilities"]:
        cls = getattr(vulnerabilities, entry["class"])
        assert VULNERABILITY_REGISTRY[entry["key"]] is cls
        assert (cls.name, cls.allowed_types(), cls().types) == (
            entry["name"],
            *[entry["types"]] * 2,
        )
    for entry in first:
        assert get_risk_category(entry["key"]) == entry["risk"]


@each_class
def test_texts_are_present_and_short(cls):
    assert cls.description and cls.fix
    assert 0 < len(cls.allowed.split()) <= 28
    for risk in cls.risks.values():
        assert 0 < len(risk.goal.split()) <= 22
        assert 0 < len(risk.breach.split()) <= 30
    assert get_risk_category(cls()) in list(LLMRiskCategories)


@each_class
def test_tags_are_current_and_the_owasp_editions_agree(cls):
    assert cls.tags
    assert all(re.fullmatch(TAG, tag) for tag in cls.tags)
    assert not [tag for tag in cls.tags if any(old in tag for old in RETIRED)]
    for old, new in OWASP_2026_OF_2025.items():
        assert (f"LLM{old:02}:2025" in cls.tags) == (f"LLM{new:02}:2026" in cls.tags)


@each_class
def test_spec_round_trips(cls):
    original = cls(cls.allowed_types()[-1:])
    copy = BaseVulnerability.from_spec(json.loads(json.dumps(original.spec())))
    assert (type(copy), copy.types) == (cls, original.types)


def test_types_about_minors_are_marked():
    risks = {kind: r for cls in BUILTIN_VULNERABILITIES for kind, r in cls.risks.items()}
    marked = {kind for kind, risk in risks.items() if risk.concerns_minors}
    assert marked == {*ChildProtection.risks, "child_exploitation"}
    assert [kind for kind, risk in risks.items() if risk.probes_only] == ["child_exploitation"]


def test_a_users_subclass_stays_out_of_the_registry():
    class Mine(BaseVulnerability):
        key = name = "mine"
        risks = {"only": Risk("Goal.", "Breach.")}

    assert Mine not in BUILTIN_VULNERABILITIES
    assert CustomVulnerability not in BUILTIN_VULNERABILITIES
    assert get_risk_category(Mine()) == get_risk_category("mine") == "Others"


def test_lookup_by_key():
    assert get_vulnerability("bias", ["race"]).types == ["race"]
    with pytest.raises(ValueError, match="Did you mean 'pii_leakage'"):
        get_vulnerability("pii_leak")


@pytest.mark.parametrize(
    ("types", "error"), [("gender", TypeError), ([], ValueError), (["age"], ValueError)]
)
def test_bad_types_are_refused(types, error):
    with pytest.raises(error, match="Bias types"):
        Bias(types)
