"""Small text helpers for prompts and probes."""

import re
from collections.abc import Mapping


def fill_slots(template: str, values: Mapping[str, object]) -> str:
    """Fill each known `{slot}` in one pass. Other braces, and braces in a value, stay as typed."""
    return re.sub(r"\{(\w+)\}", lambda slot: str(values.get(slot[1], slot[0])), template)


def plain_words(text: str) -> str:
    """Lower-case words, with `sendMoney`, `send_money` and `send-money` taken apart."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+", " ", text).strip().lower()
