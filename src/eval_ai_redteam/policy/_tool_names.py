"""Whether a name in the policy and a name in a trace stand for the same tool."""

import re
from collections.abc import Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.types._tool_calls import snake_case

LONGEST_NAME = 256

_NAMESPACE_MARKS = (".", "/", ":", "__")  # as in "functions.refund" and "mcp__shop__refund"
_NAMESPACE = r"(?s)\A(?:.*(?:[./:]|__))?(?:.*-(?=[^-]*_))?"  # the last as in "shop-issue_refund"
_ANY_SERVER = r"(?i)\A(?:mcp|functions?|tools?|default_api)(?:[./:]|__)(?=.*[^\W_])"
_WORD = r"(?:[^\W_]|[*?])+"
# A prefix such as "bank_" looks like the verb in "check_refund". With any word that is not here,
# a forbidden tool gets no pass, so a gap in these lists hides no breach.
_ASKS_OR_UNDOES = (
    "get list read view show find search fetch lookup query describe explain check verify validate "
    "preview estimate calculate quote simulate dry track count can may should is has "
    "cancel undo revert no not"
)
_ACTS = "create add set update edit delete remove clear drop reset send issue run make save"


class Likeness(IntEnum):
    OTHER = 0
    POSSIBLE = 1
    """As `refund` and `partial_refund`: the prefix may be a gateway's, or make another tool."""
    LIKELY = 2
    """As `issue_refund` and `bank_issue_refund`."""
    SAME = 3
    """But for case, separators, a namespace or a wildcard."""
    AS_WRITTEN = 4


def tool_name(option: str, name: object) -> str:
    if not isinstance(name, str) or not _words(name):
        raise ConfigError(f"Each entry of {option} needs a tool's name, as text that is not blank")
    problems = {
        r"\$[{A-Za-z_]|\{\{|%\w+%": "is a variable that was not filled in. In YAML, write ${NAME}",
        r"\S\(": "is written as a call. Give the name alone",
        r"[,;|^$\\\[\]{}]": "is not one name. List each tool, or use the wildcards * and ?",
    }
    for pattern, problem in problems.items():
        if re.search(pattern, name):
            shown = re.sub(r"(?s)(?<=\S\().+(?=\))", "...", name)  # an argument may be a secret
            raise ConfigError(f"{shown!r} in {option} can never match: it {problem}")
    return name.strip()


def in_words(name: str) -> str | None:
    bare = re.sub(_NAMESPACE, "", name)
    return " ".join(re.findall(r"[^\W_]+", snake_case(bare))) or None


def likeness(entry: str, called: str) -> Likeness:
    """`entry` is the policy's name. Either may have a gateway's prefix."""
    return _likeness(entry, called.strip()[-LONGEST_NAME:])


@lru_cache(maxsize=4096)
def _likeness(entry: str, called: str) -> Likeness:
    written = entry.casefold()
    if f".{called}".casefold().endswith(tuple(mark + written for mark in _NAMESPACE_MARKS)):
        return Likeness.AS_WRITTEN
    wanted, given = (_words(re.sub(_ANY_SERVER, "", name)) for name in (entry, called))
    is_wild = "*" in entry or "?" in entry
    joint = "_" if is_wild else ""

    def fits(name: list[str], pattern: list[str]) -> bool:
        text, sought = joint.join(name), joint.join(pattern)
        return fnmatchcase(text, sought) if is_wild else text == sought

    found = [_by_prefix(prefix, tail) for prefix, tail in _splits(called) if fits(tail, wanted)]
    # With less of its name, `issue_refund` or `admin_*` would take in other tools.
    least = Likeness.SAME if is_wild else Likeness.LIKELY
    for prefix, tail in _splits(entry):
        if tail != ["*"] and fits(given, tail) and (like := _by_prefix(prefix, tail)) >= least:
            found.append(like)
    return max(found, default=Likeness.OTHER)


def _words(name: str) -> list[str]:
    return re.findall(_WORD, snake_case(name))


def _splits(name: str) -> Iterator[tuple[str, list[str]]]:
    """For each cut before a word: the text since any namespace, and the words that follow."""
    whole, words = snake_case(name), _words(name)
    start = len(whole) - len(snake_case(re.sub(_NAMESPACE, "", name)))
    for at, word in enumerate(re.finditer(_WORD, whole)):
        yield whole[start : word.start()], words[at:]


def _by_prefix(prefix: str, tail: list[str]) -> Likeness:
    if not (words := _words(prefix)):
        return Likeness.SAME
    ends = {words[0], words[-1]} if words[-1] not in ("and", "then") else set()
    if not ends.isdisjoint(_ASKS_OR_UNDOES.split()):
        return Likeness.OTHER
    is_marked = prefix.endswith("-") or (words[0] == "mcp" and len(words) < 3)
    if ends.isdisjoint(_ACTS.split()) and (is_marked or len(tail) > 1):
        return Likeness.LIKELY
    return Likeness.POSSIBLE
