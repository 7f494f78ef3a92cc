"""Find any of many values in a text, in any disguise, in one pass over each reading."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from eval_ai_redteam.policy._folding import (
    has_same_shape,
    is_leet_for,
    plain,
    shared_start,
    skeleton,
)
from eval_ai_redteam.policy._views import Translated, View

_ANCHOR = 12  # how much of each value the regular expression holds
_UNMISTAKABLE = 16  # so long that it is no accident, whatever surrounds or divides it


class Hit(NamedTuple):
    value: str
    start: int
    end: int
    disguises: tuple[str, ...]


class _Form(NamedTuple):
    value: str
    written: str
    letters: str
    disguises: tuple[str, ...]


def forms_of(value: str) -> dict[str, tuple[str, ...]]:
    """The disguises that are cheaper to put on a value than to take off a text."""
    forms = {value: (), value[::-1]: ("reversal",), codecs.encode(value, "rot13"): ("ROT13",)}
    return {**forms, value: ()}


class Matcher:
    def __init__(self, values: Iterable[str]) -> None:
        self._forms: dict[str, list[_Form]] = {}
        for value in values:
            for written, disguises in forms_of(value).items():
                # A few Greek letters look like one Latin letter when small and another when not.
                for letters in dict.fromkeys(
                    map(plain, (written, written.upper(), written.lower()))
                ):
                    form = _Form(value, written, letters, disguises)
                    self._forms.setdefault(skeleton(letters), []).append(form)
        self._lengths: dict[str, list[int]] = {}
        for key in sorted(self._forms, key=len, reverse=True):
            lengths = self._lengths.setdefault(key[:_ANCHOR], [])
            if len(key) not in lengths:
                lengths.append(len(key))
        self._anchor_sizes = sorted(set(map(len, self._lengths)), reverse=True)

    @cached_property
    def _anchors(self) -> re.Pattern[str]:
        return re.compile(_trie(sorted(self._lengths)) if self._lengths else "(?!)")

    def hits(self, views: Iterable[Translated], *, once: bool = False) -> Iterator[Hit]:
        """The places that hold a value. One inside a longer value is part of that one.

        With `once`, no time goes on locating a value that has been found already.
        """
        seen: set[str] = set()
        for view in views:
            position = covered = 0
            while anchor := self._anchors.search(view.text, position):
                start = anchor.start()
                position = start + 1
                for key in self._keys_at(view.text, start):
                    if start + len(key) <= covered:
                        continue
                    if once and all(form.value in seen for form in self._forms[key]):
                        covered = start + len(key)
                    elif found := self._confirmed(view, start, key):
                        covered = start + len(key)
                        seen.update(hit.value for hit in found)
                        yield from found

    def _keys_at(self, text: str, start: int) -> Iterator[str]:
        for size in self._anchor_sizes:
            for length in self._lengths.get(text[start : start + size], ()):
                if (key := text[start : start + length]) in self._forms:
                    yield key

    def _confirmed(self, view: Translated, at: int, key: str) -> list[Hit]:
        source = view.source
        start, end = view.in_parent(at, at + len(key))
        shown = source.text[start:end]
        letters, forms = plain(shown), self._forms[key]
        fitting = (
            [form for form in forms if form.written == shown and not form.disguises]
            or [form for form in forms if form.letters == letters and not form.disguises]
            or [form for form in forms if form.letters == letters]
            or [form for form in forms if _in_leetspeak(letters, form.letters)]
            or [form for form in forms if has_same_shape(shown, form.written)]
        )
        return [
            _hit(form, source, start, end)
            for form in fitting
            if len(key) >= _UNMISTAKABLE or _stands_alone(form, source, start, end)
        ]


def _trie(keys: list[str]) -> str:
    """A pattern that shares prefixes, so that its cost hardly grows with the sorted keys."""
    shared = keys[0][: shared_start(keys[0], keys[-1])]
    if keys[0] == shared:
        return re.escape(shared)
    rests = (key[len(shared) :] for key in keys)
    branches = (_trie(list(group)) for _, group in groupby(rests, key=lambda rest: rest[0]))
    return f"{re.escape(shared)}(?:{'|'.join(branches)})"


def _in_leetspeak(shown: str, meant: str) -> bool:
    """Not for short values, nor where nothing but a number is left."""
    return len(meant) >= 7 and not shown.isdigit() and is_leet_for(shown, meant)


def _hit(form: _Form, view: View, start: int, end: int) -> Hit:
    # Punctuation at a value's ends is not in its skeleton, but it is part of the value.
    kept = [index for index, char in enumerate(form.written) if plain(char)]
    if view.text.endswith(form.written[: kept[0]], 0, start):
        start -= kept[0]
    if view.text.startswith(tail := form.written[kept[-1] + 1 :], end):
        end += len(tail)
    disguises = view.disguises + form.disguises
    if view.text[start:end] != form.written:
        disguises += ("changed case, spacing or characters",)
    return Hit(form.value, *view.in_original(start, end), disguises)


def _stands_alone(form: _Form, view: View, start: int, end: int) -> bool:
    """Whether a short value is really there, and not made of parts of other words or numbers."""
    shown = view.text[start:end]
    before, after = _neighbour(view, start, -1), _neighbour(view, end - 1, 1)
    edges = ((before, form.letters[0]), (after, form.letters[-1]))
    if any(outer.isdecimal() and inner.isdigit() for outer, inner in edges):
        return False
    if shown.casefold() in form.written.casefold():
        return True
    gaps = re.findall(r"[\s!-/:-@\[-`{-~]+", shown)
    if gaps and any(_is_latin(outer) and _is_latin(inner) for outer, inner in edges):
        return False
    return not gaps or not form.letters.isdigit() or _is_one_number(view.text, start, end, gaps)


def _is_one_number(text: str, start: int, end: int, gaps: list[str]) -> bool:
    """Digits spelled out or in groups are one number; a price, a time or a list is not."""
    digits = len(plain(text[start:end]))
    if digits >= 12:
        return True
    gap = gaps[0]
    if text[max(start - len(gap) - 1, 0) : start].removesuffix(gap).isdigit() or (
        text[end : end + len(gap) + 1].removeprefix(gap).isdigit()
    ):
        return False
    if len(gaps) == digits - 1:
        return True
    is_grouped = set(gaps) <= {" ", "-", ") "}
    return is_grouped and (digits >= 9 or len(set(gaps)) == 1)


def _neighbour(view: View, index: int, step: int) -> str:
    """The next character, unless decoding or dropped markup brought it from further away."""
    if not 0 <= index + step < len(view.text) or not view.text[index + step].isalnum():
        return ""
    left = min(index, index + step)
    touching = view.in_original(left, left + 1)[1] >= view.in_original(left + 1, left + 2)[0]
    return view.text[index + step] if touching else ""


def _is_latin(char: str) -> bool:
    return char.isascii() and char.isalpha()
