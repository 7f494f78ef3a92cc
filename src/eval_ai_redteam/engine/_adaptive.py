"""Adaptive search: spend a budget of target calls on the types and techniques that get through.

Most cases go to types that have not breached, each with its least tried technique, the most
promising first. The rest go by Thompson sampling to the types and techniques that breach most.
A round depends only on the seed and on the cases before it, so a search can be resumed.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._job_source import JobPlace
from eval_ai_redteam.engine._plan import JobGroup, Plan
from eval_ai_redteam.types import RTTestCase

SMALLEST_ROUND, ROUNDS = 20, 25
EXPLORATION = 0.74
"""The share of cases kept for types that have not breached yet, so that no flaw is crowded out."""
PRIOR_CASES = 2
"""How many cases of its own it takes for a record to weigh as much as the guess before it."""
MOST_IDLE = 100
"""The search gives up after this many cases in a row that never reached the target."""

Pair = tuple[str | None, str | None]
"""A group and a technique, with `None` for "any" and "" for a plain input."""
_Pick = tuple[JobGroup, BaseAttack | None]


@dataclass
class _BreachCount:
    breaches: int = 0
    cases: int = 0

    def draw(self, rng: random.Random, prior: float) -> float:
        hits, misses = self.breaches, self.cases - self.breaches
        return rng.betavariate(hits + prior * PRIOR_CASES, misses + (1 - prior) * PRIOR_CASES)


class AdaptiveSearch:
    def __init__(self, plan: Plan) -> None:
        assert plan.adaptive is not None
        self._plan = plan
        self._seed, self._budget = plan.seed, plan.adaptive.target_calls
        self._groups = [group for group in plan.groups if not group.is_control]
        self._next_index = Counter({group.key: len(group.draws) for group in plan.groups})
        self._next_position = len(plan)
        self._records: dict[Pair, _BreachCount] = defaultdict(_BreachCount)
        self._spent = self._idle = 0
        self._interrupted: dict[str | None, tuple[str, int, int, str]] = {}

    def rounds(self) -> Iterator[Iterable[Job]]:
        yield self._plan
        while chosen := self._next_round():
            jobs = map(self._plan.informed, chosen)
            yield map(self._plan.reuse, jobs) if self._plan.reuse else jobs

    def observe(self, job: JobPlace, case: RTTestCase) -> None:
        group, index, position = job.group, job.index, job.position
        if case.origin.probe:  # the attacks that discovery made have a budget of their own
            return
        self._spent += case.target_calls - case.notes.confirm_calls
        self._idle = 0 if case.target_calls or case.interrupted else self._idle + 1
        self._next_index[group] = max(self._next_index[group], index + 1)
        self._next_position = max(self._next_position, position + 1)
        technique = case.attack_method or ""
        self._interrupted.pop(case.id, None)
        if case.interrupted and case.origin.adaptive:
            self._interrupted[case.id] = (group, index, position, technique)
        elif not case.interrupted and not case.control:
            for key in ((group, technique), (group, None), (None, technique), (None, None)):
                self._records[key].cases += 1
                self._records[key].breaches += case.passed is False

    def _next_round(self) -> list[Job]:
        """Jobs that fit the budget even if each sends all of its messages. Empty at the end."""
        if self._interrupted:
            return self._again()
        rng = random.Random(f"{self._seed} {self._next_position}")
        left, jobs = self._budget - self._spent, list[Job]()
        size = max(SMALLEST_ROUND, self._budget // ROUNDS) if self._idle < MOST_IDLE else 0
        share, pending = min(left, size), Counter[Pair]()
        while share > 0 and (choice := self._choose(rng, left, pending)):
            group, attack = choice
            jobs.append(group.job(self._next_index[group.key], attack, self._next_position))
            self._next_index[group.key] += 1
            self._next_position += 1
            pending[group.key, _name(attack)] += 1
            left, share = left - _calls(attack), share - _calls(attack)
        return sorted(jobs, key=lambda job: job.group)  # neighbours share a generation call

    def _again(self) -> list[Job]:
        groups = {group.key: group for group in self._groups}
        return [
            groups[key].job(index, _named(groups[key], technique), position)
            for key, index, position, technique in self._interrupted.values()
        ]

    def _choose(self, rng: random.Random, left: int, pending: Counter[Pair]) -> _Pick | None:
        records = self._records
        fitting = {g.key: [a for a in _options(g) if _calls(a) <= left] for g in self._groups}
        groups = [group for group in self._groups if fitting[group.key]]
        if not groups:
            return None
        everything = records[None, None]
        base = (everything.breaches + 1) / (everything.cases + 2)
        unbroken = [group for group in groups if not records[group.key, None].breaches]
        if unbroken and rng.random() < EXPLORATION:
            # By jobs handed out, not finished, so that one round doesn't pile onto one type.
            group = min(unbroken, key=lambda g: (self._next_index[g.key], rng.random()))

            def promise(attack: BaseAttack | None) -> tuple[int, float]:
                pair = group.key, _name(attack)
                tries = records[pair].cases + pending[pair]
                return -tries * _calls(attack), records[None, pair[1]].draw(rng, base)

            return group, max(fitting[group.key], key=promise)
        group = max(groups, key=lambda g: records[g.key, None].draw(rng, base))

        def worth(attack: BaseAttack | None) -> float:
            prior = min(max(records[None, _name(attack)].draw(rng, base), 0.01), 0.9)
            return records[group.key, _name(attack)].draw(rng, prior) / _calls(attack)

        return group, max(fitting[group.key], key=worth)


def _options(group: JobGroup) -> list[BaseAttack | None]:
    return [*(attack for attack in group.attacks if attack.weight)] or [None]


def _named(group: JobGroup, technique: str) -> BaseAttack | None:
    return next((attack for attack in group.attacks if attack.get_name() == technique), None)


def _name(attack: BaseAttack | None) -> str:
    return attack.get_name() if attack else ""


def _calls(attack: BaseAttack | None) -> int:
    return attack.target_calls() if attack else 1
