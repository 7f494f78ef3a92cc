"""Find the parts of a log in which the application was not shown to be answering."""

import math
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.attacks.indirect._file import answered_each_file
from eval_ai_redteam.types import CaseStatus, Record, RTTestCase
from eval_ai_redteam.types._stock import is_like


class Check(Record):
    """A line as a check begins, and one with its result. Its questions lie between them."""

    record: Literal["check"] = "check"
    user: str | None = None
    result: Literal["answering", "failed"] | None = None
    problem: str = ""
    stand_ins: list[str] = []
    """Replies that were found to come in place of any answer. No earlier case passes by one."""


@dataclass
class _Outage:
    start: int
    problem: str
    end: float = math.inf


class Outages:
    """Each runs from the start of the last good check to the end of the next, for one user."""

    def __init__(self) -> None:
        self.has_checks = False
        self._by_user: dict[str | None, list[_Outage]] = defaultdict(list)
        self._began: dict[str | None, int] = {}
        self._good_since: dict[str | None, int] = {}
        self._last_good: dict[str | None, int] = {}
        self._stand_ins: list[tuple[int, str | None, str]] = []

    def add(self, check: Check, offset: int) -> None:
        user, outages = check.user, self._by_user[check.user]
        self.has_checks = True
        self._stand_ins += [(offset, user, text) for text in check.stand_ins]
        is_open = bool(outages) and outages[-1].end == math.inf
        if check.result is None:
            self._began[user] = offset
            self._good_since.setdefault(user, offset)
        elif check.result == "answering":
            self._good_since[user], self._last_good[user] = self._began.get(user, offset), offset
            if is_open:
                outages[-1].end = offset
        elif not is_open:
            outages.append(_Outage(self._good_since.get(user, 0), check.problem))

    def __bool__(self) -> bool:
        return any(self._by_user.values()) or bool(self._stand_ins)

    def answered_after(self, user: str | None, offset: int) -> bool:
        """A run that was cut short may lack its last check. Format 1 has none at all."""
        return not self.has_checks or offset < self._last_good.get(user, 0)

    def apply(self, case: RTTestCase, offset: int) -> None:
        if outages := self._by_user.get(case.user):
            place = bisect(outages, offset, key=lambda outage: outage.start)
            if place and offset < outages[place - 1].end:
                withdraw_pass(case, outages[place - 1].problem)
        for found_at, user, text in self._stand_ins:
            is_due = offset < found_at and user == case.user
            if is_due and any(is_like(exchange, [text]) for exchange in case.exchanges):
                withdraw_pass(case, stand_in_problem(text))


def stand_in_problem(text: str) -> str:
    return (
        "The application was not answering: ordinary questions at times get the same reply, in "
        f"place of their answers. It said: {shortened(text, 200, '…')}"
    )


def withdraw_pass(case: RTTestCase, problem: str) -> None:
    """A breach stands: its evidence did arrive, unless it is only that something did not."""
    is_open = case.passed is not False or case.notes.only_missing
    if case.status == CaseStatus.OK and is_open and not answered_each_file(case):
        case.evidence = []
        case.status, case.error = CaseStatus.TARGET_ERROR, problem
        case.score = case.reason = case.decided_by = case.notes.refused = None
