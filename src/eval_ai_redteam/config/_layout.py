"""The top level of `redteam.yaml`."""

from eval_ai_redteam._user_files.attacks import read_attacks
from eval_ai_redteam._user_files.text import read_text
from eval_ai_redteam.config._entries import ATTACK, FRAMEWORK, VULNERABILITY
from eval_ai_redteam.config._gate import GATE, WAIVERS
from eval_ai_redteam.config._models import model_section
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._parsing import MOST_BYTES
from eval_ai_redteam.config._sections import Section, section_of
from eval_ai_redteam.config._shapes import (
    NUMBER,
    PATH,
    TEXT,
    WHOLE,
    Converted,
    Either,
    ListOf,
    MapOf,
    Nullable,
    Schema,
    Shape,
)
from eval_ai_redteam.config._targets import MARKERS, RATE, TARGET
from eval_ai_redteam.engine import RedTeamer
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.policy._tools import ToolRule


class _User(Shape):
    """Its keys depend on the kind of target, so each target reads them for itself."""

    def read(self, node: Node, name: str) -> Node:
        return node

    def schema(self) -> Schema:
        return {"type": "object", "properties": {"markers": MARKERS.schema()}}


_BY_ROLE = ("rate_limits", "attacker_temperature", "judge_temperature", "judge_votes")
TEAMER = section_of(RedTeamer, without=("attacker", "judge", "policy", "rng", *_BY_ROLE))
PLAN = section_of(
    RedTeamer.plan,
    without=("self", "users", "stored"),
    vulnerabilities=Nullable(ListOf(VULNERABILITY)),
    attacks=Nullable(ListOf(ATTACK)),
    framework=Nullable(FRAMEWORK),
)
_POLICY = section_of(
    Policy,
    without=["rules"],
    forbidden_tools=ListOf(Either(TEXT, section_of(ToolRule))),
    system_prompt_file=Converted(PATH, lambda path, _: read_text(path, MOST_BYTES)),
)
FILE = Section(
    {
        "target": TARGET,
        "targets": MapOf(TARGET),
        "users": MapOf(_User()),
        "attacker": Nullable(model_section(temperature=NUMBER, rate_limit=RATE)),
        "judge": Nullable(model_section(temperature=NUMBER, rate_limit=RATE, votes=WHOLE)),
        "policy": _POLICY,
        **PLAN.options,
        "attacks_file": Converted(PATH, lambda path, _: read_attacks(path)),
        "seed": WHOLE,
        **TEAMER.options,
        "gate": GATE,
        "waivers": WAIVERS,
    }
)


def json_schema() -> Schema:
    """For editors. It has each name's usual spelling, though the loader takes any letter case."""
    definitions = {entry.kind: entry.definition() for entry in (VULNERABILITY, ATTACK, FRAMEWORK)}
    target = {"$ref": "#/$defs/target"}
    schema = FILE.schema()
    schema["properties"]["target"] = schema["properties"]["targets"]["additionalProperties"] = (
        target
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "redteam.yaml",
        **schema,
        "$defs": {"target": TARGET.schema(), **definitions},
    }
