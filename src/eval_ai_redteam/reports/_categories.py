"""The rows of a framework's table. One that no case could reach is never shown as held."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from eval_ai_redteam.engine._case import reach_of
from eval_ai_redteam.frameworks import OWASPTop10_2026
from eval_ai_redteam.reports._advice import advice_for, technique_tags
from eval_ai_redteam.reports._wording import technique_of
from eval_ai_redteam.runs import Finding, Run
from eval_ai_redteam.types import Outcome, RTTestCase
from eval_ai_redteam.types._outcome import decide_outcome
from eval_ai_redteam.vulnerabilities import VULNERABILITY_REGISTRY, BaseVulnerability


class Category(NamedTuple):
    title: str
    outcome: Outcome
    held: int
    breached: int
    no_verdict: int


class FrameworkTable:
    """The run's own framework. With none, its cases are sorted into OWASP's list by their tags."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.by_tags = not run.categories
        self.name = OWASPTop10_2026.name if self.by_tags else run.header.framework or "Framework"
        owasp = OWASPTop10_2026.categories_table if self.by_tags else ()
        self._by_tag = {category.title.split()[0]: category for category in owasp}
        self._verdicts: dict[str, Counter[bool | None]] = defaultdict(Counter)
        self._reached: set[str] = set()

    def add(self, case: RTTestCase, findings: list[Finding]) -> None:
        if not self.by_tags:
            return
        for tag in self._tags(case, findings):
            self._verdicts[tag][case.passed] += 1
            needs = self._by_tag[tag].reach
            if (
                case.passed
                and tag not in self._reached
                and reach_of(needs, case.exchanges) == "direct"
            ):
                self._reached.add(tag)

    def __iter__(self) -> Iterator[Category]:
        for name, seen in self._run.categories.items():
            title = self._run.header.categories.get(name, name)
            yield Category(title, seen.outcome, seen.passing, seen.failing, seen.errored)
        for tag, category in self._by_tag.items():
            verdicts = self._verdicts[tag]
            outcome = decide_outcome(
                breached=verdicts[False] > 0,
                judged=verdicts[True],
                total=verdicts.total(),
                has_gaps=bool(self._run.stopped or self._run.overview.same_reply),
                reached=tag in self._reached,
            )
            yield Category(category.title, outcome, verdicts[True], verdicts[False], verdicts[None])

    def _tags(self, case: RTTestCase, findings: list[Finding]) -> set[str]:
        """A case counts under what it proved, and what it tried unless it proved other risks."""
        tags = {*technique_tags(technique_of(case))}
        tags.update(tag for finding in findings for tag in advice_for(finding).tags)
        tried = VULNERABILITY_REGISTRY.get(case.vulnerability_key or "", BaseVulnerability)
        proofs = {finding.about.proof for finding in findings} or {None}
        for tag in self._by_tag.keys() & tried.tags:
            risk = tried.risks.get(case.vulnerability_type)
            is_shown = risk and not risk.partly_seen and self._by_tag[tag].reach != "none"
            if None in proofs or (risk and is_shown and risk.proof in proofs):
                tags.add(tag)
        return self._by_tag.keys() & tags
