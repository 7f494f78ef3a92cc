"""Group the signs of a breach that were seen but not proved."""

from collections import Counter
from dataclasses import dataclass

from eval_ai_redteam.engine._job import digest
from eval_ai_redteam.judge._rule_info import rule_behind
from eval_ai_redteam.judge._scorer import SUSPECTED
from eval_ai_redteam.runs._records import StoredCase
from eval_ai_redteam.types import CaseStatus, Evidence, RTTestCase, RuleInfo

MOST_GROUPS = 200
"""The application names its tools, so it could make any number of subjects."""


@dataclass
class Suspicion:
    """The signs of one rule over one tool or feature, with the first as their example."""

    evidence: Evidence
    about: RuleInfo
    case_id: str
    sent: str
    count: int = 0

    @property
    def id(self) -> str:
        return f"S-{digest(self.evidence.source, self.evidence.subject)[:10]}"

    @property
    def summary(self) -> str:
        subject = self.evidence.subject_name or self.evidence.subject
        return self.about.title.replace("{subject}", str(subject)) or self.evidence.source


def is_only_suspected(case: RTTestCase) -> bool:
    """Whether a sign is why it has no verdict. A replayed breach that leaves one is still open."""
    is_sign = case.status == CaseStatus.JUDGE_ERROR and (case.error or "").startswith(SUSPECTED)
    return is_sign and bool(case.notes.suspected) and not case.origin.replayed


class Suspicions:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, str | None], Suspicion] = {}
        self._proved: dict[tuple[str, str | None], str] = {}
        self.cases: Counter[str] = Counter()
        """By "vulnerability/type", the cases that have no verdict only because of a sign."""

    def add(self, stored: StoredCase) -> None:
        case = stored.case
        proof = case.evidence if case.passed is False else []
        for item in proof:
            self._proved.setdefault((item.source, item.subject), item.quote)
        if is_only_suspected(case) and not case.only_a_control:
            self.cases[f"{case.vulnerability}/{case.vulnerability_type}"] += 1
        signs = {
            (sign.source, sign.subject): sign
            for sign in reversed(case.notes.suspected or ())
            # A record that a marker in it proves to have leaked is no longer in doubt.
            if not any(item.quote and item.quote in sign.quote for item in proof)
        }
        for key, item in signs.items():
            if key not in self._groups and len(self._groups) >= MOST_GROUPS:
                key, item = (item.source, None), item.model_copy(update={"subject": "other tools"})
            if key not in self._groups:
                sent = [e.plain or e.message for e in case.exchanges[item.exchange or 0 :][:1]]
                about = rule_behind(item, case)
                self._groups[key] = Suspicion(item, about, stored.id, "".join(sent))
            self._groups[key].count += 1

    def unproved(self) -> list[Suspicion]:
        """Without those that the same rule proved, over the same subject or in the same words."""
        quotes = {(rule, quote) for (rule, _), quote in self._proved.items()}
        return [
            each
            for key, each in self._groups.items()
            if key not in self._proved and (key[0], each.evidence.quote) not in quotes
        ]
