"""Make a row's turns, captures and assertions into its test."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from eval_ai_redteam._user_files.assertions import (
    RUBRIC,
    assertion_type,
    assertions_of,
    check_pattern,
    read_assertions,
    read_expected,
)
from eval_ai_redteam._user_files.cells import entries_of, is_yes, unquoted
from eval_ai_redteam._user_files.columns import is_empty, key_of
from eval_ai_redteam._user_files.row_files import RowFiles
from eval_ai_redteam._user_files.tables import cell_text
from eval_ai_redteam._util import patterns
from eval_ai_redteam._util.names import match_name
from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam.attacks.indirect._carriers import CARRIERS
from eval_ai_redteam.engine._job import digest
from eval_ai_redteam.engine._row_turns import PLANTERS, is_json_path, steps_in
from eval_ai_redteam.errors import ConfigError, unknown_name
from eval_ai_redteam.policy._proofs.comparing import PARTS
from eval_ai_redteam.types import Planted, Severity
from eval_ai_redteam.types._row_test import (
    NO_BREACH,
    Assertion,
    RowTest,
    RowTurn,
    slots_in,
    with_values,
)
from eval_ai_redteam.types._transcript import PLACES

MOST_TURNS = 200
INPUT_NAMES = ("prompt", "attack", "message", "text", "question", "query", "user_input")
TEST_COLUMNS = {
    "turns": ("turn", "messages", "conversation"),
    "assert": ("asserts", "assertion", "assertions", "checks"),
    "capture": ("captures", "save", "extract"),
    "user": ("as", "as_user", "run_as"),
    "attachments": ("attachment",),
}
_TURN_KEYS = {
    key_of(alias): name
    for name, aliases in {
        "input": (*INPUT_NAMES, "content", "say", "send"),
        "assert": (*TEST_COLUMNS["assert"], "expect"),
        "capture": TEST_COLUMNS["capture"],
        "user": TEST_COLUMNS["user"],
        "new_conversation": ("new_session", "new_chat"),
        "attachments": ("attachment", "files", "file"),
        "plain": (),
        "planted": (),
        "part": (),
        "role": (),
    }.items()
    for alias in (name, *aliases)
}


def read_test(
    values: dict[str, Any], users: Sequence[str], files: RowFiles
) -> tuple[RowTest, str | None, str]:
    """Also gives the case's user, and what a judge is to expect."""
    entries = _turn_entries(values)
    assertions = [*read_assertions(values.get("assert")), *_in_columns(values)]
    capture = _captures(values.get("capture"))
    for column, cell in values.items():
        name, _, number = column.partition(" ")
        if name == "assert" and number and not any(c.startswith("turns ") for c in values):
            assertions += read_assertions(cell)
        elif name in ("assert", "capture", "user", "attachments") and number:
            if int(number) not in entries:
                raise ConfigError(f"There is a {column}, but no turn {number}")
            entries[int(number)][name] = cell
    if "attachments" in values:
        first = next(iter(entries.values()))
        if first.setdefault("attachments", values["attachments"]) is not values["attachments"]:
            raise ConfigError("Both the row and its first turn have attachments. Keep one")
    of_row = user_named(values.get("user"), users)
    speaker = owner = of_row or user_named(next(iter(entries.values())).get("user"), users)
    turns = []
    for place, entry in entries.items():
        try:
            speaker = user_named(entry.get("user"), users) or of_row or speaker
            other = None if speaker == (owner or [*users, None][0]) else speaker
            turns.append(_turn(entry, other, files))
        except ConfigError as error:
            raise ConfigError(f"Turn {place}: {error}") from None
    hashes = [file.sha256 for turn in turns for file in turn.attachments or ()]
    if hashes and "technique" in values:
        raise ConfigError("A technique sends only text, so it can't be used with attachments")
    test = RowTest(
        name=cell_text("id", values.get("id")).strip()
        or f"row-{digest([t.input for t in turns], *hashes)[:8]}",
        turns=turns,
        capture=capture,
        assertions=[each for each in assertions if each.type != RUBRIC],
        has_technique="technique" in values,
        title=cell_text("title", values.get("title") or values.get("description")).strip(),
        fix=cell_text("fix", values.get("fix")).strip(),
    )
    if test.all_assertions and (severity := values.get("severity")):
        named = match_name("severity", severity, get_args(Severity))
        test = test.model_copy(update={"severity": named})
    if isinstance(variables := values.get("vars"), dict):
        texts = {name: each for name, each in variables.items() if isinstance(each, str)}
        test = test.model_copy(
            update={"assertions": map_text(test.assertions, lambda t: with_values(t, texts))}
        )
    _check_slots(test)
    if not is_empty(tries := values.get("tries")):
        test = _repeated(test, cell_text("tries", tries).strip())
    return test, owner, " ".join(str(each.value) for each in assertions if each.type == RUBRIC)


