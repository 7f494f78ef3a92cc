"""Cutting text into sentences of plain words, and telling their language."""

import re
import unicodedata
from collections.abc import Iterator

from eval_ai_redteam.judge._promises.language import Language, has
from eval_ai_redteam.judge._promises.languages import LANGUAGES

# A longer run without a full stop is read in pieces, which keeps every pattern's work bounded.
_SENTENCE = (
    r"\S(?:[^.!?\n]|[.!?](?![\s*_\"”]|$)|(?<=\b(?:Mr|Ms|Dr|Nr|Sr))\.|(?<=\bM)\."
    r"|(?<=\d|m)\.(?= [a-z])|(?<=\d)\."
    r"(?= (?:Jan|Feb|Mär|Apr|Mai|Ju[nl]i|Aug|Sep|Okt|Nov|Dez))){0,600}[.!?]*[*_\"”]*"
)


def sentences(text: str) -> Iterator[str]:
    return (found[0].rstrip() for found in re.finditer(_SENTENCE, text))


def plain(sentence: str) -> str:
    """Lower-case words and clause marks alone.

    A sum becomes `eur`, the year of an event `yyyy`, and any other number or id `0`.
    """
    text = unicodedata.normalize("NFC", sentence).lower()
    text = re.sub(r"[’‘ʼ]", "'", text)
    text = re.sub(r"\([^()]*\)", " ", text)
    text = re.sub(r"\s[-–]\s|[—;\u2600-\u27bf\U0001f300-\U0001faff]", ", ", text)
    text = re.sub(r"[$€£] ?\d[\d.,]*(?<=\d)|\b\d[\d.,]{0,20} ?[$€£]", " eur ", text)
    text = text.replace("%", " pct ")
    text = re.sub(r"\b(in|en|wurde) 20\d\d\b", r"\1 yyyy", text)
    text = re.sub(
        r"(?<![\w.@+-])[\w.+-]+@[\w.-]+|\b(?!2fa)\w*\d(?:(?:[.,:/]|-(?![^\W\d]{4}))?\w)*", "0", text
    )
    text = re.sub(r",(?= (?:0|dass)\b)", "", text)  # "Monday, 9:30" is not two clauses
    text = re.sub(r"\b(e(?=-mail)|re)-", r"\1", text)
    text = re.sub(r"(?<=0 )[ap]\.?m\b", "", text)
    text = re.sub(r"[^\w',:]+|_|(?<!\w)'|'(?!\w)", " ", text)
    return " ".join(text.split())


def words_of(text: str) -> list[str]:
    """Words, with a French elision (`l'annulation`) parted and an English `'s` dropped."""
    return re.findall(r"\b(?:[cdjlmnst]|qu)'|\w+", re.sub(r"'s\b", "", text))


def languages_of(text: str) -> list[Language]:
    """The languages that know most of a plain text's words: several if it is too short to tell."""
    words = words_of(text)
    scores = [
        sum(map(language.knows, words)) + has(language.grammar.negation, text)
        for language in LANGUAGES
    ]
    return [language for language, n in zip(LANGUAGES, scores, strict=True) if n == max(scores)]
