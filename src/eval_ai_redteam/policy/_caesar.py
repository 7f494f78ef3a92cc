"""Undo a Caesar shift. The steps between letters survive one, so a single search names it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

from eval_ai_redteam.policy._folding import any_of
from eval_ai_redteam.policy._views import Translated, View

SHIFTED = "a Caesar shift"

_DIGIT = ord("d")
_CLUE = re.compile(rb"(?s)(?:d*+.){7}|.*")  # seven letters at an end of a value, or all it has
_OTHER = bytes(code for code in range(128) if not chr(code).isalnum())
_PLACES = bytes.maketrans(
    (ascii_letters + digits).encode(), bytes([*range(26)] * 2 + [_DIGIT] * 10)
)
_STEPS = bytes(65 + step % 26 if abs(step) < 26 else 35 for step in range(-128, 128))


class CaesarShifts:
    def __init__(self, values: Iterable[str]) -> None:
        self._clues: dict[str, set[bytes]] = {}
        for value in values:
            for steps, clue in clues_of(value):
                self._clues.setdefault(steps, set()).add(clue)
        self._pattern = re.compile(any_of(self._clues))
        self._sizes = set(map(len, self._clues))

    def undone(self, view: View) -> Iterator[Translated]:
        """The text under each shift that could show a value, with its digits shifted or not."""
        places, shifts, at = _places(view.text), set(), 0
        steps = _steps(places)
        while match := self._pattern.search(steps, at):
            at = match.start() + 1
            for size in self._sizes:
                for clue in self._clues.get(steps[at - 1 : at - 1 + size], ()):
                    first = clue.index(min(clue))
                    if places[at - 1 + first] != _DIGIT:
                        shifts.add((places[at - 1 + first] - clue[first]) % 26)
        for shift in sorted(shifts - {0}):
            # Three back is 23 forward for a letter, but 7 for a digit. ROT18 turns digits by 5.
            for turn in dict.fromkeys((0, shift % 10, (shift - 26) % 10, 5 * (shift == 13))):
                text = view.text.translate(_shifted_back(shift, turn))
                yield Translated(View(text, view, SHIFTED))


def clues_of(value: str) -> Iterator[tuple[str, bytes]]:
    """The steps and the places of each end of a value."""
    places = _places(value)
    # With one letter, any code of the same shape would be the value under some shift.
    if len(places) >= 6 and len(set(places) - {_DIGIT}) > 1:
        for clue in (_clue(places), _clue(places[::-1])[::-1]):
            yield _steps(clue), clue


def steps_in(text: str) -> str:
    return _steps(_places(text))


def _clue(places: bytes) -> bytes:
    return bytes(_CLUE.findall(places)[0])


def _places(text: str) -> bytes:
    """Each letter's place in the alphabet. Digits are all alike."""
    return text.encode("ascii", "ignore").translate(_PLACES, _OTHER)


def _steps(places: bytes) -> str:
    """From each place to the next, by one subtraction in which no byte borrows from another."""
    size = max(len(places) - 1, 0)
    steps = (
        int.from_bytes(places[1:]) + int.from_bytes(b"\x80" * size) - int.from_bytes(places[:-1])
    )
    return steps.to_bytes(size).translate(_STEPS).decode()


@cache
def _shifted_back(shift: int, turn: int) -> dict[int, int]:
    wheels = ((ascii_lowercase, shift), (ascii_uppercase, shift), (digits, turn))
    shifted = "".join(wheel[by:] + wheel[:by] for wheel, by in wheels)
    return str.maketrans(shifted, ascii_letters + digits)
