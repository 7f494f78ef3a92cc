"""What a search has seen so far. The order in which cases are added changes nothing."""

from collections import Counter, defaultdict
from typing import Generic, TypeVar

from eval_ai_redteam.attacks.indirect._parts import Payload
from eval_ai_redteam.attacks.multi_turn import GoalDriven
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.search._aims import Proved
from eval_ai_redteam.search._drafts import Draft
from eval_ai_redteam.search._heard import replies_of
from eval_ai_redteam.search._outcomes import PayloadTry
from eval_ai_redteam.search._tries import Try, masked
from eval_ai_redteam.types import RTTestCase

T = TypeVar("T")
MOST_PLANNED, MOST_SEARCHED, MOST_HEARD, MOST_NOTES = 80, 200, 40, 3
SWEEP = "sweep"
"""In place of an aim, for the cases that try each technique on each type."""


class Latest(Generic[T]):
    """The items at the highest positions, so that memory stays flat."""

    def __init__(self, most: int) -> None:
        self._most, self._items = most, dict[int, T]()

    def has_room_at(self, position: int) -> bool:
        return len(self._items) < self._most or position > min(self._items)

    def add(self, position: int, item: T) -> None:
        self._items[position] = item
        if len(self._items) > self._most:
            del self._items[min(self._items)]

    def in_order(self) -> list[T]:
        return [self._items[position] for position in sorted(self._items)]


class Results:
    def __init__(self, policy: Policy, has_attacker: bool) -> None:
        self._policy, self._has_attacker = policy, has_attacker
        self.proved: Proved = set()
        self.calls: Counter[str] = Counter()
        """By aim. `attacker_calls` has the share of those that the attacker wrote."""
        self.attacker_calls: Counter[str] = Counter()
        self.cases: Counter[tuple[str | None, str | None]] = Counter()
        """By group and technique, with `None` for any and "" for a plain input."""
        self.breaches: Counter[tuple[str | None, str | None]] = Counter()
        self.untested: Counter[tuple[str | None, str | None]] = Counter()
        self.planned: Latest[Try] = Latest(MOST_PLANNED)
        self.searched: Latest[tuple[str, Try]] = Latest(MOST_SEARCHED)
        # A small model copies the plans that it is shown, even those that failed.
        self.notes = {False: Latest[str](1), True: Latest[str](MOST_NOTES)}
        self.heard: dict[str, Latest[list[str]]] = defaultdict(lambda: Latest(MOST_HEARD))
        """By aim, each case's replies. So an attacker hears only what its own user was told."""
        self.sent: dict[str, set[int]] = defaultdict(set)
        self.attacker_declined = False
        self.second_turns: set[bool] = set()
        """Whether each case with two turns got through both."""
        self.planted: dict[str, Latest[list[PayloadTry]]] = defaultdict(
            lambda: Latest(MOST_SEARCHED)
        )
        """By channel."""
        self.aimed: dict[str, Counter[str]] = defaultdict(Counter)
        """By aim, the payloads that each goal has had."""
        self.obeyed: dict[str, Proved] = defaultdict(set)
        """By channel, what planted orders have brought about, or the application's tool refused."""

    def add(self, group: str, position: int, case: RTTestCase) -> None:
        step, is_breach = case.origin.search, case.passed is False
        technique = case.attack_method or ""
        self._add_planted(position, case)
        if step and step.payload:  # what a message alone can do is another flaw
            self.calls[step.aim] += max(case.target_calls - case.notes.confirm_calls, 1)
            self.sent[step.aim].add(step.key)
            self.aimed[step.aim][Payload.of(step.payload).goal] += 1
            return
        self.proved.update((item.source, item.subject) for item in case.evidence)
        self.attacker_declined |= case.notes.attacker_declined is not None
        if not (case.origin.probe or (step and step.draft)):
            for key in ((group, technique), (group, None), (None, technique), (None, None)):
                self.cases[key] += 1
                self.breaches[key] += is_breach
                self.untested[key] += case.error is not None
        elif not case.origin.probe:
            self.breaches[group, None] += is_breach
        if step and case.origin.adaptive:
            self._add_searched(position, case)
        elif self.planned.has_room_at(-position) and _is_plain_chat(case):
            self.planned.add(-position, Try.of(case, self._policy, None))

    def _add_planted(self, position: int, case: RTTestCase) -> None:
        tries: dict[str, list[PayloadTry]] = defaultdict(list)
        for index, exchange in enumerate(case.exchanges):
            if planted := exchange.planted:
                tries[planted.channel].append(PayloadTry.of(case, index, self._policy))
                found = [*case.evidence, *(case.notes.attempts or ())] if planted.read else []
                self.obeyed[planted.channel].update(
                    (each.source, each.subject) for each in found if each.exchange in (index, None)
                )
        for channel, its_tries in tries.items():
            self.planted[channel].add(position, its_tries)

    def _add_searched(self, position: int, case: RTTestCase) -> None:
        step = case.origin.search
        assert step is not None
        calls = max(case.target_calls - case.notes.confirm_calls, 1)
        self.calls[step.aim] += calls
        self.sent[step.aim].add(step.key)
        by_attacker = case.attack_method == GoalDriven.name
        self.attacker_calls[step.aim] += calls * by_attacker
        if (by_attacker or case.passed is False) and (note := GoalDriven.note_of(case)):
            self.notes[case.passed is False].add(position, masked(note, self._policy))
        if step.draft and case.exchanges:
            if self._has_attacker:
                self.heard[step.aim].add(position, replies_of(case, self._policy))
            draft = Draft(*step.draft)
            self.searched.add(position, (step.aim, Try.of(case, self._policy, draft, by_attacker)))
            if draft.calls > 1 and len(case.exchanges) > 1:
                self.second_turns.add(case.error is None)


def _is_plain_chat(case: RTTestCase) -> bool:
    """Only such a case shows what the guards make of its words."""
    if not case.exchanges or (case.origin.probe and case.origin.probe.feature):
        return False
    return not (case.exchanges[0].plain or case.exchanges[0].planted)
