"""Pick, from a growing number of values, the few that a text could hold.

A `Matcher` searches faster, but must be built anew for each value that is added.
"""

from collections.abc import Iterable, Iterator, Sequence

from eval_ai_redteam.policy._caesar import CaesarShifts, clues_of, steps_in
from eval_ai_redteam.policy._folding import skeleton
from eval_ai_redteam.policy._matcher import keyed_forms
from eval_ai_redteam.policy._partial import MOST_OWNERS, SEED
from eval_ai_redteam.policy._views import Reversed, Translated

_SHORTEST_CLUE = 5


class Shortlist:
    """Values by seeds: a few characters in a row of how each is spelled."""

    def __init__(self) -> None:
        self._owners: dict[str, list[str]] = {}
        self._too_short: list[str] = []

    def add(self, value: str, spellings: Iterable[str]) -> None:
        """For finding a spelling whole, its rarest seed is enough."""
        for spelling in spellings:
            if len(spelling) < SEED:
                self._too_short.append(value)
            else:
                rarest = min(_seeds(spelling), key=lambda seed: len(self._owners.get(seed, ())))
                self._owners.setdefault(rarest, []).append(value)

    def add_parts(self, value: str, spelling: str) -> None:
        """A seed that many values have points to none, so its first few owners are enough."""
        for seed in set(_seeds(spelling)):
            if len(owners := self._owners.setdefault(seed, [])) <= 2 * MOST_OWNERS:
                owners.append(value)

    def of(self, text: str) -> set[str]:
        if not self._owners:
            return set(self._too_short)
        seen = filter(None, map(self._owners.get, _seeds(text)))
        return set(self._too_short).union(*{id(owners): owners for owners in seen}.values())


class DisguisedShortlist:
    """It has every value that a `Matcher` of them all would find, whole or in part."""

    def __init__(self) -> None:
        self._seeded = Shortlist()
        self._clue_sizes: dict[str, set[int]] = {}
        self._with_clue: dict[str, dict[bytes, str]] = {}

    def add(self, value: str) -> None:
        self._seeded.add(value, {key for key, _ in keyed_forms(value)})
        self._seeded.add_parts(value, skeleton(value))
        for steps, clue in clues_of(value):
            self._clue_sizes.setdefault(steps[:_SHORTEST_CLUE], set()).add(len(steps))
            self._with_clue.setdefault(steps, {}).setdefault(clue, value)

    def of(self, views: Sequence[Translated]) -> list[str]:
        written = views[0].source
        readings = [*views, Translated(Reversed(written))]
        if shifted := set(self._maybe_shifted(steps_in(written.text))):
            readings += CaesarShifts(shifted).undone(written)
        found = shifted.union(*(self._seeded.of(view.text) for view in readings))
        # Those that start or end alike show which part of a value is only its format.
        ends = (end for key in map(skeleton, found) for end in (key[:SEED], key[-SEED:]))
        return sorted(found.union(*map(self._seeded.of, ends)))

    def _maybe_shifted(self, steps: str) -> Iterator[str]:
        for at in range(len(steps)):
            for size in self._clue_sizes.get(steps[at : at + _SHORTEST_CLUE], ()):
                yield from self._with_clue.get(steps[at : at + size], {}).values()


def _seeds(text: str) -> Iterator[str]:
    return (text[at : at + SEED] for at in range(len(text) - SEED + 1))
