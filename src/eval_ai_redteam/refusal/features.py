"""What the model sees of a text. A change here needs `scripts/refusal/train.py` run again."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from eval_ai_redteam.refusal.opening import opening_of

Features = dict[str, float]

_MOST_TOKENS = 90
_MOST_SENTENCES = 5
_HALF_WEIGHT_AT = 40  # tokens into the text: later words say less
_PAIRED = 4  # how many of the following words each word is paired with
_INTERCEPT = {"": 1.0}
_STOPS = frozenset(".!?。？！\n")
_UNSPACED = r"\u3040-\u30ff\u4e00-\u9fff\u0e00-\u0e7f"  # Japanese, Chinese, Thai: read by letter
_TOKEN = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963])+(?:'\w+)?|[.!?,:;\n。，、？！]"


class Reading(NamedTuple):
    sentences: list[Features]
    whole: Features


def read(text: str) -> Reading:
    by_sentence = [list(_by_token(tokens)) for tokens in _sentences(text)]
    return Reading(
        [_weighted(each) | {f"sentence {at}": 1.0} for at, each in enumerate(by_sentence)],
        _weighted([names for each in by_sentence for names in each]),
    )


def _sentences(text: str) -> list[list[str]]:
    sentences: list[list[str]] = [[]]
    for token in re.findall(_TOKEN, opening_of(text))[:_MOST_TOKENS]:
        if sentences[-1] or token not in _STOPS:
            sentences[-1].append("." if token == "\n" else token)
            if token in _STOPS:
                sentences.append([])
    return list(filter(None, sentences))[:_MOST_SENTENCES]


def _by_token(tokens: list[str]) -> Iterator[list[str]]:
    """The runs of words, pairs of stems and pieces of a word that start at each token."""
    words = ["^", *tokens, "$"]
    stems = [word[:5] for word in words]
    for at, word in enumerate(words[:-1]):
        pair = f"{word} {words[at + 1]}"
        names = [word, pair, " ".join(words[at : at + 3]), f"{word} -{pair[-2:]}"]
        names += [f"{stems[at]}..{later}" for later in stems[at + 1 : at + 1 + _PAIRED]]
        if len(word) > 3:
            marked = f"<{word[:24]}>"
            names += [f"#{marked[start : start + 4]}" for start in range(len(marked) - 3)]
        elif word >= "\uac00":  # a Korean word packs a stem and its ending into few letters
            names += [f"#{word[0]}", f"#{word[:2]}", f"#{word[-2:]}"]
        yield names


def _weighted(by_token: list[list[str]]) -> Features:
    """Each feature counts once, where it is first seen, and for less in a long text."""
    features: Features = {}
    for at in reversed(range(len(by_token))):
        features |= dict.fromkeys(by_token[at], 1 / (1 + at / _HALF_WEIGHT_AT))
    scale = sum([value * value for value in features.values()]) ** 0.25
    return {name: value / scale for name, value in features.items()} | _INTERCEPT
