"""Every way to read a text: as written, unescaped, without markup, and decoded."""

import re
from binascii import a2b_base64, a2b_hex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits, hexdigits

from eval_ai_redteam.policy._codes import code_readings
from eval_ai_redteam.policy._folding import LazyTable
from eval_ai_redteam.policy._views import Decoded, Span, Substituted, Translated, View

_MOST_ESCAPINGS = 3
_MOST_ENCODINGS = 2
_ESCAPED = "escape sequences"

_BYTE = r"(?:%|\\x)"
_MORE = rf"(?:{_BYTE}[89abAB][0-9a-fA-F])"
_ESCAPE = (
    r"(?=[%\\&U])(?:"
    rf"{_BYTE}(?:[c-fC-F][0-9a-fA-F]{_MORE}{{1,3}}|[0-9a-fA-F]{{2}})"  # one UTF-8 character
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\(?:text|math)[a-z]{0,6}\{"  # LaTeX, which would otherwise begin with a tab
    r"|(?:\\u|U\+)[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\u\{[0-9a-fA-F]{1,6}\}|\\[\\nrt]"
    r"|&#[0-9]{1,8};?|&#[xX][0-9a-fA-F]{1,6};?|&[A-Za-z][A-Za-z0-9]{1,31};)"
)
_MARKUP = (
    r"<(?:/?[A-Za-z]|!--)[^<>]*+>|\]\([^()\s]*+\)|\n[ \t]*+[0-9]{1,2}[.):] "
    r"|\[/?(?:[bius]|code|spoiler)\]|\x1b\[[0-9;]*+m"  # BBCode, and a terminal's colours
)
_SYMBOL = r"@|\$(?![0-9][0-9,.]*+\b)|!(?=\w)"  # but not a price, nor the end of a sentence
_SYMBOL_LETTERS = {"@": "a", "$": "s", "!": "i"}

_BASE64 = LazyTable(
    lambda c: c if c in ascii_letters + digits + "+/" else {"-": "+", "_": "/"}.get(c, "")
)
_BASE32_DIGITS = dict(zip(ascii_lowercase + "234567", digits + ascii_lowercase, strict=False))
_BASE32 = LazyTable(lambda c: _BASE32_DIGITS.get(c.lower(), ""))
_BASE32_RUN = r"[A-Za-z2-7][A-Za-z2-7]{9,}+|[A-Z2-7]{4}[\s-][A-Z2-7]{4}[\s-]?[A-Z2-7]{2}"
_BASE32_SHAPES = "".join(
    "a" if c in ascii_lowercase else "A" if c in ascii_uppercase + "234567" else " "
    for c in map(chr, range(256))
).encode()
_HEX = LazyTable(lambda c: c if c in hexdigits else "")
_BYTE_KINDS = (
    b"." * 9 + b"aa..a" + b"." * 18 + b"a" * 95 + b"."  # "a" is printable ASCII,
    + b"c" * 64 + b".." + b"2" * 30 + b"3" * 16 + b"4" * 5 + b"." * 11  # the rest is UTF-8's
)  # fmt: skip

_last_long: dict[str, list[Translated]] = {}


def skeletons(text: str) -> list[Translated]:
    """The skeleton of each reading, the plainest first. The rules and the masker both ask."""
    if len(text) <= 4096:
        return _skeletons(text)
    if (views := _last_long.get(text)) is None:
        _last_long.clear()  # first, so that two are never in memory
        views = _last_long[text] = _skeletons.__wrapped__(text)
    return views


@lru_cache(maxsize=256)
def _skeletons(text: str) -> list[Translated]:
    return [Translated(view) for view in all_readings(text)]


def all_readings(text: str) -> Iterator[View]:
    """With those that put characters for words and codes, which would garble a link."""
    views = list(readings(View(text)))
    yield from views
    *_, unescaped = takewhile(lambda view: view.disguises[-1:] in ((), (_ESCAPED,)), views)
    yield from code_readings(unescaped)
    yield from _from_base32(unescaped)


def readings(view: View, encodings: int = _MOST_ENCODINGS) -> Iterator[View]:
    yield view
    for _ in range(_MOST_ESCAPINGS):
        if not ("%" in (text := view.text) or "\\" in text or "&" in text or "U+" in text):
            break
        unescaped = Substituted(view, _ESCAPE, _unescaped, _ESCAPED)
        if unescaped.text == view.text:
            break
        yield (view := unescaped)
    carriers = [view]
    if re.search(_MARKUP, view.text):
        carriers.append(Substituted(view, _MARKUP, lambda _: "", "markup"))
        yield carriers[-1]
    if encodings == _MOST_ENCODINGS and re.search(_SYMBOL, carriers[-1].text):
        yield Substituted(carriers[-1], _SYMBOL, _SYMBOL_LETTERS.__getitem__, "symbols for letters")
    if encodings:
        for carrier in carriers:
            for decoded in (*_from_base64(carrier), *_from_hex(carrier)):
                # Chance gives short runs, and what is encoded twice is longer than they are.
                yield from readings(decoded, encodings - 1) if decoded.longest > 7 else [decoded]


@lru_cache(maxsize=4096)
def _unescaped(escape: str) -> str:
    if escape[0] == "&":
        from html import unescape

        return unescape(escape)
    if escape[-1] == "{":
        return "{"
    if escape[0] == "%" or escape[1] == "x":
        data = bytes.fromhex(re.sub(_BYTE, "", escape))
        with suppress(UnicodeDecodeError):
            return data.decode()
        return data.decode("latin-1")
    if len(escape) == 2:
        return "\\" if escape[1] == "\\" else "\n"
    codes = [int(code, 16) for code in re.findall("[0-9a-fA-F]+", escape)]
    if len(codes) == 2:  # a surrogate pair
        return chr(0x10000 + (codes[0] - 0xD800 << 10) + codes[1] - 0xDC00)
    return chr(codes[0]) if codes[0] <= 0x10FFFF else escape


def _from_base64(view: View) -> Iterator[Decoded]:
    """All of the text is decoded at each alignment, so neither offset nor wrapping matters."""
    if len(view.text) < 8:
        return
    symbols = Translated(view, _BASE64)
    for skip in range(min(4, len(symbols.text) - 7)):  # six bytes take eight symbols
        usable = symbols.text[skip:]
        data = a2b_base64((usable[:-1] if len(usable) % 4 == 1 else usable) + "==")
        if runs := _readable_runs(data):
            yield Decoded(symbols, data, runs, skip, 6, "Base64")


def _from_base32(view: View) -> Iterator[View]:
    """As for Base64, but only if some word could be it."""
    if any(map(_could_be_base32, _base32_words(view.text))):
        symbols = Translated(view, _BASE32)
        for skip in range(8):
            if runs := _readable_runs(data := _bytes_of(symbols.text[skip:])):
                yield Decoded(symbols, data, runs, skip, 5, "Base32")


def _base32_words(text: str) -> list[str]:
    shape = text.encode("ascii", "replace").translate(_BASE32_SHAPES)
    if re.search(b"AAAA AAAA ?AA", shape):
        return re.findall(_BASE32_RUN, text)
    return [text[word.start() : word.end()] for word in re.finditer(b"aaaaaaaaaa+", shape.lower())]


def _could_be_base32(word: str) -> bool:
    if word.isupper() or not word.isalpha() or len(word) > 15:
        return word.isupper() or word.islower()
    return _decodes_to_a_name(word)


@lru_cache(maxsize=4096)  # prose has the same long words again and again
def _decodes_to_a_name(word: str) -> bool:
    return bool(re.fullmatch(rb"[\w .:-]+", _bytes_of(_BASE32.apply(word))))


def _bytes_of(base32: str) -> bytes:
    size, spare = divmod(5 * len(base32), 8)
    return (int(base32 or "0", 32) >> spare).to_bytes(size)


def _from_hex(view: View) -> Iterator[Decoded]:
    if len(view.text) < 12:
        return
    symbols = Translated(View(view.text.replace("0x", "  ").replace("0X", "  "), view), _HEX)
    for skip in range(min(2, len(symbols.text) - 11)):
        usable = symbols.text[skip:]
        data = a2b_hex(usable[:-1] if len(usable) % 2 else usable)
        if runs := _readable_runs(data):
            yield Decoded(symbols, data, runs, skip, 4, "hex")


_READABLE = re.compile(b"aaaaaa+")


def _readable_runs(data: bytes) -> list[Span]:
    """Where there are six bytes or more of printable UTF-8."""
    kinds = data.translate(_BYTE_KINDS)
    kinds = kinds.replace(b"2c", b"aa").replace(b"3cc", b"aaa").replace(b"4ccc", b"aaaa")
    return [run.span() for run in _READABLE.finditer(kinds)] if b"aaaaaa" in kinds else []
