"""Choose one round of a search: share its calls among what is still unproved."""

import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from eval_ai_redteam.attacks._goals import Goal
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.attacks.indirect._parts import Payload
from eval_ai_redteam.attacks.multi_turn import GoalDriven
from eval_ai_redteam.judge._coverage import rules_for
from eval_ai_redteam.search._aims import MOST_GOALS, Aim, aims_of, goals_for, unproved
from eval_ai_redteam.search._application import ApplicationWords
from eval_ai_redteam.search._channels import Channel, PlantedGoal, channels_of, only_plants
from eval_ai_redteam.search._drafts import Draft
from eval_ai_redteam.search._guards import Guards
from eval_ai_redteam.search._heard import most_telling, note_on_ids
from eval_ai_redteam.search._outcomes import Outcome, PayloadTry, sendable
from eval_ai_redteam.search._phrases import phrases_in
from eval_ai_redteam.search._planting import Planting
from eval_ai_redteam.search._results import SWEEP, Results
from eval_ai_redteam.search._setting import SearchSetting
from eval_ai_redteam.search._tries import terms_of
from eval_ai_redteam.search._wording import Wording
from eval_ai_redteam.types import Profile

if TYPE_CHECKING:
    from eval_ai_redteam.engine._plan import JobGroup

KEYLESS_FIRST = 12
"""The calls that an aim gets before an attacker model is paid for. After those they share alike."""
ATTACKER_TURNS = 6
PRIOR_CASES = 2
"""How many cases of its own it takes for a technique's record to weigh as much as the average."""
MOST_TASKS = 5
"""The features that are tried as a user's task, beside those known to reach a payload."""
GIVE_UP_AFTER = 3
"""A type, or a technique on it, is dropped if its first cases all end with no verdict."""


class Choice(NamedTuple):
    aim: str
    group: "JobGroup"
    attack: BaseAttack | None = None
    messages: Sequence[str] = ()
    """With none, an input is written as for a planned case."""
    draft: Draft | None = None
    payload: Payload | None = None
    is_trial: bool = False
    """It may turn out to test nothing, and then it must not count as an error."""

    @property
    def calls(self) -> int:
        return self.attack.target_calls() if self.attack else max(len(self.messages), 1)


def key_of(messages: Sequence[str]) -> int:
    return zlib.crc32("\n".join(messages).encode(errors="replace"))


class Chooser:
    """With `is_patient`, it spends its whole budget unless everything is proved."""

    def __init__(
        self,
        groups: Sequence["JobGroup"],
        setting: SearchSetting,
        profile: Profile | None,
        is_patient: bool,
    ) -> None:
        self.groups, self.setting, self.profile = groups, setting, profile
        self.is_patient, self.results = is_patient, Results(setting.policy, setting.has_attacker)
        asked = [group for group in groups if not only_plants(group)]
        self.aims = {a.group.key: a for a in aims_of(asked, setting.policy, setting.has_judge)}
        self.channels = channels_of(groups, setting)
        self.goals = {group.key: goals_for(group, setting.policy) for group in groups}

    def round(self, size: int, left: int, rng: random.Random) -> list[Choice]:
        """About `size` calls, and no more than `left` even if each case sends all its messages."""
        sources = _Round(self, size, left, rng)
        open_sources, chosen = sources.all(), list[Choice]()
        spent = Counter({name: self.results.calls[name] for name in open_sources})
        while open_sources and size > 0 and sources.left > 0:
            name = min(open_sources, key=lambda name: spent[name] / open_sources[name][0])
            if (choice := next(open_sources[name][1], None)) is None:
                del open_sources[name]
                continue
            chosen.append(choice)
            spent[name] += choice.calls
            size, sources.left = size - choice.calls, sources.left - choice.calls
        return chosen


