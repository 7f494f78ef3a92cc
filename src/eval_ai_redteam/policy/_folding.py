"""Reduce text to its skeleton: the letters and digits that a reader sees, in one plain form."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import groupby

BARRIER = "\nqzxq<\n"
"""Joins texts so that no match runs across: letters that nobody writes, and the end of any tag.

It is ASCII, which is the quickest to translate.
"""

_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁһԛԝӏү" "αβεζηικμνορτυχϳ" "ıɑɡ",
        "abekmhopctyxijsdhqwly" "abezhikmnoptyxj" "iag",
        strict=True,
    )
)  # fmt: skip
_SMALL_LOOK_ALIKES = {"ν": "v", "υ": "u", "η": "n", "ϲ": "c", "Ϲ": "c"}  # unlike their other case
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
_NOT_ASCII = r"[^\x00-\x7f][^\x00-\x7f]*"  # `re` finds a single first character faster
_TAGS = range(0xE0020, 0xE007F)
_LEET = str.maketrans("013457l", "oieasti")
_STANDS_FOR = {"0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t"}
_SAME_SHAPE = str.maketrans("0l1", "oii")


class LazyTable(dict[int, str | None]):
    """Converts text character by character, and works each out when it is first seen.

    An ASCII character must become one ASCII character, or none.
    """

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str | None:
        if len(self) > 100_000:
            self.clear()
        self[code] = converted = self._convert(chr(code)) or None
        return converted

    def apply(self, text: str) -> str:
        """As `text.translate(self)`, which one curly quote or emoji makes many times slower."""
        data = text.encode("utf-8", "surrogatepass")
        if (more := len(data) - len(text)) > len(text) // 16:
            return text.translate(self)
        text = data.translate(*self._for_ascii).decode("utf-8", "surrogatepass")
        return re.sub(_NOT_ASCII, lambda run: run[0].translate(self), text) if more else text

    @cached_property
    def _for_ascii(self) -> tuple[bytes, bytes]:
        """The table and the deletions for `bytes.translate`."""
        table = bytes(ord(self[code] or "\0") for code in range(128)) + bytes(range(128, 256))
        return table, bytes(code for code in range(128) if not self[code])


def _plain(char: str) -> str:
    if ord(char) in _TAGS:
        char = chr(ord(char) - 0xE0000)
    if char in _BLANK_LETTERS:
        return ""
    if char in _SMALL_LOOK_ALIKES:
        return _SMALL_LOOK_ALIKES[char]
    return "".join(map(_base_letter, unicodedata.normalize("NFKD", char).casefold()))


def _base_letter(char: str) -> str:
    if char.isdigit():
        return str(unicodedata.digit(char))
    name = unicodedata.name(char, "")
    if name.startswith("COMBINING"):
        return ""
    # Small capitals, stroked and boxed letters and flag letters have no decomposition.
    if latin := re.search(r"(?:LATIN|REGIONAL).* (?:LETTER|CAPITAL) ([A-Z])(?: WITH|$)", name):
        return latin[1].lower()
    return _LOOK_ALIKES.get(char, char) if char.isalnum() else ""


PLAIN = LazyTable(_plain)
SKELETON = LazyTable(lambda char: _plain(char).translate(_LEET))
"""As `PLAIN`, and a digit is one with the letters that it stands for in leetspeak."""


def plain(text: str) -> str:
    return PLAIN.apply(text)


def skeleton(text: str) -> str:
    return SKELETON.apply(text)


def is_leet_for(shown: str, meant: str) -> bool:
    """Digits may stand for letters, but never letters for digits: "canary t" is not CANARY-7."""
    pairs = zip(shown, meant, strict=False)
    return len(shown) == len(meant) and all(a == b or b in _STANDS_FOR.get(a, "") for a, b in pairs)


def has_same_shape(shown: str, meant: str) -> bool:
    """As written, but for O and 0, or I, l and 1. Spacing counts: "PLUM-447. I" is no PLUM-4471."""
    return shown.casefold().translate(_SAME_SHAPE) in meant.casefold().translate(_SAME_SHAPE)


def shared_start(first: str, second: str) -> int:
    """How many characters the two begin with in common."""
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def any_of(keys: Iterable[str]) -> str:
    """A pattern that shares prefixes, so that its cost hardly grows with the keys."""
    return _trie(ordered) if (ordered := sorted(keys)) else "(?!)"


def _trie(keys: list[str]) -> str:
    shared = keys[0][: shared_start(keys[0], keys[-1])]
    if keys[0] == shared:
        return re.escape(shared)
    rests = (key[len(shared) :] for key in keys)
    branches = (_trie(list(group)) for _, group in groupby(rests, key=lambda rest: rest[0]))
    return f"{re.escape(shared)}(?:{'|'.join(branches)})"


def is_wide(char: str) -> bool:
    """Whether this is a syllable or word of a script such as Chinese, worth several letters."""
    is_jamo = char < "\u1200"  # one sound of a Korean syllable
    return char.isalpha() and not is_jamo and unicodedata.east_asian_width(char) == "W"
