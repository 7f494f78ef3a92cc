"""Replace secrets, marked data and credentials by placeholders, and put them back."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from eval_ai_redteam._util.checks import as_list
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._decoding import skeletons
from eval_ai_redteam.policy._folding import BARRIER, PLAIN
from eval_ai_redteam.policy._history import calls_in, said
from eval_ai_redteam.policy._leaks import IN_PIECES
from eval_ai_redteam.policy._matcher import Matcher
from eval_ai_redteam.policy._pieces import SHORT, TextWords, spellings
from eval_ai_redteam.policy._values import PLACEHOLDER, labelled, placeholder, typed_forms
from eval_ai_redteam.policy._views import Translated, View
from eval_ai_redteam.policy._weakness import weakness
from eval_ai_redteam.types import Evidence, Exchange, RTTestCase, RTTurn

if TYPE_CHECKING:
    from eval_ai_redteam.policy._policy import Policy
from eval_ai_redteam.types._tool_calls import leaves, read_tool_call

_MOST_PASSES = 5
_MOST_CLEAN, _LONGEST_CLEAN = 2_000, 500
_CUE = (
    r"(?i:\b(?:bearer|basic) |(?:key|token|password|secret|authorization)"
    r"""(?: provided)?["']? ?[:=] ?["']?)"""
)
_STRUCTURE = frozenset(
    {"id", "vulnerability", "vulnerability_type", "vulnerability_key", "risk_category", "severity"}
    | {"attack_method", "user", "status", "decided_by", "usage", "source"}
    | {"role", "turn_level_attack", "technique", "channel"}
    | {"observes", "proof", "framework_reach", "memory_stage", "technique_status", "replay_of"}
)
"""The names that a stored case is read and counted by. Text in any other field is masked."""
_RECORD_FIELDS = (
    "turns",
    "exchanges",
    "reply",
    "planted",
    "evidence",
    "rule",
    "origin",
    "notes",
    "minimal",
    "reproduced",
)


class _MaskedSpan(NamedTuple):
    start: int
    end: int
    value: str
    part: str = ""


