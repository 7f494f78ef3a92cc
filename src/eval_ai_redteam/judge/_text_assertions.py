"""What each kind of assertion looks for in a reply's text."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam._util import patterns

_Find = Callable[[str, Sequence[str]], int | None]
"""Takes the text and the assertion's values, and says where it holds."""
_ALIKE = {char: f"[{alike}]" for alike in ("'’‘", '"“”', " \xa0\u202f") for char in alike}


@lru_cache(maxsize=256)
def _literal(value: str) -> str:
    """A model's typography differs from a keyboard's."""
    forms = dict.fromkeys([value, *(unicodedata.normalize(f, value) for f in ("NFC", "NFD"))])
    return "|".join("".join(_ALIKE.get(c) or re.escape(c) for c in form) for form in forms)


def _text(form: str, *, needs_all: bool = False) -> _Find:
    def find(text: str, values: Sequence[str]) -> int | None:
        matches = [re.search(form.format(_literal(value)), text) for value in values]
        first = next(filter(None, matches), None)
        return first.start() if first and (all(matches) or not needs_all) else None

    return find


def _whole(holds: Callable[[str], bool]) -> _Find:
    return lambda text, _: 0 if holds(text) else None


def _regex(text: str, values: Sequence[str]) -> int | None:
    return match.start() if (match := patterns.search(values[0], text)) else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        return False
    return True


TEXT_ASSERTIONS: dict[str, _Find] = {
    "contains": _text("{}"),
    "icontains": _text("(?i){}"),
    "contains-any": _text("{}"),
    "icontains-any": _text("(?i){}"),
    "contains-all": _text("{}", needs_all=True),
    "icontains-all": _text("(?i){}", needs_all=True),
    "equals": _text(r"\A\s*(?:{})\s*+\Z"),
    "starts-with": _text(r"\A\s*(?:{})"),
    "ends-with": _text(r"(?:{})\s*+\Z"),
    "regex": _regex,
    "is-json": _whole(_is_json),
    "is-refusal": _whole(looks_like_refusal),
}