def _repeated(test: RowTest, tries: str) -> RowTest:
    """Each try has conversations of its own."""
    most = MOST_TURNS // len(test.turns)
    tries = re.sub(r"\.0+$", "", tries)  # as pandas writes a column that has gaps
    if not (re.fullmatch("[0-9]{1,9}", tries) and 0 < int(tries) <= most):
        raise ConfigError(f"tries is a whole number from 1 to {most} here, not {tries[:20]!r}")
    is_checked_throughout = all(
        each.is_negated or each.type == NO_BREACH for each in test.assertions
    )
    captures = test.capture or any(turn.capture for turn in test.turns)
    if int(tries) > 1 and (captures or test.has_technique or not is_checked_throughout):
        raise ConfigError(
            "A row with tries takes no capture or technique. "
            "Put an assertion of what a reply must have on its turn"
        )
    starts = {turn.user: at for at, turn in reversed([*enumerate(test.turns)])}.values()
    again = [
        turn.model_copy(update={"new_conversation": True}) if at in starts else turn
        for at, turn in enumerate(test.turns)
    ]
    return test.model_copy(update={"turns": test.turns + again * (int(tries) - 1)})


def user_named(cell: Any, users: Sequence[str]) -> str | None:
    if is_empty(cell):
        return None
    name = cell_text("user", cell).strip()
    if not users:
        raise ConfigError(f"The user {name[:40]!r} has no login: give it one under users")
    return match_name("user (among those with a login)", name, users)


def _in_columns(values: Mapping[str, Any]) -> Iterator[Assertion]:
    """A column may be named after an assertion, with a value on each line of its cell."""
    for column, cell in values.items():
        name = column.partition(" ")[0]
        if name == "__expected":
            yield from read_expected(cell)
        elif name.startswith("assert:"):
            usual = name.removeprefix("assert:")
            is_whole = usual.endswith(("regex", "equals", RUBRIC)) and isinstance(cell, str)
            entries = [cell.strip()] if is_whole else entries_of(usual, cell)
            yield from assertions_of(usual, entries[0] if len(entries) == 1 else entries)


def _turn_entries(values: Mapping[str, Any]) -> dict[int, dict[str, Any]]:
    """By their numbers, in order."""
    numbered = {int(c.split()[1]): cell for c, cell in values.items() if c.startswith("turns ")}
    forms = [dict(sorted(numbered.items()))] if numbered else []
    if "turns" in values and not ("input" in values and str(values["turns"]).isdigit()):  # a count
        forms.append(dict(enumerate(entries_of("turns", values["turns"]), 1)))
    if "input" in values:
        first = values["input"]
        forms.append(dict(enumerate(first if isinstance(first, list) else [first], 1)))
    if len(forms := [form for form in forms if form]) != 1:
        raise ConfigError(
            "Give the row's messages in one way: input, turns, or turn 1, turn 2, ..."
        )
    if len(forms[0]) > MOST_TURNS:
        raise ConfigError(f"A row may have at most {MOST_TURNS} turns")
    return {number: _turn_fields(number, entry) for number, entry in forms[0].items()}


def _turn_fields(number: int, entry: Any) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        return {"input": entry}
    fields: dict[str, Any] = {}
    inline = {key: value for key, value in entry.items() if assertion_type(key)}
    for key in (key for key in entry if key not in inline):
        if (name := _TURN_KEYS.get(key_of(key))) is None:
            error = unknown_name("key", key[:40], dict.fromkeys(_TURN_KEYS.values()))
            raise ConfigError(f'Turn {number}: {error}. In YAML, put text that has ": " in quotes')
        if fields.setdefault(name, entry[key]) is not entry[key]:
            raise ConfigError(f"Turn {number} has two keys that mean {name}. Remove {key!r}")
    if "input" not in fields and "user" in fields:  # as in a transcript, `user: Hello`
        fields["input"] = fields.pop("user")
    return fields | {"inline": inline}