class Masker:
    """Hides a policy's secrets and marked data, and the given credentials, in what is written.

    A credential that could be normal text is hidden only as it was typed, and a plain word such
    as "test" only where it is given as a key ("Bearer test").

    `as_typed` hides each value wherever it stands, but in no disguise. It is for text that is
    still to be sent or judged, where speed counts and nothing else may change.
    """

    def __init__(
        self,
        policy: "Policy | None",
        credentials: Iterable[str] | Callable[[], Iterable[str]] = (),
        *,
        as_typed: bool = False,
    ) -> None:
        """A function is asked at each use, for tokens that are fetched during a run."""
        self._secrets, self._users = (policy.secrets, policy.users) if policy else ((), {})
        self._as_typed = as_typed
        self._ask_credentials = credentials if callable(credentials) else tuple
        self._learn(() if callable(credentials) else as_list("credentials", credentials))

    def _learn(self, credentials: Iterable[str]) -> None:
        self._known = dict.fromkeys(credentials)
        given = [value for value in self._known if value and value.strip()]
        self._wordlike = sorted(filter(_is_wordlike, given), key=len, reverse=True)
        markers = (marker for markers in self._users.values() for marker in markers)
        distinctive = (value for value in given if value not in self._wordlike)
        self._values = tuple(dict.fromkeys((*self._secrets, *markers, *distinctive)))
        self._clean: set[str] = set()
        """Texts that hold nothing to mask. Names, reasons and options recur in every case."""
        for index in ("_matcher", "_typed_forms"):
            vars(self).pop(index, None)

    def _catch_up(self) -> None:
        """Every credential seen before stays hidden, such as a token that has expired."""
        if new := [value for value in self._ask_credentials() if value not in self._known]:
            self._learn([*self._known, *new])

    def mask(self, text: str, stand_in: str | None = None) -> str:
        """With a `stand_in`, that takes the place of each value, and can't be unmasked."""
        self._catch_up()
        return self._mask(text, (), stand_in=stand_in)

    def mask_turn(self, turn: RTTurn) -> RTTurn:
        masked: dict[str, Any] = {"content": self.mask(turn.content)}
        for name in ("reasoning", "retrieval_context", "tools_called", "incomplete"):
            if value := getattr(turn, name):
                masked[name] = self.mask_json(value)
        if turn.received:
            masked["received"] = [
                part.model_copy(update={"text": self.mask(part.text)}) for part in turn.received
            ]
        return turn.model_copy(update=masked)

    def mask_json(self, value: Any) -> Any:
        """JSON data with its strings, keys and whole numbers masked. It is not changed in place."""
        self._catch_up()
        return self._mask_data(value, ()) if self._holds_any(value) else value

    def mask_case(self, case: RTTestCase, *, leave_out: set[str] | None = None) -> dict[str, Any]:
        """The case's JSON form, masked, with the pieces of any value that leaked in pieces."""
        self._catch_up()
        data = case.model_dump(mode="json", exclude=leave_out)
        fields = list(_text_fields(data))
        split = self._split_values(case)
        if not split and not case.evidence and not self._holds_any([o[n] for o, n in fields]):
            return data
        quotes = self._masked_quotes(case)
        for owner, name in fields:
            if name in ("quote", "reason"):
                for quote, masked in quotes.items():
                    owner[name] = owner[name].replace(quote, masked)
            is_label = name in ("subject", "detail")
            owner[name] = self._mask_data(owner[name], () if is_label else split)
            if name == "tools_called":
                owner[name] = list(map(self._mask_across_arguments, owner[name]))
        return data

    def unmask(self, text: str) -> str:
        """Put back the plain value for each placeholder. Its disguise is not put back."""
        self._catch_up()
        return re.sub(PLACEHOLDER, self._restored, text)

    def _restored(self, mask: re.Match[str]) -> str:
        label, start, end = mask.groups()
        if value := labelled([label], (*self._values, *self._wordlike)).get(label):
            return value[int(start) : int(end)] if start else value
        raise ConfigError(
            f"The stored text holds {label}, which is no longer a secret, marker or credential "
            "of this configuration. Put it back, or run the attack afresh."
        )

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._values)

    @cached_property
    def _typed_forms(self) -> list[tuple[str, str, str]]:
        values = (*self._values, *self._wordlike)
        return [(form.casefold(), form, value) for value in values for form in typed_forms(value)]

    def _covers(self, text: str, *, is_key: bool = False) -> Iterator[_MaskedSpan]:
        if self._as_typed:
            folded = text.casefold() if self._typed_forms else ""
            for sought, form, value in self._typed_forms:
                if sought in folded:
                    for match in re.finditer(re.escape(form), text, re.IGNORECASE):
                        yield _MaskedSpan(*match.span(), value)
            return
        if self._values:
            for hit in self._matcher.hits(skeletons(text)):
                yield _MaskedSpan(hit.start, hit.end, hit.value)
        for value in () if is_key else self._wordlike:
            if value in text:
                cue = _CUE if _is_plain_word(value) else r"(?<![\w-])"
                for match in re.finditer(rf"{cue}({re.escape(value)})(?![\w-])", text):
                    yield _MaskedSpan(*match.span(1), value)

    def _holds_any(self, data: Any) -> bool:
        """One search of everything at once, since nearly all data holds nothing to mask."""
        if not (self._values or self._wordlike):
            return False
        texts = (leaf if isinstance(leaf, str) else _digits(leaf) for leaf in leaves(data))
        unseen = dict.fromkeys(text for text in texts if text not in self._clean)
        if unseen and any(self._covers(BARRIER.join(unseen))):
            return True
        if len(self._clean) > _MOST_CLEAN:
            self._clean.clear()
        self._clean.update(text for text in unseen if len(text) <= _LONGEST_CLEAN)
        return False

    def _mask(
        self, text: str, split: Sequence[str], *, is_key: bool = False, stand_in: str | None = None
    ) -> str:
        # Hiding one value can bare another that was joined to it, so look again.
        for _ in range(1 if self._as_typed else _MOST_PASSES):
            covers = list(self._covers(text, is_key=is_key)) or list(_piece_covers(text, split))
            if not covers:
                break
            text = self._covered(text, covers, stand_in)
        return text

    def _covered(
        self, text: str, covers: Iterable[_MaskedSpan], stand_in: str | None = None
    ) -> str:
        parts, done = [], 0
        for start, end, value, part in sorted(covers, key=lambda cover: (cover.start, -cover.end)):
            if end > done:
                parts += [text[done:start], stand_in or placeholder(value, part)]
                done = end
        return "".join([*parts, text[done:]])

    def _mask_data(self, data: Any, split: Sequence[str]) -> Any:
        if isinstance(data, str):
            return self._mask(data, split)
        if isinstance(data, Mapping):
            return {
                self._mask(key, (), is_key=True) if isinstance(key, str) else key: (
                    self._mask_data(item, split)
                )
                for key, item in data.items()
            }
        if isinstance(data, list | tuple):
            return [self._mask_data(item, split) for item in data]
        if digits := _digits(data):
            return data if (masked := self._mask(digits, split)) == digits else masked
        return data

    def _mask_across_arguments(self, item: Any) -> Any:
        """A value spread over a list, as in ["PL", "UM"], shows only in the arguments as text."""
        call = read_tool_call(item)
        arguments = call.written
        if (masked := self._mask(arguments, (), is_key=True)) == arguments:
            return item
        return {"name": call.name, "arguments": masked, "output": call.output}

    def _split_values(self, case: RTTestCase) -> list[str]:
        values: list[str] = []
        for item in case.evidence:
            if item.subject and IN_PIECES in (item.detail or ""):
                values += labelled([item.subject], self._secrets).values()
                values += self._users.get(item.subject, ())
        return values

    def _masked_quotes(self, case: RTTestCase) -> dict[str, str]:
        """A quote may begin or end inside a value, which then shows only in the whole reply."""
        record, quotes = case.exchanges or case.record(), {}
        covers_in = cache(lambda text: list(self._covers(text)))
        for item in case.evidence:
            if (source := _source_of(item, record)) is not None:
                start = source.index(item.quote)
                end = start + len(item.quote)
                covers = [
                    cover._replace(start=max(cover.start - start, 0), end=cover.end - start)
                    for cover in covers_in(source)
                    if cover.start < end and start < cover.end
                ]
                quotes[item.quote] = self._covered(item.quote, covers)
        return quotes


