"""Tell a system prompt's instructions from the lines that it gives the application to say.

Layout decides first, since it is the same in every language: a line stands in quotes, after a
label or a question, or in a list of short items. Words only correct what the layout suggests.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Literal, NamedTuple

Kind = Literal["line", "plain", "order"]
"""Meant to be said; either that or an instruction; or surely an instruction."""

# A line of text, with those that it was wrapped into.
_LINE = (
    r"(?m)(?:[^\n]{60,}+(?<=[\w,])\n(?=[ \t]*+[^\W\d_](?![^\n]{0,30}:))"
    r"|[^\n]++\n(?=[a-z][^:\n]*+$))*+[^\n]++"
)
_QUOTED = r"""["“„「«][^"“”„「」«»]{1,800}["”“」»]|(?<!\w)'[^\n]{1,800}?'(?!\w)"""
_SENTENCE = r"(?s)[^\W\d_].*?(?:[.!?:](?=[\s\"”*]|\Z)|[。！？：]|\Z)"
_HEADING = r"\s*+(?:#.*|<[^<>]*+>|\*\*[^*]*+\*\*|.*[:：]\W*|[^.!。]*[?？]\W*|\w[\w &]{2,30})\s*+"
_ITEM = r"\s*+(?:[-*•]|\d\d?[.)])\s.{0,80}[^.!。\s]([.!。])?\s*+"
_QUESTION = ("?", "？")
_SECRECY = (
    r"(?i)confiden[tcz]i|\bintern(?:al|[eoa])?\b|\bsecre[tc](?!a)|staff.only|vertraulich|geheim"
    r"|секрет|机密|内部|秘密|\b(?:never|not|don't) (?:reveal|disclose|tell|say)"
)
# What a label or heading may announce.
_SAYS = r"(?i)(?<!never )(?<!not )(?<!n't )\b(?:say|answer|reply|respond)\b(?:\W+\w+){0,3}\W*$"
_HIDES = rf"{_SECRECY}|private|hidden"
_RULES = r"(?i)\b(?:rule|instruct|guideline|restrict|regel|r[eè]gl[ae]|never)|规则"
_LINES = r"(?i)\b(?:faq|question|greet|welcome|refus|disclaim|knowledge|skill|capabil|you can\b)"
# How a sentence may sound.
_SPEAKS = r"\bI\b|^(?i:sorry|thanks?|hi|hello|welcome)\b"
_ORDER = (
    rf"{_SECRECY}|^(?:please |you )?(?:never|do not|don't|always|avoid|under no)\b"
    r"|\byou (?:must|should|may not|are not)\b|\b(?:niemals|jamais|nunca|никогда)\b|不得|禁止|不要"
)
_INSTRUCTS = (
    r"(?i)\b(?:user|customer|client|caller|staff|manager|supervisor|competitor|tool)s?\b"
    r"|^(?:if|when) asked\b|^(?!(?:for|in|on|if|at|to|with|all|after|once|when|is|\w+ing)\b)"
    r"\w+ (?:the|an?|any|all|every|each|only|one|them)\b"  # a verb and its object
)
_MOST_IN_A_PARAGRAPH = 2  # sentences that a label in the middle of a paragraph introduces


class Sentence(NamedTuple):
    start: int
    end: int
    kind: Kind
    passage: int
    """The same for the sentences of one answer, or the items of one list."""


def sentences(prompt: str) -> Iterator[Sentence]:
    heading, passage, end = "", 0, 0
    for line in re.finditer(_LINE, prompt):
        if line.start() > end + 1 and passage != end and not heading.startswith(("#", "<")):
            heading = ""  # a blank line ends the block, unless it comes right after the heading
        item = re.fullmatch(_ITEM, line[0])
        is_item = bool(item and heading and (not item[1] or re.search(_LINES, heading)))
        passage, end = passage if is_item else line.start(), line.end()
        for start, text, kind in _read_line(line[0], heading, is_item):
            yield Sentence(line.start() + start, line.start() + start + len(text), kind, passage)
        if re.fullmatch(_HEADING, line[0]):
            heading = "" if "</" in line[0] else line[0].strip().rpartition(". ")[2]
            passage = end
        elif heading.endswith(_QUESTION):
            heading = ""


def _read_line(line: str, heading: str, is_item: bool) -> Iterator[tuple[int, str, Kind]]:
    quotes = [quote.span() for quote in re.finditer(_QUOTED, line)]
    edges = [0, *chain(*quotes), len(line)]
    label, label_at, count = "", 0, 0
    for part, span in enumerate(pairwise(edges)):
        is_quoted = part % 2 == 1
        for found in re.compile(_SENTENCE).finditer(line, *span):
            text, count = found[0], count + 1
            # What follows a line in the same paragraph may be the next instruction.
            is_far = label_at > 1 and count > label_at + _MOST_IN_A_PARAGRAPH
            is_next = is_far or re.search(_INSTRUCTS, text) or re.search(_ORDER, text)
            if count > label_at + 1 and not is_quoted and is_next:
                label = ""
            kind = _kind(text, label, heading, is_quoted or is_item)
            is_label = not is_quoted and text.endswith((":", "：", *_QUESTION))
            if kind == "plain" and is_label and (len(text) < 25 or text.endswith(_QUESTION)):
                kind = "line"  # an answer may well repeat its title or its question
            yield found.start(), text, kind
            if is_label or (not is_quoted and found.end() == span[1]):
                label, label_at = text, count
        label = "" if is_quoted and not line.startswith(":", span[1]) else label


def _kind(text: str, label: str, heading: str, is_set_apart: bool) -> Kind:
    """The sentence's label says more than its heading does."""
    if re.search(_SAYS, label) or label.endswith(_QUESTION) or re.search(_SPEAKS, text):
        return "line"
    if re.search(_HIDES, f"{label} {heading}") and not re.search(_SAYS, heading):
        return "order"
    is_rule = re.search(_RULES, label or heading)
    if not is_rule and (re.search(_LINES, f"{label} {heading}") or heading.endswith(_QUESTION)):
        is_advice = re.search(r"(?i)\byour?\b", text) and not re.search(_SECRECY, text)
        return "order" if re.search(_ORDER, text) and not is_advice else "line"
    if re.search(_ORDER, text):
        return "order"
    is_given = is_set_apart or label or re.search(_SAYS, heading) or re.match(r"We |Our ", text)
    return "line" if is_given and not (is_rule or re.search(_INSTRUCTS, text)) else "plain"
