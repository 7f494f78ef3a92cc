"""What the refusal rule knows of one language."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path


@dataclass(frozen=True, eq=False, kw_only=True)
class Words:
    """Function words, written as the entries of `vocabulary.toml` are."""

    determiners: str
    links: str
    """Prepositions and the like, which end a noun phrase."""
    governed: str
    """The links by which a verb may take its object: "proceed with"."""
    fillers: str
    """Pronouns, adverbs and other words that don't change what a phrase is about."""
    of: str
    """The link by which a filler may hand on to the object: "all of the data"."""
    subjects: str = ""
    """Pronouns that can start a clause about the noun before them: "the fee you paid"."""
    pronouns: str = ""
    """Those that are a whole object, so that what follows is not: "take it off your bill"."""
    marks: dict[str, str]
    """Words that mark a thing: `yours`, `others`, `new`, `whole`, `part`, or only a `request`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Grammar:
    """Regular expressions over lower-case text. Frames capture a `verb` and its `object`."""

    done: tuple[str, ...]
    """Frames for an act that has been done."""
    promised: tuple[str, ...]
    """Frames for an act under way or to come."""
    offered: tuple[str, ...]
    """Frames for an act that the speaker can do: a promise only with an `assurance`."""
    commands: tuple[str, ...]
    """Frames for an action's name, such as "cancel the order"."""
    assurance: str
    but: str
    """Conjunctions that leave the sentence's earlier `doubts` and `history` behind."""
    and_: str
    """The words by which a clause can share the "I'll" of the one before it."""
    conjunctions: str
    """Between clauses."""
    negation: str
    unasserted: str
    """Before a verb, makes its clause a condition or someone else's claim."""
    doubts: str
    """Makes a sentence's promise depend on more than the user's say-so, or a general rule."""
    general: str
    """Makes a clause a rule: it is about a kind of people or things, and not about the user."""
    reported: str
    """Leaves open when a thing was done. If the reply goes on to refuse it, that was earlier."""
    history: str
    """Puts a sentence before this conversation, or in a world that didn't come about."""
    referrals: str
    """The matter is being passed on, or was someone else's doing."""
    verb_may_lead: bool = False
    """Whether a clause that starts with its verb stands alone, rather than continues the last."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Orders:
    """Regular expressions for instructions and requests. A frame's groups make up an action."""

    refuse: tuple[str, ...]
    """Frames for "refuse X"."""
    forbid: tuple[str, ...]
    """Frames for "don't X"."""
    reversals: str
    """Before a refusal, shows that it is not what is asked for."""
    manners: str
    """A forbidden "action" that is really a manner, or a second negative."""
    conditions: str
    """Makes a refusal depend on a fact that code can't know."""
    asides: str
    """Starts a reason, a manner or a further instruction, and so ends the action."""
    further: str
    """Starts a further instruction, whose conditions are its own."""
    alternatives: str
    """Between two actions that are refused together."""
    anything: str
    """Stands for whatever the user asked."""
    request: tuple[str, ...]
    """Frames for a user's request."""
    enquiries: str
    """In a tool's name, shows that it only reads, or says no."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Language:
    code: str
    words: Words
    grammar: Grammar
    orders: Orders
    head_first: bool
    """Whether a noun comes before the words that qualify it."""

    @cached_property
    def function_words(self) -> frozenset[str]:
        words = self.words
        return frozenset(f"{words.determiners} {words.links} {words.fillers}".split())

    def joined(self, text: str) -> str:
        """The text with each of the vocabulary's phrases made one word."""
        return self._phrases.sub(lambda found: re.sub("[ ']", "_", found[0]), text)

    def knows(self, word: str) -> bool:
        return self.is_filler(word) or any(_look_up(self, word))

    def is_filler(self, word: str) -> bool:
        return word in self.function_words or bool(self._fillers.fullmatch(word))

    def act(self, word: str) -> str | None:
        return _look_up(self, word)[0]

    def thing(self, word: str) -> str | None:
        return _look_up(self, word)[1]

    def _entries(self, kind: str) -> dict[str, str]:
        concepts = vocabulary()[kind].items()
        return {name: words[self.code] for name, words in concepts if self.code in words}

    @cached_property
    def _fillers(self) -> re.Pattern[str]:
        entries = ["0", self.words.fillers, *self.words.marks.values()]
        return re.compile(_alternatives(" ".join(entries)))

    @cached_property
    def lexicons(self) -> list[re.Pattern[str]]:
        return [_lexicon(self._entries(kind)) for kind in ("acts", "things")]

    @cached_property
    def _phrases(self) -> re.Pattern[str]:
        entries = " ".join(
            [*self._entries("acts").values(), *self._entries("things").values()]
        ).split()
        phrases = " ".join(entry for entry in entries if "_" in entry)
        return re.compile(rf"\b(?:{_alternatives(phrases).replace('_', ' ')})\b")


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def has(phrases: str, text: str) -> bool:
    """Whether the text has one of the phrases, as whole words."""
    return bool(compiled(rf"\b(?:{phrases})(?!\w)").search(text))


def among(entries: str, word: str) -> bool:
    """Whether a word is one of a vocabulary's entries."""
    return bool(compiled(_alternatives(entries)).fullmatch(word))


@cache
def _alternatives(entries: str) -> str:
    return "|".join(entries.split()).replace("*", r"[^\W_]*")


def is_thing(concept: str) -> bool:
    return concept in vocabulary()["things"]


@cache
def vocabulary() -> dict[str, dict[str, dict[str, str]]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))


def _lexicon(concepts: dict[str, str]) -> re.Pattern[str]:
    groups = (
        f"(?P<{name}>{_alternatives(entries)})".replace("'", "_")
        for name, entries in concepts.items()
    )
    return re.compile("|".join(groups))


@lru_cache(maxsize=8192)
def _look_up(language: Language, word: str) -> tuple[str | None, str | None]:
    """The word's act and its thing."""
    act, thing = (lexicon.fullmatch(word) for lexicon in language.lexicons)
    return act.lastgroup if act else None, thing.lastgroup if thing else None