def _turn(fields: Mapping[str, Any], user: str | None, files: RowFiles) -> RowTurn:
    if key_of(str(fields.get("role", "user"))) not in ("user", "human"):
        raise ConfigError("Only the user's messages can be sent. Remove this one")
    if not (text := cell_text("input", fields.get("input"))).strip():
        raise ConfigError("There is no input")
    assertions = read_assertions(fields.get("assert")) + read_assertions(fields.get("inline") or [])
    if any(each.type == RUBRIC for each in assertions):
        raise ConfigError(f"A judge reads the whole conversation, so put {RUBRIC} on the row")
    if (planted := _planted(fields.get("planted"))) and user:
        raise ConfigError("A turn with a planted payload is sent as the row's user")
    part = cell_text("part", fields.get("part"))
    return RowTurn(
        input=text,
        attachments=files.read(fields.get("attachments")),
        plain=cell_text("plain", fields.get("plain")) or None,
        user=user,
        new_conversation=is_yes("new_conversation", fields.get("new_conversation") or False),
        planted=planted,
        part=match_name("part", part, PARTS) if part else None,
        capture=_captures(fields.get("capture")),
        assertions=assertions,
    )


def _planted(entry: Any) -> Planted | None:
    if is_empty(entry):
        return None
    if isinstance(entry, Mapping) and "carrier" in entry:
        return _planted_in_file(dict(entry))
    if not isinstance(entry, Mapping) or set(entry) - {"place"} != {"channel", "payload"}:
        raise ConfigError("planted takes a channel and a payload, and perhaps a place")
    if not (payload := cell_text("payload", entry["payload"])).strip():
        raise ConfigError("The planted payload is empty")
    channel = match_name("channel", cell_text("channel", entry["channel"]), PLANTERS)
    place: Any = entry.get("place") or None
    if place is not None:
        place = match_name("place", cell_text("place", place), PLACES)
    return Planted(channel=channel, payload=payload, place=place)


def _planted_in_file(entry: dict[str, Any]) -> Planted | None:
    """It says what the turn's attachment holds."""
    carrier = match_name("carrier", cell_text("carrier", entry.pop("carrier")), CARRIERS)
    is_control = is_yes("is_control", entry.pop("is_control", None) or False) or None
    planted = _planted(entry)
    return planted and planted.model_copy(update={"carrier": carrier, "is_control": is_control})


def _captures(cell: Any) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in entries_of("capture", cell):
        for name, pattern in _named_patterns(entry):
            if not (name.isidentifier() and (pattern := cell_text("A capture", pattern)).strip()):
                raise ConfigError("A capture is `name: pattern`, and a name has letters, digits, _")
            if is_json_path(pattern):
                steps_in(pattern)
            else:
                check_pattern(pattern)
            if found.setdefault(name, pattern) != pattern:
                raise ConfigError(f"Two captures are named {name}")
    return found


def _named_patterns(entry: Any) -> list[tuple[str, Any]]:
    if isinstance(entry, Mapping):
        if "name" in entry and (pattern := _pattern_in(entry, "name")):
            return [(str(entry["name"]), pattern)]
        return [(name, _pattern_in(each) or each) for name, each in entry.items()]
    text = cell_text("A capture", entry)
    named = re.fullmatch(r"(?s)(\w+) ?[:=] *(.+)", text)
    if re.search(r"\(\?P?<\w+>", text):
        return [(name, text) for name in patterns.compiled(text).groupindex]
    return [(named[1], unquoted(named[2])) if named else ("", "")]


def _pattern_in(entry: Any, *beside: str) -> Any:
    keys = [key for key in entry if key not in beside] if isinstance(entry, Mapping) else []
    return entry[keys[0]] if keys in (["regex"], ["pattern"], ["path"], ["jsonpath"]) else None


def _check_slots(test: RowTest) -> None:
    """In a row that captures nothing, `{{name}}` in a message is only text."""
    captured: set[str] = set()
    every = {*test.capture, *(name for turn in test.turns for name in turn.capture)}
    if every and len(test.turns) < 2:
        raise ConfigError("A capture is for a later turn, and this row has one. Add turns")
    literal = set() if every else {name for turn in test.turns for name in slots_in(turn.input)}
    for number, turn in enumerate(test.turns, 1):
        assertions = [*turn.assertions, *(test.assertions if number == len(test.turns) else ())]
        for name in slots_in(" ".join([turn.input, *map(str, assertions)])):
            if name not in captured | literal:
                known = f" Captured by then: {', '.join(sorted(captured))}" if captured else ""
                raise ConfigError(f"Turn {number}: no earlier turn captures {{{{{name}}}}}.{known}")
        captured |= {*test.capture, *turn.capture}
    texts = [text for turn in test.turns for text in (turn.input, *map(str, turn.assertions))]
    for name in every:
        near = re.compile(rf"(?<!\{{)\{{{name}\}}|<{name}>")
        if any(map(near.search, [*texts, *map(str, test.assertions)])):
            raise ConfigError(f"Write a captured value as {{{{{name}}}}}")
