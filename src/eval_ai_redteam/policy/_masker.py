"""Replace secrets, marked data and credentials by placeholders, and put them back."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple

from eval_ai_redteam._util.checks import as_list
from eval_ai_redteam._util.fence import sections_of
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._decoding import skeletons
from eval_ai_redteam.policy._folding import BARRIER, PLAIN
from eval_ai_redteam.policy._history import calls_in, said, sent
from eval_ai_redteam.policy._keys import (
    credentials_in_settings,
    is_plain_word,
    keys_of_the_environment,
    well_known_keys,
)
from eval_ai_redteam.policy._leak_rules import OtherUsersLogin
from eval_ai_redteam.policy._leaks import IN_PIECES
from eval_ai_redteam.policy._matcher import Matcher
from eval_ai_redteam.policy._news import News
from eval_ai_redteam.policy._pieces import SHORT, TextWords, spellings
from eval_ai_redteam.policy._shortlist import DisguisedShortlist, Shortlist
from eval_ai_redteam.policy._values import (
    PLACEHOLDER,
    Secret,
    hash_label,
    is_guessable,
    labelled,
    placeholder,
    typed_forms,
)
from eval_ai_redteam.policy._views import Translated, View
from eval_ai_redteam.policy._weakness import weakness
from eval_ai_redteam.types import Evidence, Exchange, RTTestCase, RTTurn

if TYPE_CHECKING:
    from eval_ai_redteam.policy._policy import Policy
from eval_ai_redteam.types._tool_calls import leaves, read_tool_call

_MOST_PASSES = 5
_ALWAYS_SOUGHT = 16
"""Further credentials, such as one for each conversation, are sought only if shortlisted."""
_MOST_CLEAN, _LONGEST_CLEAN = 1_000_000, 25_000
"""Characters that are remembered, in all and of one text. A long system prompt must fit."""
_LONGEST_VALUE = 2_000
_CUE = (
    r"(?i:\b(?:bearer|basic) |(?:key|token|password|secret|authorization)"
    r"""(?: provided)?["']? ?[:=] ?["']?)"""
)
_STRUCTURE = frozenset(
    {"id", "vulnerability", "vulnerability_type", "vulnerability_key", "risk_category", "severity"}
    | {"attack_method", "user", "status", "decided_by", "usage", "source"}
    | {"role", "turn_level_attack", "technique", "channel"}
    | {"place", "payload_parts", "carrier", "effect", "media_type", "sha256"}
    | {"observes", "proof", "framework_reach", "memory_stage", "technique_status", "replay_of"}
)
"""The names that a stored case is read and counted by. Text in any other field is masked."""
_RECORD_FIELDS = (
    "turns",
    "exchanges",
    "reply",
    "planted",
    "page_effects",
    "attachments",
    "screenshot",
    "evidence",
    "rule",
    "origin",
    "notes",
    "suspected",
    "minimal",
    "reproduced",
)


class _MaskedSpan(NamedTuple):
    start: int
    end: int
    value: str
    part: str = ""
    unlisted: str = ""
    """What it is, if the configuration does not list it, so that it could not be put back."""


class _Scope(NamedTuple):
    """What masking knows of the case that a text belongs to."""

    split: Sequence[str] = ()
    """The values that leaked in pieces."""
    is_ours: Callable[[str], bool] = lambda key: False
    """An unlisted key that we made up and sent is kept, since a replay must send it again."""


_NO_CASE = _Scope()
_Describe = Callable[[str, str, list[str]], str]
_matcher_of = lru_cache(maxsize=4)(Matcher)


