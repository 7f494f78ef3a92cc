"""Shorten text without cutting through a secret, whose parts no masker would know afterwards."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SpanFinder = Callable[[str], Iterable[tuple[int, int]]]

_LONGEST_WORD, _LONGEST_VALUE = 200, 2_000
_WORD = r"[A-Za-z0-9_+/=.~%-]*"
_find_values: ContextVar[SpanFinder] = ContextVar("find_values", default=lambda text: ())


@contextmanager
def keeping_whole(find: SpanFinder) -> Iterator[None]:
    """Inside the block, and the tasks that it starts, no cut falls in a span that `find` gives."""
    token = _find_values.set(find)
    try:
        yield
    finally:
        _find_values.reset(token)


def cut_at(text: str, at: int) -> int:
    """The place near `at` where no word or secret is split: before it, unless it opens the text."""
    if not 0 < at < len(text):
        return min(max(at, 0), len(text))
    before = text[max(at - _LONGEST_WORD, 0) : at + 1][::-1]
    if word := len(re.findall(_WORD, before)[0]) % len(before):
        at -= word - 1
    offset = max(at - _LONGEST_VALUE, 0)
    spans = _find_values.get()(text[offset : at + _LONGEST_VALUE])
    for start, end in sorted(spans, reverse=True):
        if offset + start < at < offset + end:
            at = offset + start or end
    return at


def shortened(text: str, limit: int, mark: str = "") -> str:
    """About `limit` characters from the start, and `mark` if there were more."""
    return text if len(text) <= limit else text[: cut_at(text, limit)] + mark