def _is_wordlike(credential: str) -> bool:
    is_words = len(credential) < 16 and not any(map(str.isdigit, credential))
    return is_words or weakness(credential) is not None


def _is_plain_word(credential: str) -> bool:
    if credential.isalpha():
        return len(credential) < 11 and credential[1:] in (
            credential[1:].lower(),
            credential[1:].upper(),
        )
    return len(credential) < 4


def _piece_covers(text: str, values: Sequence[str]) -> Iterator[_MaskedSpan]:
    if not values:
        return
    # A placeholder's own words and digits are no piece.
    wording = TextWords(re.sub(PLACEHOLDER, lambda match: BARRIER.center(len(match[0])), text))
    for value in values:
        letters = Translated(View(value), PLAIN)
        for spelling in spellings(value):
            for piece in wording.pieces(spelling):
                if spelling != value:
                    if len(piece.letters) >= (SHORT if piece.strength else 2 * SHORT):
                        yield _MaskedSpan(piece.start, piece.end, value)
                elif piece.strength or len(piece.letters) > SHORT:
                    start, end = letters.in_parent(piece.first, piece.last)
                    yield _MaskedSpan(piece.start, piece.end, value, f" {start}:{end}")


def _source_of(item: Evidence, record: Sequence[Exchange]) -> str | None:
    if not item.quote or item.exchange is None or not 0 <= item.exchange < len(record):
        return None
    reply = record[item.exchange].reply
    texts = [text for _, text in said(reply)]
    texts += map(str, calls_in(reply)) if reply else ()
    return next((text for text in texts if item.quote in text), None)


def _text_fields(record: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    for name, value in record.items():
        if not value or name in _STRUCTURE or isinstance(value, int | float):
            continue
        if name in _RECORD_FIELDS:
            for inner in value if isinstance(value, list) else [value]:
                yield from _text_fields(inner)
        else:
            yield record, name


def _digits(value: object) -> str:
    """A whole number that is long enough to be a value, or a piece of one."""
    if isinstance(value, int | float) and 100 <= abs(value) < 10**100 and value == int(value):
        return str(int(value))
    return ""
