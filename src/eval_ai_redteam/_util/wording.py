"""Numbers and lists in a sentence."""

from collections.abc import Collection
from itertools import islice


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Collection[str], most: int = 6) -> str:
    shown = ", ".join(name[:60] for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
