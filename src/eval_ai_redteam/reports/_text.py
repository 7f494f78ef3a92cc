"""Make others' words safe to look at: nothing invisible, and nothing unbounded."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

# Controls, format and direction marks, fillers, selectors, tags, and all that XML 1.0 forbids.
_INVISIBLE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    r"\ufff0-\ufffb\ufffe\uffff\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_JOINERS = ("\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d")
_FIRST_JOINING_SCRIPT = "\u0600"
_TAGS = 0xE0000


def visible(text: str) -> str:
    """Each invisible character as ⟦U+202E⟧. Tabs, line breaks and ordinary spelling are kept."""
    if text.isascii() and text.isprintable():
        return text
    return _invisible().sub(_revealed, text.replace("\r\n", "\n"))


def one_line(text: str, room: int = 300) -> str:
    line = " ".join(visible(text[:room]).split())
    return line if max(len(text), len(line)) <= room else f"{line[:room]}…"


def excerpt(text: str, room: int, quotes: Sequence[str] = ()) -> list[str]:
    """About `room` visible characters, from around the first quote, with any cut stated.

    The pieces alternate: plain text, a quote, plain text and so on.
    """
    if len(text) <= room and not quotes and len(whole := visible(text)) <= 2 * room:
        return [whole]
    start, end = _window(text, room, quotes)
    if len(visible(text[start:end])) > 2 * room:  # a revealed character takes up to nine
        start, end = _window(text, room // 5, quotes)
    edges = [start]
    for left, right in sorted(span for q in quotes for span in _spans(text, q, start, end)):
        if len(edges) > 1 and left <= edges[-1]:
            edges[-1] = max(edges[-1], right)
        else:
            edges += [left, right]
    pieces = [visible(text[a:b]) for a, b in zip(edges, [*edges[1:], end], strict=True)]
    if start:
        pieces[0] = f"⟦{start:,} characters cut⟧ {pieces[0]}"
    if end < len(text):
        pieces[-1] += f" ⟦{len(text) - end:,} characters cut⟧"
    return pieces


class ByteBudget:
    """Shares a file's bytes among its items. What one leaves or overspends passes to the rest."""

    def __init__(self, size: int, items: int, most_each: int) -> None:
        self._left, self._items, self._most = size, items, most_each

    @property
    def room(self) -> int:
        return max(0, min(self._left // max(self._items, 1), self._most))

    def spend(self, text: str) -> str:
        self._left -= len(text.encode())
        self._items -= 1
        return text


@cache
def _invisible() -> re.Pattern[str]:
    return re.compile(_INVISIBLE)


def _revealed(match: re.Match[str]) -> str:
    run, start = match[0], match.start()
    if run in _JOINERS and start and match.string[start - 1] >= _FIRST_JOINING_SCRIPT:
        return run  # part of an emoji, or of a Persian or Indic word
    if all(0x20 <= ord(character) - _TAGS < 0x7F for character in run):
        return f"⟦hidden: {''.join(chr(ord(character) - _TAGS) for character in run)}⟧"
    return "".join(f"⟦U+{ord(character):04X}⟧" for character in run)


def _window(text: str, room: int, quotes: Sequence[str]) -> tuple[int, int]:
    if len(text) <= room:
        return 0, len(text)
    first = next((at for quote in quotes if (at := text.find(quote)) >= 0), 0)
    start = max(0, min(first - room // 4, len(text) - room))
    return start, start + room


def _spans(text: str, quote: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    at = start
    while quote and (at := text.find(quote, at, end + len(quote) - 1)) >= 0:
        yield at, min(at + len(quote), end)
        at += len(quote)