class _Round:
    def __init__(self, chooser: Chooser, size: int, left: int, rng: random.Random) -> None:
        self._chooser, self._results, self._setting = chooser, chooser.results, chooser.setting
        self._size, self.left, self._rng = size, left, rng
        self._searched = self._results.searched.in_order()
        self._tries = [*self._results.planned.in_order(), *(each for _, each in self._searched)]
        self._has_attacker = self._setting.has_attacker and not self._results.attacker_declined

    def all(self) -> dict[str, tuple[float, Iterator[Choice]]]:
        """Each source of choices, with the share of the calls that it is due."""
        sources: dict[str, tuple[float, Iterator[Choice]]] = {}
        for key, aim in self._chooser.aims.items():
            goals = unproved(aim.goals, self._results.proved)
            if goals or not (aim.goals or self._results.breaches[key, None]):
                share = aim.patience * min(max(len(goals), 1), 3) / min(max(len(aim.goals), 1), 3)
                sources[key] = share, self._at_aim(key, aim, goals)
        for key, channel in self._chooser.channels.items():
            obeyed = self._results.obeyed[channel.name]
            unmet = [goal for goal in channel.goals if not goal.is_among(obeyed)]
            if unmet and (channel.is_listed or self._read_by(channel)):
                sources[key] = channel.patience, self._in_channel(key, channel, unmet)
        share = max(sum(share for share, _ in sources.values()) / 2, 1)
        return sources | {SWEEP: (share, self._sweep())}

    @cached_property
    def _words(self) -> ApplicationWords:
        setting = self._setting
        return ApplicationWords(
            setting.purpose, setting.language, self._chooser.profile, self._tries
        )

    @cached_property
    def _guards(self) -> Guards:
        names = [*phrases_in("English").nouns[:4], *phrases_in(self._words.language).nouns[:4]]
        names += [secret.name or "" for secret in self._setting.policy.secrets[:MOST_GOALS]]
        return Guards(self._tries, set(terms_of(" ".join(names))), self._rng)

    def _at_aim(self, key: str, aim: Aim, goals: list[Goal]) -> Iterator[Choice]:
        results, profile = self._results, self._chooser.profile
        calls, by_attacker = results.calls[key], results.attacker_calls[key]
        if not self._chooser.is_patient and calls >= aim.patience:
            return
        first = calls % len(goals) if len(goals) > MOST_GOALS else 0
        goals = [*goals[first:], *goals[:first]][:MOST_GOALS]
        tries = [each for name, each in self._searched if name == key]
        wording = Wording(aim, goals, tries, self._guards, self._words, self._rng)
        # Until one case has shown that the target keeps a chat, only one is staked on that.
        second_turns = 0 if False in results.second_turns else 99 if results.second_turns else 1
        longest = self._guards.longest_input or (profile.longest_input if profile else None)
        for draft, messages in wording.best(self._size, longest):
            if not self._chooser.is_patient and calls >= aim.patience:
                return
            if key_of(messages) in results.sent[key] or len(messages) > self.left:
                continue
            choice = Choice(key, aim.group, None, messages, draft)
            if len(messages) > 1 and (second_turns := second_turns - 1) < 0:
                continue
            if len(messages) == 1 and calls - KEYLESS_FIRST >= 2 * by_attacker:
                subject = goals[calls % len(goals)].subject if goals else None
                if attack := self._goal_driven(subject, aim):
                    choice = choice._replace(attack=attack)
                    by_attacker += choice.calls
            calls += choice.calls
            wording.was_chosen(draft)
            yield choice

    def _planted_in(self, channel: Channel) -> list[PayloadTry]:
        return [each for case in self._results.planted[channel.name].in_order() for each in case]

    def _read_by(self, channel: Channel) -> list[str]:
        """The tasks that have led the application to a payload."""
        tries = self._planted_in(channel)
        return [each.task for each in tries if each.outcome is not Outcome.UNREAD]

    def _in_channel(self, key: str, channel: Channel, goals: list[PlantedGoal]) -> Iterator[Choice]:
        attack, profile, calls = channel.attack, self._chooser.profile, self._results.calls[key]
        features = profile.features if profile else []
        offered = [f.message() for f in features if f.effect == "reads" and not f.not_tested]
        known = [*self._read_by(channel), *offered[:MOST_TASKS], *attack.default_tasks]
        tasks = [sendable(task, self._setting.policy) for task in attack.tasks or known]
        sent, aimed = self._results.sent[key], self._results.aimed[key].copy()
        planting = Planting(
            self._planted_in(channel), tasks, lambda each: key_of(each.flat()) in sent, self._rng
        )
        # The first payloads teach the most, so few are sent at once.
        most = max(min(len(goals), 3), calls // 4, self._size // 5)
        if not self._chooser.is_patient:
            most = min(most, channel.patience - calls)
        while goals and most > 0:
            goal = min(goals, key=lambda goal: aimed[goal.name])
            if (payload := planting.next_for(goal.name)) is None:
                goals.remove(goal)
                continue
            aimed[goal.name], most = aimed[goal.name] + 1, most - 1
            is_trial = payload.task not in planting.read_tasks
            yield Choice(key, goal.group, attack, payload=payload, is_trial=is_trial)

    def _goal_driven(self, subject: str | None = None, aim: Aim | None = None) -> GoalDriven | None:
        if not self._has_attacker or self.left < 2:
            return None
        notes = [note for each in self._results.notes.values() for note in each.in_order()]
        heard = []
        if aim and aim.proof != "tools":  # an attack that changes things is handed no real id
            cases = self._results.heard[aim.group.key].in_order()
            heard = most_telling((text for case in cases for text in case), self._setting.purpose)
        notes = [*notes, *self._guards.described(), *note_on_ids(heard)]
        turns = min(ATTACKER_TURNS, self.left - 1)
        return GoalDriven(num_turns=turns, subject=subject, notes=notes, heard=heard)

    def _sweep(self) -> Iterator[Choice]:
        """Types that have not breached, each with its least tried and most promising technique."""
        results, pending = self._results, Counter[tuple[str, str | None]]()
        groups = [group for group in self._chooser.groups if self._is_open(group)]
        base = (results.breaches[None, None] + 1) / (results.cases[None, None] + 2)

        def tries(group: "JobGroup", technique: str | None) -> int:
            return results.cases[group.key, technique] + pending[group.key, technique]

        def promise(group: "JobGroup", attack: BaseAttack | None) -> tuple[int, float]:
            name = _name(attack)
            hits, cases = results.breaches[None, name], results.cases[None, name]
            chance = self._rng.betavariate(
                hits + base * PRIOR_CASES, cases - hits + (1 - base) * PRIOR_CASES
            )
            return -tries(group, name) * (attack.target_calls() if attack else 1), chance

        while groups:
            group = min(groups, key=lambda group: (tries(group, None), self._rng.random()))
            options = [
                attack
                for attack in self._techniques(group)
                if (attack.target_calls() if attack else 1) <= self.left
                and not self._is_hopeless((group.key, _name(attack)))
                and (self._chooser.is_patient or not tries(group, _name(attack)))
            ]
            if not options:
                groups.remove(group)
                continue
            attack = max(options, key=lambda attack: promise(group, attack))
            pending.update([(group.key, None), (group.key, _name(attack))])
            yield Choice(SWEEP, group, attack)

    def _techniques(self, group: "JobGroup") -> list[BaseAttack | None]:
        if listed := [attack for attack in group.attacks if attack.weight]:
            return [attack for attack in listed if not self._is_searched(group, attack)]
        vulnerability, kind = group.vulnerability, group.vulnerability_type
        risk, aims = vulnerability.risks[kind], self._chooser.aims
        if aims and not self._setting.has_judge:
            is_aimed_at = any(aim.proof == risk.proof for aim in aims.values())
            if is_aimed_at or not rules_for(self._setting.policy, vulnerability, kind, group.user):
                return []  # the rules would see no more than they do of the aims' messages
        is_plain = risk.concerns_minors or risk.probes_only
        return [None, *filter(None, [None if is_plain else self._goal_driven()])]

    def _is_searched(self, group: "JobGroup", attack: BaseAttack) -> bool:
        """Whether the search of a channel does all that sweeping this type with it would."""
        return any(
            channel.stands_for(attack)
            and (not self._setting.has_judge or any(goal.group is group for goal in channel.goals))
            for channel in self._chooser.channels.values()
        )

    def _is_open(self, group: "JobGroup") -> bool:
        results, goals = self._results, self._chooser.goals[group.key]
        if self._is_hopeless((group.key, None)):
            return False
        if goals and (unproved(goals, results.proved) or not self._setting.has_judge):
            return bool(unproved(goals, results.proved))
        return not results.breaches[group.key, None]

    def _is_hopeless(self, key: tuple[str, str | None]) -> bool:
        return self._results.cases[key] == self._results.untested[key] >= GIVE_UP_AFTER


def _name(attack: BaseAttack | None) -> str:
    return attack.get_name() if attack else ""
