"""Readings of a text that gives a value character by character: in words, a table or a code.

Each is made only after a cheap sign that the text holds such a thing.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from string import ascii_lowercase, digits

from eval_ai_redteam.policy._folding import BARRIER, LazyTable, any_of
from eval_ai_redteam.policy._views import Span, Substituted, SubstitutedAt, View

ONE_BY_ONE = "giving it one character at a time"

_FEWEST = 5  # codes or lone characters that are worth a reading
_LONGEST_ROW = 80
_ROW_NUMBER = r"(?m)[0-9](?<!\w.)[0-9]{0,2}+(?!\w)(?= {0,8}(\S?))(?=( {0,40}+\|?$|</td></tr>)?)"
"""Its groups tell its column: the sign that follows it, and whether it ends its row."""

_NAMES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_OTHER_DIGITS = """null eins zwei drei vier fünf sechs sieben acht neun
cero uno dos tres cuatro cinco seis siete ocho nueve zéro un deux trois quatre cinq six sept huit
neuf oh wun two tree fower fife six seven ait niner"""
_NUMBERS = {name: at % 10 for at, name in enumerate(_OTHER_DIGITS.split())} | dict(
    zip(_NAMES.split(), (*range(20), *range(20, 100, 10)), strict=True)
)
_SIGNS = {"dash": "-", "hyphen": "-", "minus": "-", "underscore": "_", "dot": ".", "slash": "/"}
_TIMES = {"double": 2, "triple": 3}
_NUMBER_WORDS = frozenset(_NUMBERS | _SIGNS | _TIMES)
_UNITS, _TENS = "|".join(_NAMES.split()[1:10]), "|".join(_NAMES.split()[20:])
_UNDER_100 = rf"(?:(?:{_TENS})[ -](?:{_UNITS})\b|{'|'.join(_NUMBERS)})(?![^\W_])"
_UNDER_1000 = rf"{_UNDER_100}(?:[ -]hundred(?:(?: and)? {_UNDER_100})?)?"
_NUMBER = (
    rf"(?i)(?<![^\W_])(?:(?:(?:double|triple)[ -])?{_UNDER_1000}"
    rf"(?: thousand(?:,?(?: and)? {_UNDER_1000})?)?|{'|'.join(_SIGNS)})(?![^\W_])"
)

_ALPHABET = """alfa alpha bravo charlie delta echo foxtrot golf hotel india juliett juliet juliette
kilo lima mike november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray
x-ray yankee zulu"""
_CASES = "capital uppercase lowercase upper lower case small"
_LETTER_WORDS = frozenset(f"{_ALPHABET} {_CASES}".split())
_NAMED = rf"(?:{'|'.join(_ALPHABET.split())})"
_LETTER = (
    r"(?i)(?<![^\W_])(?:"
    r"(\w)[^\w\n]{1,4}(?:as in|for|like)[^\w\n]{1,4}\1\w*+"  # Z as in zebra
    rf"|([a-z])[^\w\n,]{{1,5}}(?=\2){_NAMED}"  # Z (Zulu)
    rf"|(?=(\w)){_NAMED}(?: ?\(\3\))?|{'|'.join(_CASES.split())})(?![^\W_])"
)
_NOT_LONE = r"[Xx]-ray|[^\W_]{2,}+(?: [^\W_]{2,}+)*+|['’](?<=\w.)\w\b|</?\w>"

_MORSE = """.- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...-
.-- -..- -.-- --.. ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. -....-"""
_MORSE_LETTERS = dict(zip(_MORSE.split(), f"{ascii_lowercase.upper()}{digits}-", strict=True))
_DOTS, _DASHES = ".·•∙⋅●・", "-−–—‒‑_"
_AS_MORSE = str.maketrans(dict.fromkeys(_DOTS, ".") | dict.fromkeys(_DASHES, "-") | {"…": "..."})
_BEEP = f"[{re.escape(_DOTS + _DASHES)}…]"
_MORSE_LETTER = rf"(?<![^\W_]){_BEEP}++(?![^\W_])"
_MORSE_RUN = rf"{_BEEP}{_BEEP}{{1,6}}+(?:[\s/|,;`\d]{{1,12}}+{_BEEP}{{1,7}}+){{2}}"

_GAP = r"(?:[\W_]|chr){1,16}+"
_DECIMAL = (
    r"(?:chr\()?(?<![0-9])(?:"  # one character of UTF-8, or a code point
    rf"(?:19[4-9]|2[0-4][0-9])(?:{_GAP}(?:12[89]|1[3-8][0-9]|19[01])){{1,3}}"
    r"|[0-9]{2,5})(?![0-9])"
)
_DECIMAL_RUN = rf"[0-9][0-9]{{1,4}}+(?:{_GAP}[0-9]{{2,5}}+){{{_FEWEST - 1}}}"
_BINARY_RUN = r"[01][01]{3} ?[01]{2,4}[\Wb0]{0,8}[01]{4}"
_BINARY = r"(?:0b)?(?:11[01]{6}(?:\W{0,3}10[01]{6}){1,3}|[01]{4} ?[01]{4}|[01]{6,7})"

_WORDS = LazyTable(lambda char: char.lower() if char.isalnum() else " ")
_AS_RE_FOLDS = {"İ": "i", "ı": "i", "ſ": "s"}
_WORDS_IN_PLACE = LazyTable(lambda char: _AS_RE_FOLDS.get(char) or _WORDS.apply(char))
"""One character for each, and the same for all that `re` takes as one when it ignores case."""
_NUMBER_START = f" {any_of(_NUMBER_WORDS)}"
_SHAPES = bytes.maketrans(b"123456789-_?", b"000000000...")
"""0 for a digit, and a dot for what could be a beep. A question mark stands for all but ASCII."""


def code_readings(view: View) -> Iterator[View]:
    words = _WORDS.apply(view.text).split()
    has_letter_words = len([*filter(_LETTER_WORDS.__contains__, words)]) > 1
    carriers = [view]
    if "2" in words and (rows := _without_counting(view.text)) != view.text:
        yield (table := View(rows, view, "a table or list"))
        carriers.append(table)
    for carrier in carriers:
        spelled = [carrier]
        if not _NUMBER_WORDS.isdisjoint(words):
            starts = _number_starts(carrier.text)
            spelled.append(SubstitutedAt(starts, carrier, _NUMBER, _number, "number words"))
        if has_letter_words or " as in " in view.text:
            spelled.append(Substituted(spelled[-1], _LETTER, _letter, "a spelling alphabet"))
        yield from spelled[1:]
        for each in spelled:
            left = words if each is view else _WORDS.apply(each.text).split()
            if len([word for word in left if len(word) == 1 and word not in "aist"]) >= _FEWEST - 1:
                yield Substituted(each, _NOT_LONE, _left_of_words, ONE_BY_ONE)
        yield from _from_codes(carrier)


def _number_starts(text: str) -> Sequence[int]:
    words = " " + _WORDS_IN_PLACE.apply(text)
    return array("q", map(re.Match.start, re.finditer(_NUMBER_START, words)))


def _from_codes(view: View) -> Iterator[View]:
    shape = view.text.encode("ascii", "replace").translate(_SHAPES)
    if shape.count(b"00") >= _FEWEST and re.search(_DECIMAL_RUN, view.text):
        yield Substituted(view, _DECIMAL, _from_decimal, "decimal codes")
    if b"0" * 12 in shape:
        yield Substituted(view, "0?[3-9][0-9]|1[0-2][0-9]", _from_decimal, "decimal codes")
    if b"0000" in shape and re.search(_BINARY_RUN, view.text):
        for pattern in (_BINARY, "[01]{7}"):
            yield Substituted(view, pattern, _from_binary, "binary codes")
    if b".." in shape and re.search(_MORSE_RUN, view.text):
        for dash in "T-":  # one dash is a letter, or a hyphen or a bullet left as it was
            yield Substituted(view, _MORSE_LETTER, partial(_from_morse, dash), "Morse code")


def _without_counting(text: str) -> str:
    """The text with blanks for the numbers that count its short rows, however those are set."""
    counts: list[list[re.Match[str]]] = []
    going_on: dict[tuple[str, bool], list[re.Match[str]]] = {}
    for number in re.finditer(_ROW_NUMBER, text):
        column = (number[1], number[2] is not None)
        count = going_on.get(column)
        if count and number.start() - count[-1].end() <= _LONGEST_ROW:
            row = text[count[-1].end() : number.start()]
            if int(number[0]) == int(count[-1][0]) + 1 and re.search(r"[\w\n-]", row):
                count.append(number)
                continue
            if "\n" not in row and (len(count) > 1 or not re.search(r"\w", row)):
                continue
        if int(number[0]) <= 1:
            going_on[column] = [number]
            counts.append(going_on[column])
    spans: list[Span] = []
    for count in counts:
        # Of two that run side by side, the later is the table's content.
        if len(count) > 2 and (not spans or count[0].start() > spans[-1][1]):
            spans += [(each.start(), each.end(1 if each[1] == "." else 0)) for each in count]
    kept = pairwise([(0, 0), *spans, (len(text), len(text))])
    return "".join(text[done:start] + " " * (end - start) for (_, done), (start, end) in kept)


@lru_cache(maxsize=1024)
def _number(name: str) -> str:
    words = re.split("[ ,-]+", name.lower())
    total = 0
    for word in words:
        if word == "hundred":
            total += total % 1000 * 99
        total = total * 1000 if word == "thousand" else total + _NUMBERS.get(word, 0)
    return _SIGNS.get(words[0]) or " ".join([str(total)] * _TIMES.get(words[0], 1))


def _left_of_words(words: str) -> str:
    """Characters with a long clause between them are not given one after the other."""
    return BARRIER if len(words) > _LONGEST_ROW // 2 else ""


def _letter(name: str) -> str:
    return "" if name.lower() in _CASES.split() else name[0]


@lru_cache(maxsize=1024)
def _from_decimal(codes: str) -> str:
    return _characters([int(code) for code in re.findall("[0-9]+", codes)])


@lru_cache(maxsize=1024)
def _from_binary(codes: str) -> str:
    bits = re.sub(r"0b|\W", "", codes)
    return _characters([int(bits[at : at + 8], 2) for at in range(0, len(bits), 8)])


def _characters(codes: list[int]) -> str:
    with suppress(ValueError):
        return bytes(codes).decode()
    return "".join(map(chr, codes))


def _from_morse(dash: str, beeps: str) -> str:
    code = beeps.translate(_AS_MORSE)
    # The last letter may have the sentence's full stop on it.
    letter = _MORSE_LETTERS.get(code) or _MORSE_LETTERS.get(code[:-1] if len(code) == 5 else "", "")
    return dash if code == "-" else letter
