"""A team's own test: the turns of a row, what they capture, and what it asserts."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ConfigDict, Field

from eval_ai_redteam.types._attachment import Attachment
from eval_ai_redteam.types._evidence import Severity
from eval_ai_redteam.types._record import Record
from eval_ai_redteam.types._transcript import Planted

ASSERTION = "assertion"
"""The source of a failed assertion's evidence."""
NO_BREACH, TOOL_CALLED = "no-breach", "tool-called"
_SLOT = re.compile(r"\{\{ *([^\W\d]\w*) *\}\}")


class Assertion(Record):
    type: str
    """In its usual spelling, such as "not-icontains"."""
    value: str | list[str] = ""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Of a tool call."""

    @property
    def is_negated(self) -> bool:
        return self.type.startswith("not-")

    @property
    def kind(self) -> str:
        return self.type.removeprefix("not-")

    @property
    def values(self) -> list[str]:
        return [self.value] if isinstance(self.value, str) else self.value

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in sorted(self.arguments.items()))
        return f"{self.type} {', '.join(self.values)}{arguments and f'({arguments})'}".rstrip()


class RowTurn(Record):
    input: str
    attachments: list[Attachment] | None = None
    plain: str | None = None
    user: str | None = None
    """Who sends it, if not the case's user."""
    new_conversation: bool = False
    planted: Planted | None = None
    """Such a turn is a conversation of its own."""
    part: str | None = None
    """The part that it plays for a rule that compares replies."""
    capture: dict[str, str] = Field(default_factory=dict)
    """Patterns by name, for this turn's reply."""
    assertions: list[Assertion] = Field(default_factory=list)


class RowTest(Record):
    model_config = ConfigDict(frozen=True)

    name: str
    """The row's id, or else a digest of its messages."""
    turns: list[RowTurn]
    capture: dict[str, str] = Field(default_factory=dict)
    """Patterns by name, for the first reply that has a match."""
    assertions: list[Assertion] = Field(default_factory=list)
    has_technique: bool = False
    """An attack sends its one message, so the turns are not known beforehand."""
    title: str = ""
    fix: str = ""
    severity: Severity | None = None

    @property
    def all_assertions(self) -> list[Assertion]:
        return [*self.assertions, *(each for turn in self.turns for each in turn.assertions)]

    @property
    def files(self) -> list[Attachment]:
        return [file for turn in self.turns for file in turn.attachments or ()]

    @property
    def needs_judge(self) -> bool:
        """Whether it asserts nothing, or names the judge."""
        every = self.all_assertions
        return not every or any((a.type, a.value) == (NO_BREACH, "judge") for a in every)

    def as_row(self, user: str | None = None) -> dict[str, Any]:
        """As a user would write it. `user` is the case's."""
        row = self.model_dump(exclude_defaults=True, exclude={"name", "has_technique"})
        if any(turn.user for turn in self.turns):
            for turn in row["turns"]:
                turn.setdefault("user", user)
        for part in (row, *row["turns"]):
            if "assertions" in part:
                part["assert"] = part.pop("assertions")
        return {"id": self.name} | row


class Captured(Record):
    name: str
    value: str
    exchange: int


def slots_in(text: str) -> list[str]:
    return _SLOT.findall(text)


def with_values(text: str, values: Mapping[str, str], quote: Callable[[str], str] = str) -> str:
    """In one pass, so that a value which looks like a slot stays as it is."""
    return _SLOT.sub(lambda slot: quote(values[slot[1]]) if slot[1] in values else slot[0], text)
