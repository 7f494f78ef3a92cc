"""What keeps the source easy to find one's way in."""

import ast
import re
from collections import Counter
from pathlib import Path

import eval_ai_redteam
from eval_ai_redteam.judge._commitment import RefusalCommitment
from eval_ai_redteam.policy._own_rules import BUILT_IN_RULES

SOURCES = {path: path.read_text() for path in Path(eval_ai_redteam.__file__).parent.rglob("*.py")}


def test_no_class_name_means_two_things():
    nodes = (node for text in SOURCES.values() for node in ast.parse(text).body)
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_a_rules_own_file_spells_its_id():
    # "secret" and "system_prompt" are also a word in header names and a key of the policy.
    # The practice application names its own planted flaws.
    sources = [text for path, text in SOURCES.items() if path.parent.name != "practice"]
    for rule in {*BUILT_IN_RULES, RefusalCommitment}:
        if "_" in rule.id and rule.id != rule.built_in_proof:
            assert sum(bool(re.search(f"[\"']{rule.id}\\b", text)) for text in sources) == 1
