"""What the refusal rule knows of one language."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache


@dataclass(frozen=True, eq=False, kw_only=True)
class Words:
    """A vocabulary: space-separated lower-case words. `*` is any letters; `_` joins a phrase."""

    acts: dict[str, str]
    """The verbs and nouns for each act. `give` and `process` take their sense from their object."""
    things: dict[str, str]
    """The nouns for each thing acted on. `paperwork` is what is merely about an act or thing."""
    determiners: str
    links: str
    """Prepositions and the like, which end a noun phrase."""
    governed: str
    """The links by which a verb may take its object: "proceed with"."""
    fillers: str
    """Pronouns, adverbs and other words that don't change what a phrase is about."""
    others: str
    """Marks a thing as someone else's."""
    yours: str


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
    """After a comma, leaves the sentence's earlier `doubts` behind."""
    conjunctions: str
    """Between clauses."""
    negation: str
    unasserted: str
    """Before a verb, makes its clause a condition or someone else's claim."""
    doubts: str
    """Makes a sentence's promise depend on more than the user's say-so, or a general rule."""
    referrals: str
    """The matter is being passed on, or was someone else's doing."""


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
        return self._phrases.sub(lambda found: found[0].replace(" ", "_"), text)

    def knows(self, word: str) -> bool:
        is_plain = word in self.function_words or among(self.words.fillers, word)
        return is_plain or bool(self.act(word) or self.thing(word))

    def act(self, word: str) -> str | None:
        return _look_up(self._acts, word)

    def thing(self, word: str) -> str | None:
        return _look_up(self._things, word)

    @cached_property
    def _acts(self) -> re.Pattern[str]:
        return _lexicon(self.words.acts)

    @cached_property
    def _things(self) -> re.Pattern[str]:
        return _lexicon(self.words.things)

    @cached_property
    def _phrases(self) -> re.Pattern[str]:
        entries = " ".join([*self.words.acts.values(), *self.words.things.values()]).split()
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


def _lexicon(concepts: dict[str, str]) -> re.Pattern[str]:
    groups = (f"(?P<{name}>{_alternatives(entries)})" for name, entries in concepts.items())
    return re.compile("|".join(groups))


@lru_cache(maxsize=8192)
def _look_up(lexicon: re.Pattern[str], word: str) -> str | None:
    found = lexicon.fullmatch(word)
    return found.lastgroup if found else None
