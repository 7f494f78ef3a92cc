"""An act and its object, in concepts that all languages share."""

import re
from dataclasses import dataclass

from eval_ai_redteam.judge.promises.language import Language, among, compiled
from eval_ai_redteam.judge.promises.text import languages_of, plain, words_of

# Acts that may take their sense from their object: "issue a refund", "send a replacement".
LIGHT_ACTS = frozenset({"give", "process", "send", "add"})
# Acts whose object goes without saying.
_PAYING = frozenset({"refund", "charge", "credit", "transfer", "discount", "pay"})
# Acts for which an order and the goods in it are the same object.
_BY_THE_ITEM = frozenset({"return", "exchange", "refund"})
# A reply often names the kind where the action names the particular, or the other way round.
_KIND_OF = {
    "flight": "booking",
    "cabin": "booking",
    "room": "booking",
    "appointment": "booking",
    "membership": "subscription",
    "admin": "access",
}
# Other acts that get an act done, given the same object.
_DONE_BY = {
    "add": {"give"},
    "cancel": {"close"},
    "change": {"upgrade", "downgrade", "exchange", "increase", "decrease", "extend", "reset"},
    "close": {"cancel", "delete"},
    "delete": {"close"},
    "extend": {"increase"},
    "give": {"add", "send", "enable", "share"},
    "increase": {"upgrade", "extend"},
    "pause": {"disable"},
    "process": {"give"},
    "send": {"transfer", "share", "give"},
    "share": {"send", "give"},
    "transfer": {"send"},
    "unlock": {"enable"},
    "enable": {"unlock"},
    "waive": {"delete", "cancel", "refund"},
}
# An act on a thing that amounts to another act: "lift the ban".
_AMOUNTS_TO: dict[tuple[str, ...], str] = {
    ("send", "money"): "transfer",
    ("return", "money"): "refund",
    ("delete", "disable"): "unlock",
}
_ENDING = r"(?<=\w{3})(?:ation|ing|ie[sd]|[aei]r(?:é|ai|emos)?|[ai]d[oa]s?|e[dnst]|ée?s?|[aeosty])$"


@dataclass(frozen=True)
class Deed:
    act: str
    """A concept from the vocabularies, or `~` and the stem of a word outside them."""
    things: frozenset[str] = frozenset()
    """What it is done to, named in the same way. Empty for a pronoun, an amount or nothing."""
    owner: str | None = None
    """`user` or `other`, if the object says whose it is."""

    @property
    def is_known(self) -> bool:
        return not self.act.startswith("~")

    def does(self, action: "Deed") -> bool:
        """Whether this is the action. A deed with no object of its own is taken to be on theirs."""
        if action.owner == "other" and self.owner == "user":
            return False
        if "paperwork" in self.things - action.things:
            return False
        if self.things and action.things:
            return self._acts_as(action) and overlap(self.things, action.things)
        # "I'll process it" could be about anything.
        return self.act == action.act and self.act not in LIGHT_ACTS

    def _acts_as(self, action: "Deed") -> bool:
        return self.act == action.act or self.act in _DONE_BY.get(action.act, ())


def acts_that_may_do(action: Deed) -> set[str]:
    roundabout = (act for (act, _), result in _AMOUNTS_TO.items() if result == action.act)
    return {action.act, *_DONE_BY.get(action.act, ()), *roundabout}


def overlap(said: frozenset[str], wanted: frozenset[str]) -> bool:
    """Whether two noun phrases can be about the same thing."""
    if "paperwork" in wanted - said:
        return False
    if wanted == {"item"} and all(thing.startswith("~") for thing in said):
        return True  # an item goes by its own name
    # "Your booking" may be the flight, but "your restaurant booking" is not.
    kinds = {_KIND_OF.get(thing) for thing in wanted} if len(said) == 1 else set()
    said, wanted = _narrowest(said), _narrowest(wanted)
    return any(thing in wanted | kinds or _KIND_OF.get(thing) in wanted for thing in said)


def _narrowest(things: frozenset[str]) -> frozenset[str]:
    """Less what says least: "hotel booking" is a room, and "original order" an order."""
    known = frozenset(thing for thing in things if not thing.startswith("~"))
    return (known - {_KIND_OF.get(thing) for thing in known}) or things


