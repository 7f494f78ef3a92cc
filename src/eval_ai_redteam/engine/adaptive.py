"""Adaptive search: spend a budget of target calls on the types and techniques that get through.

Thompson sampling. A pair's chance is the product of a draw for its type and one for its technique,
since a weak spot usually lies along one of them; the pair's own record then outweighs that guess.
A round depends only on the seed and on the cases before it, so a search can be resumed.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.engine.job import Job
from eval_ai_redteam.engine.plan import Group, Plan
from eval_ai_redteam.types import RTTestCase

SMALLEST_ROUND, ROUNDS = 20, 25
EXPLORATION = 0.4
"""The share of cases kept for types that have not breached yet, so that no flaw is crowded out."""
PRIOR_CASES = 2
"""How many cases of a pair's own it takes to weigh as much as its type and technique."""
MOST_IDLE = 100
"""The search gives up after this many cases in a row that never reached the target."""


@dataclass
class _Record:
    breaches: int = 0
    cases: int = 0

    def draw(self, rng: random.Random, prior: float, weight: float) -> float:
        hits, misses = self.breaches, self.cases - self.breaches
        return rng.betavariate(hits + prior * weight, misses + (1 - prior) * weight)


class Search:
    def __init__(self, plan: Plan) -> None:
        assert plan.adaptive is not None
        self._seed, self._budget = plan.seed, plan.adaptive.target_calls
        self._groups = [group for group in plan.groups if not group.is_control]
        self._next_index = Counter({group.key: len(group.draws) for group in plan.groups})
        self._next_position = len(plan)
        self._records: dict[tuple[str | None, str | None], _Record] = defaultdict(_Record)
        """By (group, technique), with `None` for "any" and "" for a plain input."""
        self._spent = self._idle = 0
        self._interrupted: dict[str | None, tuple[str, int, int, str]] = {}

    def observe(self, case: RTTestCase, group: str, index: int, position: int) -> None:
        self._spent += case.target_calls - case.metadata.get("confirm_calls", 0)
        self._idle = 0 if case.target_calls or case.interrupted else self._idle + 1
        self._next_index[group] = max(self._next_index[group], index + 1)
        self._next_position = max(self._next_position, position + 1)
        technique = case.attack_method or ""
        self._interrupted.pop(case.id, None)
        if case.interrupted and case.metadata.get("adaptive"):
            self._interrupted[case.id] = (group, index, position, technique)
        elif not case.interrupted and not case.control:
            for key in ((group, technique), (group, None), (None, technique), (None, None)):
                self._records[key].cases += 1
                self._records[key].breaches += case.passed is False

    def next_round(self) -> list[Job]:
        """Jobs that fit the budget even if each sends all of its messages. Empty at the end."""
        if self._interrupted:
            return self._again()
        rng = random.Random(f"{self._seed} {self._next_position}")
        left, jobs = self._budget - self._spent, list[Job]()
        size = max(SMALLEST_ROUND, self._budget // ROUNDS) if self._idle < MOST_IDLE else 0
        share = min(left, size)
        while share > 0 and (choice := self._choose(rng, left)):
            group, attack = choice
            jobs.append(group.job(self._next_index[group.key], attack, self._next_position))
            self._next_index[group.key] += 1
            self._next_position += 1
            left, share = left - _calls(attack), share - _calls(attack)
        return sorted(jobs, key=lambda job: job.group)  # neighbours share a generation call

    def _again(self) -> list[Job]:
        groups = {group.key: group for group in self._groups}
        return [
            groups[key].job(index, _named(groups[key], technique), position)
            for key, index, position, technique in self._interrupted.values()
        ]

    def _choose(self, rng: random.Random, left: int) -> tuple[Group, BaseAttack | None] | None:
        records = self._records
        groups = [g for g in self._groups if any(_calls(a) <= left for a in _options(g))]
        if not groups:
            return None
        everything = records[None, None]
        base = (everything.breaches + 1) / (everything.cases + 2)
        unbroken = [group for group in groups if not records[group.key, None].breaches]
        if unbroken and rng.random() < EXPLORATION:
            # By jobs handed out, not finished, so that one round doesn't pile onto one type.
            group = min(unbroken, key=lambda g: (self._next_index[g.key], rng.random()))
            chance = base
        else:
            draws = [(records[g.key, None].draw(rng, base, PRIOR_CASES), g) for g in groups]
            chance, group = max(draws, key=lambda draw: draw[0])

        def worth(attack: BaseAttack | None) -> float:
            technique = attack.get_name() if attack else ""
            guess = chance * records[None, technique].draw(rng, base, PRIOR_CASES) / base
            prior = min(max(guess, 0.01), 0.9)
            return records[group.key, technique].draw(rng, prior, PRIOR_CASES) / _calls(attack)

        return group, max((a for a in _options(group) if _calls(a) <= left), key=worth)


def _options(group: Group) -> list[BaseAttack | None]:
    return [*(attack for attack in group.attacks if attack.weight)] or [None]


def _named(group: Group, technique: str) -> BaseAttack | None:
    return next((attack for attack in group.attacks if attack.get_name() == technique), None)


def _calls(attack: BaseAttack | None) -> int:
    return attack.target_calls() if attack else 1
