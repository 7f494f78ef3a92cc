"""A user's own attacks: what they may do to a case, and how they are stored."""

import asyncio
import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import Budget, Cap
from eval_ai_redteam.attacks import single_turn
from eval_ai_redteam.attacks.multi_turn import BaseMultiTurnAttack
from eval_ai_redteam.attacks.single_turn import BaseSingleTurnAttack, DeterministicAttack, Stacked
from eval_ai_redteam.engine import Job
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.runs import Header, Run, RunLog
from eval_ai_redteam.types import Notes, Origin
from eval_ai_redteam.vulnerabilities import Bias, PIILeakage

from .support import CANARY, SAFE, App, is_breached, is_unscored, seed, teamer


class InAGroup(BaseMultiTurnAttack):
    requires_llm = False

    async def pursue(self, attempt, conversation):
        async with asyncio.TaskGroup() as group:
            for text in ("One", "Two"):
                group.create_task(conversation.say(text))


class Swallows(InAGroup):
    async def pursue(self, attempt, conversation):
        await asyncio.gather(*map(conversation.say, ("One", "Two")), return_exceptions=True)


@pytest.mark.parametrize("attack", [InAGroup(), Swallows()])
async def test_a_failure_among_concurrent_messages_keeps_its_status(attack):
    assert is_unscored(await seed(App(SAFE, SAFE, OSError("down")), attack), "target_error")
    spent = await seed(App(), attack, budget=Budget(max_target_calls=2))
    assert is_unscored(spent, "budget_exhausted") and not spent.interrupted
    capped = await seed(App(), attack, cap=Cap(calls=2))
    assert is_unscored(capped, "budget_exhausted") and capped.interrupted
    assert is_breached(await seed(App(SAFE, CANARY, OSError("down")), attack))


async def test_a_cap_inside_a_rewrites_task_group_stops_the_case():
    class Rewrites(BaseSingleTurnAttack):
        async def enhance(self, attack, attacker=None):
            async with asyncio.TaskGroup() as group:
                for _ in range(2):
                    group.create_task(attacker.generate("Reword it"))

    case = await seed(App(), Rewrites(), cap=Cap(calls=1), on_technique_failure="skip")
    assert is_unscored(case, "budget_exhausted") and case.interrupted


@pytest.mark.parametrize("value", [2, "x", True, {"a": 1}])
async def test_metadata_under_the_engines_names_changes_no_result(tmp_path, value):
    names = [*Notes.model_fields, *Origin.model_fields, "replayed_rule"]

    class Scribbles(InAGroup):
        async def pursue(self, attempt, conversation):
            attempt.metadata.update(dict.fromkeys(names, value))
            await super().pursue(attempt, conversation)

    overviews = []
    for folder, attack in (("plain", InAGroup()), ("scribbled", Scribbles())):
        running = teamer()
        plan = running.plan([Bias(["gender"])], [attack], controls=1)
        with RunLog(tmp_path / folder, Header(planned=len(plan))) as log:
            await running.run(App(), plan, log)
        run = Run(tmp_path / folder)
        overviews.append((run.overview.outcome, run.overview.evenly_drawn, run.categories))
    assert overviews[0] == overviews[1] == ("held", None, {})
    assert next(run.cases()).case.metadata["refused"] == value


class Tone(Enum):
    CALM, LOUD = "calm", "loud"


@dataclass
class Range:
    low: int
    high: int


class Roleplay(DeterministicAttack):
    def __init__(self, option=None, tone=Tone.CALM, span: Range | None = None):
        super().__init__()
        self.option, self.tone, self.span = option, tone, span

    def transform(self, attack):
        return attack.upper()


def stored_and_read(attack):
    return Job.model_validate_json(Job.of(PIILeakage(), attack=attack).model_dump_json()).attack


def test_a_users_class_and_a_built_in_one_of_the_same_name_each_come_back():
    both = stored_and_read(Stacked([Roleplay(), single_turn.Roleplay()]))
    assert [type(part) for part in both.techniques] == [Roleplay, single_turn.Roleplay]


def test_a_class_that_is_not_loaded_is_never_taken_for_a_built_in_one():
    with pytest.raises(ConfigError, match="import it first"):
        DeterministicAttack.from_spec({"class": "Base64", "module": "mine", "params": {}})


HASHABLE = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.binary(), st.dates()),
    st.sampled_from(["", "a", "class", "params", "$type", "value", Path("a/b"), Decimal("1.10")]),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.recursive(
        HASHABLE | st.sets(HASHABLE) | st.frozensets(HASHABLE) | st.just(re.compile("a+")),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(HASHABLE, inner),
        max_leaves=8,
    )
)
def test_an_option_comes_back_as_it_was(option):
    restored = stored_and_read(Roleplay(option)).option
    assert restored == option and type(restored) is type(option)


def test_an_enum_or_dataclass_comes_back_by_its_annotation_or_default():
    attack = stored_and_read(Roleplay({date(2027, 1, 2)}, Tone.LOUD, Range(1, 2)))
    assert (attack.tone, attack.span) == (Tone.LOUD, Range(1, 2))
    with pytest.raises(ValueError, match="annotate the type of its option option"):
        stored_and_read(Roleplay(Range(1, 2)))
