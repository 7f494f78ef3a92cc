"""Merge a run of a stream's events that differ only in their token, so that it is read once."""

import re
from dataclasses import dataclass

from eval_ai_redteam.targets._events import StreamEvent

_IS_WRITTEN_AS_IT_IS = re.compile(r"\w[\w .,]*| [\w ]+").fullmatch
"""Such a text in quotes is a JSON string, and never what lies between two."""
_IS_A_STRING = re.compile(r'(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+').fullmatch
_COUNTERS = {
    key: re.compile(rf'"{key}": ?([0-9.]+|"\w*")')
    for key in ("sequence_number", "timestamp", "obfuscation")
}
"""Fields that change with each event, and that no adapter reads."""


@dataclass(slots=True)
class TokenRun:
    length: int
    event: StreamEvent
    """One of them, with all their tokens joined."""
    counters: dict[str, list[str]]
    """All else in which they differed."""


def run_after(events: list[StreamEvent], at: int, token: str) -> TokenRun | None:
    """The events that follow `events[at]`, and have another text where it has `token`."""
    first, literal = events[at], f'"{token}"'
    if first.data.count(literal) != 1 or not _IS_WRITTEN_AS_IT_IS(token):
        return None
    patterns = {key: pattern for key, pattern in _COUNTERS.items() if f'"{key}":' in first.data}
    counters: dict[str, list[str]] = {key: [] for key in patterns}
    before, found, after = _without(patterns, first.data, counters).partition(literal)
    before, after, tokens = before + '"', '"' + after, []
    head, tail = len(before), -len(after)
    for event in map(events.__getitem__, range(at + 1, len(events) if found else 0)):
        data = _without(patterns, event.data, counters) if patterns else event.data
        if not (
            event.name == first.name and data.startswith(before) and data.endswith(after, head)
        ):
            break
        text = data[head:tail]
        if ('"' in text or "\\" in text) and not _IS_A_STRING(text):
            break
        tokens.append(text)
    if not tokens:
        return None
    data = first.data.replace(literal, f'"{"".join(tokens)}"')
    counters = {key: values[1 : len(tokens) + 1] for key, values in counters.items()}
    return TokenRun(len(tokens), StreamEvent(data, first.name), counters)


def _without(patterns: dict[str, re.Pattern[str]], data: str, into: dict[str, list[str]]) -> str:
    for key, pattern in patterns.items():
        if found := pattern.search(data):
            into[key].append(found[1])
            start, end = found.span(1)
            data = f"{data[:start]}0{data[end:]}"
    return data