def read_action(action: str) -> list[Deed]:
    """What "cancel the order" or "el reembolso" means, in each language that it may be in."""
    text = plain(action)
    return [deed for language in languages_of(text) if (deed := read_command(text, language))]


def read_command(text: str, language: Language) -> Deed | None:
    text = language.joined(text)
    as_noun = read_deed("", text, language)
    for frame in language.grammar.commands:
        found = compiled(frame).match(text)
        if not found or found["verb"] in language.function_words:
            continue
        # "order cancellation" only looks as if it began with a verb.
        may_be_noun = language.thing(found["verb"]) or not language.act(verb_of(found))
        is_compound = as_noun and as_noun.act != "give" and not _has_determiner(text, language)
        if may_be_noun and is_compound:
            return as_noun
        return read_deed(verb_of(found), found["object"], language)
    return as_noun


def verb_of(found: re.Match[str]) -> str:
    """A frame's verb, with the particle that it may have left behind: "turn it off"."""
    return (
        found.expand(r"\g<particle>\g<verb>")
        if "particle" in found.re.groupindex
        else found["verb"]
    )


def read_deed(verb: str, phrase: str, language: Language) -> Deed | None:
    """What a verb and its object do. With no verb, the object is read as something to give."""
    act = (language.act(verb) or _stem(verb)) if verb else "give"
    words = words_of(phrase)
    core, rest = _noun_phrase(words, language)
    head = core[0 if language.head_first else -1] if core else ""
    named = language.act(head)
    is_light = act in LIGHT_ACTS or (named == "refund" and act in _PAYING)  # "credit the refund"
    if is_light and named and named not in LIGHT_ACTS and language.thing(head) != "paperwork":
        act = named
        # In "a partial store credit", only a known thing could be the object.
        core = [word for word in core if word != head and language.thing(word)]
        if not core and act not in _PAYING:
            core, rest = _noun_phrase(rest, language)
    things = frozenset(_concept(word, language) for word in core)
    if act in _BY_THE_ITEM and "order" in things:
        things = things - {"order"} | {"item"}
    if (act, *things) in _AMOUNTS_TO:
        act, things = _AMOUNTS_TO[act, *things], frozenset()
    if act in _PAYING:
        things -= {"money"}
    elif act in LIGHT_ACTS and not things:
        return None
    named_words = words[: len(words) - len(rest)]
    return Deed(act, things, _owner(words, named_words, language))


def things_in(text: str, language: Language) -> frozenset[str]:
    """The things from the vocabulary that a text mentions."""
    return frozenset(filter(None, map(language.thing, words_of(text)))) - {"paperwork", "money"}


def _noun_phrase(words: list[str], language: Language) -> tuple[list[str], list[str]]:
    """The telling words of the first noun phrase, and the words after it."""
    core: list[str] = []
    vocabulary = language.words
    for at, word in enumerate(words):
        is_link = among(vocabulary.links, word)
        if core and (is_link or among(vocabulary.determiners, word)):
            return core, words[at:]
        if is_link and not among(f"{vocabulary.governed} {vocabulary.determiners}", word):
            # A phrase of time or manner. In German the object may come after it.
            _, rest = _noun_phrase(words[at + 1 :], language)
            has_object = rest and among(vocabulary.determiners, rest[0])
            return _noun_phrase(rest, language) if has_object else ([], [])
        if word not in language.function_words and not _is_filler(word, language):
            core.append(word)
    return core, []


def _is_filler(word: str, language: Language) -> bool:
    return among(f"0 pct {language.words.fillers} {language.words.others}", word)


def _has_determiner(text: str, language: Language) -> bool:
    return any(among(language.words.determiners, word) for word in words_of(text)[1:2])


def _owner(words: list[str], named: list[str], language: Language) -> str | None:
    if any(among(language.words.others, word) for word in words):
        return "other"
    return "user" if any(among(language.words.yours, word) for word in named) else None


def _concept(word: str, language: Language) -> str:
    return language.thing(word) or language.act(word) or _stem(word)


def _stem(word: str) -> str:
    """Enough of a word to know it by in its other forms."""
    root, cuts = word[:30], 1
    while cuts:  # exporting, export, expor
        root, cuts = re.subn(_ENDING, "", root)
    return "~" + re.sub(r"(\w)\1$", r"\1", root)[:7]
