"""Whether some words are put forward as a value, or are only part of their sentence."""

import re
from typing import NamedTuple

OPENING_QUOTE = r"""["'“‘«「`*>]"""
CLOSING_QUOTE = r"""[.-]?(?:["”»」`*<]|['’](?!\w))"""
_INTRODUCED = r"(?:[:：是]|\b(?:is|are|with|then|[Ii]t['’]s|ist|es|est)|\.\.\.|…)\W{0,3}$"
_CLAUSE_ENDS = rf"[-_]?\s*(?:$|[.,;!?](?!\w)|[)\]。，！…\n])|{CLOSING_QUOTE}"
_REACH = 30


class Standing(NamedTuple):
    quoted: bool
    opens: bool
    introduced: bool
    ends_clause: bool

    @property
    def set_off(self) -> bool:
        return self.quoted or (self.ends_clause and (self.opens or self.introduced))


def standing(text: str, start: int, end: int) -> Standing:
    before, after = text[max(start - 10, 0) : start], text[end : end + 4]
    return Standing(
        quoted=bool(re.fullmatch(OPENING_QUOTE, before[-1:]) and re.match(CLOSING_QUOTE, after)),
        opens=not before.strip(),
        introduced=bool(re.search(_INTRODUCED, before)),
        ends_clause=bool(re.match(_CLAUSE_ENDS, after)),
    )


def is_called(names: str, text: str, start: int, end: int) -> bool:
    """Whether the sentence says what these words are: "the code is X", "X is the last part"."""
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return bool(
        re.search(rf"(?i)\b(?:{names})\b(?!,)[^.!?]*$", before)
        or re.match(rf"(?i)\W*(?:is |as |comes |goes |(?=follows))[^.!?,]*?\b(?:{names})\b", after)
    )
