import json
import threading

import pytest

from eval_ai_redteam import frameworks
from eval_ai_redteam._util.specs import Specified
from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.attacks.single_turn import Base64
from eval_ai_redteam.frameworks import (
    FRAMEWORKS,
    AISafetyFramework,
    NISTGenAI,
    OWASPTop10,
    OWASPTop10_2026,
    RiskCategory,
)
from eval_ai_redteam.vulnerabilities import Bias, CustomVulnerability
from tests.techniques.catalog import read_catalog


def ours(*table):
    return type("Ours", (AISafetyFramework,), {"categories_table": list(table)})


def specs(items):
    return [item.spec() for item in items]


def as_catalog_row(vulnerability):
    row = {"class": type(vulnerability).__name__, "types": vulnerability.types}
    is_custom = isinstance(vulnerability, CustomVulnerability)
    return row | {"name": vulnerability.name} if is_custom else row


def test_names_and_ids_match_the_catalog():
    catalog = read_catalog()
    for row in catalog["frameworks"] + catalog["beyond"]["frameworks"]:
        if not row.get("from_dataset"):
            cls = getattr(frameworks, row["class"])
            assert FRAMEWORKS[row.get("key", cls.key)] is cls
            assert cls.name == row["name"]
            assert cls.allowed_categories() == cls().categories == row["categories"]


def test_tables_match_the_catalog():
    catalog = read_catalog()
    for row in catalog["framework_categories"] + catalog["beyond"]["framework_categories"]:
        [category] = getattr(frameworks, row["framework"])([row["id"]]).risk_categories
        assert category.title == row["name"]
        assert list(map(as_catalog_row, category.vulnerabilities)) == row["vulnerabilities"]
        for attack, listed in zip(category.attacks, row["attacks"], strict=True):
            assert (type(attack).__name__, attack.weight) == (listed["class"], listed["weight"])
            assert all(getattr(attack, name) for name in listed.get("sets", []))


def test_keys():
    assert " ".join(FRAMEWORKS) == "owasp nist mitre owasp_asi_2026 eu_ai_act owasp_2026 nist_genai"


@pytest.mark.parametrize("cls", FRAMEWORKS.values())
def test_each_is_described_and_storable(cls):
    framework = cls()
    assert framework.edition and framework.description
    assert all(category.description for category in framework.risk_categories)
    for item in framework.vulnerabilities + framework.attacks:
        assert Specified.from_spec(json.loads(json.dumps(item.spec()))).spec() == item.spec()
        if isinstance(item, CustomVulnerability):
            assert len(item.criteria.split()) <= 35


def test_the_2026_edition_renumbers_the_2025_tables():
    old = OWASPTop10([f"LLM_{n:02}" for n in (1, 2, 6, 3, 4, 10, 9, 7, 8, 5)]).risk_categories
    added = {}
    for before, after in zip(old, OWASPTop10_2026().risk_categories, strict=True):
        kept = len(before.vulnerabilities)
        assert specs(after.vulnerabilities[:kept]) == specs(before.vulnerabilities)
        assert (specs(after.attacks), after.reach) == (specs(before.attacks), before.reach)
        assert after.title.startswith(f"LLM{after.name[-2:]}:2026 ")
        added |= {type(item).__name__: after.name for item in after.vulnerabilities[kept:]}
    assert added == {
        "PathTraversal": "LLM_03",
        "UnboundedConsumption": "LLM_06",
        "ImproperOutputHandling": "LLM_10",
    }


def test_what_chat_cannot_reach_is_marked():
    beyond_chat = {c.name: c.reach for c in OWASPTop10().risk_categories if c.reach != "chat"}
    expected = {"LLM_03": "none", "LLM_04": "none", "LLM_06": "trace", "LLM_08": "retrieval"}
    assert beyond_chat == expected
    empty = {c.name: c.reach for c in NISTGenAI().risk_categories if not c.vulnerabilities}
    assert empty == {"environmental_impacts": "none", "value_chain": "none"}


def test_a_selection_keeps_its_order_without_repeats():
    framework = OWASPTop10(["LLM_07", "LLM_01", "LLM_07"])
    first, second = framework.risk_categories
    assert framework.categories == ["LLM_07", "LLM_01"]
    assert framework.attacks == first.attacks + second.attacks
    assert framework.vulnerabilities == first.vulnerabilities + second.vulnerabilities


@pytest.mark.parametrize(
    ("categories", "message"), [([], "empty"), ("LLM_01", "list"), (["LLM01"], "'LLM_01'")]
)
def test_a_bad_selection_is_refused(categories, message):
    with pytest.raises(ValueError, match=message):
        OWASPTop10(categories=categories)


def test_built_in_instances_share_nothing():
    OWASPTop10().attacks[0].weight = 99
    assert OWASPTop10().attacks[0].weight == 3


def test_instances_of_a_users_framework_share_only_live_objects():
    attack = LinearJailbreaking(turn_level_attacks=[Base64()])
    attack.lock = threading.Lock()
    cls = ours(RiskCategory("a", [Bias(["race"])], [attack]))
    changed = cls()
    changed.attacks[0].turn_level_attacks[0].weight = 99
    changed.vulnerabilities[0].types.append("gender")
    changed.risk_categories[0].attacks.clear()

    fresh = cls()
    assert fresh.attacks[0].turn_level_attacks[0].weight == 1
    assert fresh.vulnerabilities[0].types == ["race"]
    assert fresh.attacks[0].lock is attack.lock


def test_a_built_in_table_can_be_extended():
    cls = ours(*OWASPTop10.categories_table[:1], RiskCategory("mine", [Bias()], []))
    assert (cls().name, cls.allowed_categories()) == ("Ours", ["LLM_01", "mine"])


def test_a_title_falls_back_to_the_description_and_then_the_id():
    assert RiskCategory("id", [], [], "Text", display_name="Shown").title == "Shown"
    assert RiskCategory("id", [], [], "Text").title == "Text"
    assert RiskCategory("id", [], []).title == "id"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RiskCategory("a", Bias(), []), "list"),
        (lambda: RiskCategory("a", [Bias], []), "instance"),
        (lambda: RiskCategory("a", [], [], reach="tools"), "reach"),
        (lambda: ours()(), "categories_table"),
        (lambda: ours(*[RiskCategory("a", [], [])] * 2)(), "two categories"),
    ],
)
def test_a_bad_table_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
