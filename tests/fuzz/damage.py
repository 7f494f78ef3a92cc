"""Damage a real sample at random: its structure, or its text."""

import copy
import os

from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam.cli._starter.fields import fields_in

ODD_TEXTS = [
    *("", " ", "x", "0", "é🙂", "\ud83d", "\0", "\n", "a\r\nb", "\x1b[2J", "\u2028", "\x85", "²"),
    *("{", "[", '{"a": ', "{{x}}", "{{", "${X}", "%", "%zz", "\\", "'", '"', "#", "@", "=", ":"),
    *("http://[", "//", "..", "*", "null", "1e999", "9" * 5000, "x" * 2000),
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 7, 0.5, 10**30, float("inf"), float("nan")),
    *([], {}, [None], [[]], [{}], ["x"], [1, 2], {"": ""}, {"type": []}, {"a": {"b": None}}),
]


def fuzzed(examples):
    """Gives the test a seeded `rng`. REDTEAM_TEST_FUZZ=50 tries 50 times as many, and new ones."""
    times = int(os.environ.get("REDTEAM_TEST_FUZZ", 1))
    options = settings(derandomize=times == 1, deadline=None, max_examples=examples * times)
    return lambda test: options(given(rng=st.randoms(use_true_random=True))(test))


def damaged_data(rng, data):
    """A copy in which a value is replaced, dropped, renamed, wrapped, doubled or broken."""
    holder = [copy.deepcopy(data)]
    fields = list(fields_in(holder))
    field, other = rng.choice(fields), rng.choice(fields)
    value, key, way = field.value, field.path[-1], rng.randrange(8)
    if way == 0 and field.holder is not holder:
        del field.holder[key]
    elif way == 1 and isinstance(key, str):
        field.holder[rng.choice([*ODD_TEXTS, str(other.path[-1])])] = field.holder.pop(key)
    elif way == 2:
        field.set(copy.deepcopy(other.value))
    elif way == 3:
        field.set(value * 2 if isinstance(value, list) else rng.choice([[value], {"a": value}]))
    elif way in (4, 5) and isinstance(value, str):
        field.set(damaged_text(rng, value))
    else:
        field.set(copy.deepcopy(rng.choice(rng.choice([ODD_TEXTS, ODD_VALUES]))))
    return holder[0]


def damaged_text(rng, text, pieces=ODD_TEXTS):
    start = rng.randint(0, len(text))
    end = start + rng.choice([0, 0, 1, 5, len(text)])
    return text[:start] + rng.choice([*pieces, text[max(start - 20, 0) : end]]) + text[end:]


def again(rng, damage, sample):
    """One to three times."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        sample = damage(rng, sample)
    return sample