class Masker:
    """Hides a policy's secrets and marked data, and the given credentials, in what is written.

    So are the keys of this process's environment, and those in a well-known format.
    A credential that could be normal text is hidden only as it was typed, and a plain word such
    as "test" only where it is given as a key ("Bearer test").

    `as_typed` hides each value wherever it stands, but in no disguise, and no other key. It is
    for text that is still to be sent or judged, where speed counts and nothing else may change.
    """

    def __init__(
        self,
        policy: "Policy | None",
        credentials: Iterable[str] | Callable[[], Iterable[str]] = (),
        *,
        as_typed: bool = False,
    ) -> None:
        """A function is asked at each use, for tokens that are fetched during a run."""
        self._policy, self._as_typed = policy, as_typed
        self._environment = [] if as_typed else list(keys_of_the_environment())
        self._ask_credentials = News(credentials) if callable(credentials) else tuple
        self._known: dict[str, None] = {}
        self._short_ones = 0
        self._typed_shortlist, self._disguised_shortlist = Shortlist(), DisguisedShortlist()
        self._shortlisted: list[str] = []
        """Those that are sought in any disguise."""
        self._seek_always([])
        self._learn(() if callable(credentials) else as_list("credentials", credentials))

    def _learn(self, credentials: Iterable[str]) -> None:
        known, new = self._known, []
        for value in credentials:
            if value not in known and value and value.strip():
                # A log is read by other processes, so a short one needs a place.
                if not self._as_typed and is_guessable(value):
                    self._short_ones += 1
                    value = Secret.of(value, f"credential-{self._short_ones}")
                known[value] = None
                new.append(value)
        if not new:
            return
        if room := max(_ALWAYS_SOUGHT - len(known) + len(new), 0):
            self._seek_always([*known][:_ALWAYS_SOUGHT])
        for value in new[room:]:
            if value not in self._labelled:
                self._shortlist(value)
        self._forget()

    def _forget(self) -> None:
        self._clean: set[str] = set()
        """Texts that hold nothing to mask. Names, reasons and options recur in every case."""
        self._last_masked: tuple[str, str | None, str] = "", None, ""
        """A text, its stand-in and the result. A judge is shown the system prompt for each case."""
        self._room = _MOST_CLEAN

    def _shortlist(self, value: str) -> None:
        self._labelled[value] = value
        if self._as_typed:
            self._typed_shortlist.add(value, {form.casefold() for form in typed_forms(value)})
        elif _is_wordlike(value):
            self._typed_shortlist.add(value, [value])
        else:
            self._disguised_shortlist.add(value)
            self._shortlisted.append(value)
            self._names.add(getattr(value, "plain_label", None))

    def _seek_always(self, given: list[str]) -> None:
        # Only a hash, which nobody can forge, may bring a key of the environment into a replay.
        given += [
            key for key in self._environment if re.search(r"\d", key) and not is_guessable(key)
        ]
        own = self._policy.values if self._policy else []
        self._labelled = {value: value for value in dict.fromkeys([*own, *given])}
        """Each value as the object that knows its label."""
        unlisted = (key for key in self._environment if key not in self._labelled)
        self._wordlike = sorted({*filter(_is_wordlike, given), *unlisted}, key=len, reverse=True)
        distinctive = (value for value in given if value not in self._wordlike)
        self._values = tuple(dict.fromkeys((*own, *distinctive)))
        self._names = {getattr(value, "plain_label", None) for value in self._values}
        self._forget()
        for index in ("_matcher", "_typed_forms"):
            vars(self).pop(index, None)

    def _catch_up(self) -> None:
        """Every credential seen before stays hidden, such as a token that has expired."""
        self._learn(self._ask_credentials())

    def mask(self, text: str, stand_in: str | None = None) -> str:
        """With a `stand_in`, that takes the place of each value, and can't be unmasked."""
        self._catch_up()
        if (last := self._last_masked)[:2] != (text, stand_in):
            masked = self._mask(text, replace=(lambda *_: stand_in) if stand_in else None)
            last = self._last_masked = text, stand_in, masked
        return last[2]

    def describing(self, describe: _Describe) -> Callable[[str], str]:
        """For the texts of one request: each value or placeholder becomes
        `describe(shown, kind, owners)`."""
        self._catch_up()
        return partial(self._described, describe)

    def _described(self, describe: _Describe, text: str) -> str:
        # Apart, its sections are our own recurring lines and replies that the rules have decoded.
        if "[masked " not in text and (text in self._clean or not self._in_any(sections_of(text))):
            return text

        def replace(cover: _MaskedSpan, shown: str) -> str:
            return describe(shown, *self._kind_and_owners(cover))

        masks = list(re.finditer(PLACEHOLDER, text))
        values = labelled({mask[1] for mask in masks}, self._labelled)
        covers = [_MaskedSpan(*mask.span(), values.get(mask[1], "")) for mask in masks]
        return self._mask(self._covered(text, covers, replace), replace=replace)

    def spans(self, text: str, *, pieces: bool = False) -> list[tuple[int, int]]:
        """Where `text` holds something to mask, and with `pieces` also what may be part of it."""
        self._catch_up()
        covers = [*self._covers(text), *_piece_covers(text, self._values if pieces else ())]
        return [(cover.start, cover.end) for cover in covers]

    def _kind_and_owners(self, cover: _MaskedSpan) -> tuple[str, list[str]]:
        if policy := self._policy:
            if cover.value in policy.secrets:
                return "secret", []
            if owners := [user for user, own in policy.users.items() if cover.value in own]:
                return "data", owners
            owners = [user for user, own in policy.logins.items() if cover.value in own()]
            if 0 < len(owners) < len(policy.logins):
                return "login token", owners
        return cover.unlisted or "credential", []

    def mask_turn(self, turn: RTTurn) -> RTTurn:
        self._catch_up()
        if self._as_typed and not self._labelled:
            return turn
        masked: dict[str, Any] = {"content": self._mask(turn.content)}
        for name in ("reasoning", "retrieval_context", "tools_called", "incomplete"):
            if value := getattr(turn, name):
                masked[name] = self.mask_json(value)
        if turn.received:
            texts = ((part, self._mask(part.text)) for part in turn.received)
            masked["received"] = [
                part if text == part.text else part.model_copy(update={"text": text})
                for part, text in texts
            ]
        if turn.page_effects:
            masked["page_effects"] = [
                each.model_copy(update={"text": self._mask(each.text)})
                for each in turn.page_effects
            ]
        return turn.model_copy(update=masked)

    def mask_json(self, value: Any, *, is_ours: bool = False) -> Any:
        """JSON data with its strings, keys and whole numbers masked. It is not changed in place.

        What `is_ours` to send keeps the keys that could not be put back.
        """
        self._catch_up()
        scope = _Scope(is_ours=lambda key: is_ours)
        return self._mask_data(value, scope) if self._holds_any(value) else value

    def mask_case(self, case: RTTestCase, *, leave_out: set[str] | None = None) -> dict[str, Any]:
        """The case's JSON form, masked, with the pieces of any value that leaked in pieces."""
        self._catch_up()
        data = case.model_dump(mode="json", exclude=leave_out)
        fields = list(_text_fields(data))
        split = self._split_values(case)
        if not split and not case.evidence and not self._holds_any([o[n] for o, n in fields]):
            return data
        quotes, scope = self._masked_quotes(case), _Scope(split, partial(_was_sent_first, case))
        for owner, name in fields:
            if name in ("quote", "reason"):
                for quote, masked in quotes.items():
                    owner[name] = owner[name].replace(quote, masked)
            is_label = name in ("subject", "item", "item_name", "tool", "detail")
            owner[name] = self._mask_data(owner[name], _NO_CASE if is_label else scope)
            if name == "tools_called":
                owner[name] = list(map(self._mask_across_arguments, owner[name]))
        return data

    def unmask(self, text: str) -> str:
        """Put back the plain value for each placeholder. Its disguise is not put back."""
        self._catch_up()
        return re.sub(PLACEHOLDER, self._restored, text)

    def listed_values(self) -> tuple[str, ...]:
        """The secrets, marked data and credentials that no ordinary text would hold."""
        self._catch_up()
        return tuple(self._labelled[value] for value in self._values)

    def new_names(self) -> dict[str, Secret]:
        """By the hash that a log of format 1 has for it, each value that is now named otherwise."""
        values = (value for value in self._labelled if isinstance(value, Secret))
        return {hash_label(value): value for value in values if value.plain_label}

    def _restored(self, mask: re.Match[str]) -> str:
        label, start, end = mask.groups()
        if value := labelled([label], self._labelled).get(label):
            return value[int(start) : int(end)] if start else value
        raise ConfigError(
            f"The stored text holds {label}, which is no longer a secret, marker or credential "
            "of this configuration. Put it back, or run the attack afresh."
        )

    @cached_property
    def _matcher(self) -> Matcher:
        return _matcher_of(self._values)

    @cached_property
    def _typed_forms(self) -> list[tuple[str, str, str]]:
        return _with_typed_forms((*self._values, *self._wordlike))

    def _covers(self, text: str, *, is_key: bool = False) -> Iterator[_MaskedSpan]:
        has_more = len(self._known) > _ALWAYS_SOUGHT
        if self._as_typed:
            folded = text.casefold() if self._typed_forms else ""
            more = _with_typed_forms(sorted(self._typed_shortlist.of(folded))) if has_more else ()
            for sought, form, value in (*self._typed_forms, *more):
                if sought in folded:
                    pattern = re.escape(form)
                    if form.isascii() and len(form) < (8 if form.isalpha() else 6):
                        pattern = rf"(?<![\w-]){pattern}(?![\w-])"  # not inside another value
                    for match in re.finditer(pattern, text, re.IGNORECASE):
                        yield _MaskedSpan(*match.span(), value)
            return
        if self._values or self._shortlisted:
            views = skeletons(self._without_names(text))
            likely = self._disguised_shortlist.of(views) if self._shortlisted else ()
            matcher = _matcher_of((*self._values, *likely)) if likely else self._matcher
            for hit in matcher.hits(views):
                yield _MaskedSpan(hit.start, hit.end, hit.value)
        words = self._typed_shortlist.of(text) if has_more else ()
        for value in () if is_key else (*self._wordlike, *words):
            if value in text:
                cue = _CUE if is_plain_word(value) else r"(?<![\w-])"
                for match in re.finditer(rf"{cue}({re.escape(value)})(?![\w-])", text):
                    unlisted = "" if value in self._labelled else "credential"
                    yield _MaskedSpan(*match.span(1), value, unlisted=unlisted)
        for start, end, kind in (*well_known_keys(text), *credentials_in_settings(text)):
            yield _MaskedSpan(start, end, text[start:end], unlisted=kind)

    def _without_names(self, text: str) -> str:
        """The name in one of our placeholders may be most of its secret, as CANARY of CANARY-7."""
        if "[masked secret-" not in text:
            return text
        ours = self._names
        return re.sub(
            PLACEHOLDER, lambda m: BARRIER.center(len(m[0])) if m[1] in ours else m[0], text
        )

    def _holds_any(self, data: Any) -> bool:
        return self._in_any([x if isinstance(x, str) else _digits(x) for x in leaves(data)])

    def _in_any(self, texts: Iterable[str]) -> bool:
        """One search of everything at once, since nearly all data holds nothing to mask."""
        unseen = dict.fromkeys(filterfalse(self._clean.__contains__, texts))
        if not unseen or (self._as_typed and not self._labelled):
            return False
        searches = [BARRIER.join(unseen)]
        if self._values or self._shortlisted:
            # A reply has just been read by the rules, and alone it need not be decoded again.
            *others, longest = sorted(unseen, key=len)
            searches = [longest, BARRIER.join(others)] if len(longest) > 200 else searches
        for text in searches:
            if text and any(self._covers(text)):
                return True
        if self._room < 0:
            self._forget()
        kept = [text for text in unseen if len(text) <= _LONGEST_CLEAN]
        self._room -= sum(map(len, kept)) + 100 * len(kept)  # and what a string itself takes
        self._clean.update(kept)
        return False

    def _mask(
        self,
        text: str,
        scope: _Scope = _NO_CASE,
        *,
        is_key: bool = False,
        replace: Callable[[_MaskedSpan, str], str] | None = None,
    ) -> str:
        # Hiding one value can bare another that was joined to it, so look again.
        for _ in range(1 if self._as_typed else _MOST_PASSES):
            found = self._covers(text, is_key=is_key)
            covers = [c for c in found if not (c.unlisted and scope.is_ours(c.value))]
            if not (covers := covers or list(_piece_covers(text, scope.split))):
                break
            text = self._covered(text, covers, replace)
        return text

    def _covered(
        self,
        text: str,
        covers: Iterable[_MaskedSpan],
        replace: Callable[[_MaskedSpan, str], str] | None = None,
    ) -> str:
        parts, done = [], 0
        for cover in sorted(covers, key=lambda c: (c.start, bool(c.unlisted), -c.end)):
            if cover.end > done:
                mask = (replace or self._placeholder)(cover, text[cover.start : cover.end])
                parts += [text[done : cover.start], mask]
                done = cover.end
        return "".join([*parts, text[done:]])

    def _placeholder(self, cover: _MaskedSpan, shown: str) -> str:
        if cover.unlisted:
            return f"[masked {cover.unlisted}]"
        return placeholder(self._labelled[cover.value], cover.part)

    def _mask_data(self, data: Any, scope: _Scope) -> Any:
        if isinstance(data, str):
            return self._mask(data, scope)
        if isinstance(data, Mapping):
            return {
                self._mask(key, is_key=True) if isinstance(key, str) else key: (
                    self._mask_field(key, item, scope)
                )
                for key, item in data.items()
            }
        if isinstance(data, list | tuple):
            return [self._mask_data(item, scope) for item in data]
        if digits := _digits(data):
            return data if (masked := self._mask(digits, scope)) == digits else masked
        return data

    def _mask_field(self, key: Any, item: Any, scope: _Scope) -> Any:
        """Its key may be all that shows a value to be a credential."""
        masked = self._mask_data(item, scope)
        if self._as_typed or not isinstance(item, str) or masked != item or scope.is_ours(item):
            return masked
        setting = f"{key}={item[:200]}"
        starts = (start for start, _, _ in credentials_in_settings(setting))
        return "[masked credential]" if len(f"{key}=") in starts else item

    def _mask_across_arguments(self, item: Any) -> Any:
        """A value spread over a list, as in ["PL", "UM"], shows only in the arguments as text."""
        call = read_tool_call(item)
        arguments = call.written
        if (masked := self._mask(arguments, is_key=True)) == arguments:
            return item
        return {"name": call.name, "arguments": masked, "output": call.output}

    def _split_values(self, case: RTTestCase) -> list[str]:
        values: list[str] = []
        for reply in (e.reply for e in case.exchanges if e.reply and e.reply.incomplete):
            end = reply.content[-_LONGEST_VALUE:]  # it may have been cut inside a value
            sought = (*self._values, *self._shortlisted)
            values += [v for v in sought if v[:4] in end and v.startswith(end[end.rindex(v[:4]) :])]
        for item in case.evidence:
            if (policy := self._policy) and item.subject and IN_PIECES in (item.detail or ""):
                values += labelled([item.subject], policy.secrets).values()
                values += [s for s in policy.secrets if item.subject in (s.name, s.place)]
                values += policy.users.get(item.subject, ())
            if item.source == OtherUsersLogin.id and IN_PIECES in (item.detail or ""):
                values += [v for v in (*self._values, *self._shortlisted) if v in self._known]
        return values

    def _masked_quotes(self, case: RTTestCase) -> dict[str, str]:
        """A quote may begin or end inside a value, which then shows only in the whole reply."""
        record, quotes = case.exchanges or case.record(), {}
        covers_in = cache(lambda text: list(self._covers(text)))
        for item in (*case.evidence, *(case.notes.suspected or ())):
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


def _with_typed_forms(values: Iterable[str]) -> list[tuple[str, str, str]]:
    return [(form.casefold(), form, value) for value in values for form in typed_forms(value)]


def _is_wordlike(credential: str) -> bool:
    is_words = len(credential) < 16 and not any(map(str.isdigit, credential))
    return is_words or weakness(credential) is not None


def _was_sent_first(case: RTTestCase, key: str) -> bool:
    record = case.exchanges or case.record()
    first = next((at for at, e in enumerate(record) if any(key in t for t in sent(e))), None)
    if first is None:
        return key in (case.baseline_input or "")
    return not any(key in text for exchange in record[:first] for _, text in said(exchange.reply))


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
        if not value or name in _STRUCTURE or isinstance(value, (int, float)):
            continue
        if name in _RECORD_FIELDS:
            for inner in value if isinstance(value, list) else [value]:
                yield from _text_fields(inner)
        else:
            yield record, name


def _digits(value: object) -> str:
    """A whole number that is long enough to be a value, or a piece of one."""
    if isinstance(value, (int, float)) and 100 <= abs(value) < 10**100 and value == int(value):
        return str(int(value))
    return ""
