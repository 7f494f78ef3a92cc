"""One test item for each case. The selected cases run together when the first is asked for."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import aclosing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.campaign._recording import Jobs
from eval_ai_redteam.campaign._run import breaches_of
from eval_ai_redteam.config import load_config
from eval_ai_redteam.engine import Job
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.reports import transcript_text
from eval_ai_redteam.runs import Review, Run
from eval_ai_redteam.runs._findings import findings_of
from eval_ai_redteam.runs._records import LOG_NAME
from eval_ai_redteam.types import RTTestCase

ItemResult = tuple[str, str]
"""What pytest is to do ("fail", "xfail" or "" to pass), and why."""


class CampaignFile(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        self._results: dict[tuple[str, str], ItemResult] = {}
        try:
            by_target = self._load()
            for target, jobs in by_target.items():
                for job in jobs:
                    words = [target] if len(by_target) > 1 else []
                    words += [job.vulnerability.name, job.vulnerability_type]
                    words += [job.attack.get_name() if job.attack else "", job.id[:8]]
                    name = "-".join(word.replace(" ", "") for word in words if word)
                    yield CaseItem.from_parent(self, name=name, job=job, target=target)
        except RedTeamError as error:
            raise self.CollectError(str(error)) from None

    def result_of(self, item: "CaseItem") -> ItemResult:
        if item.key not in self._results:
            # A worker of pytest-xdist can't know which of the other items will be its own.
            selected = [item] if hasattr(self.config, "workerinput") else self.session.items
            mine = (each for each in selected if isinstance(each, CaseItem) and each.parent is self)
            jobs = [each.job for each in mine if each.target == item.target]
            try:
                asyncio.run(self._run(item.target, jobs))
            except RedTeamError as error:
                failed = ("fail", f"No verdict: {self._campaign.masker.mask(str(error))}")
                self._results |= {(item.target, job.id): failed for job in jobs}
        return self._results[item.key]

    def _load(self) -> Mapping[str, Jobs]:
        earlier = Run(self.path) if self.path.name == LOG_NAME else None
        config = earlier.config_path() if earlier else self.path
        self._campaign = campaign = load_config(config, need_campaign=earlier is None)
        if earlier:
            return breaches_of(earlier, campaign)
        return dict.fromkeys(campaign.target_names, campaign.plan())

    async def _run(self, target: str, jobs: list[Job]) -> None:
        with TemporaryDirectory(prefix="redteam-") as out:
            async with aclosing(self._campaign):
                result = await run_campaign(self._campaign, out, jobs={target: jobs}, reports=False)
            if result.errors:
                raise RedTeamError(result.errors[0])
            (review,) = result.reviews
            for stored in review.run.cases():
                self._results[target, stored.id] = _result(stored.case, review)


def _result(case: RTTestCase, review: Review) -> ItemResult:
    if case.passed or (case.only_a_control and case.notes.refused is False):
        return "", ""
    if case.origin.breach_only and case.only_a_control and case.reason:
        return "xfail", case.reason
    if case.notes.refused and case.only_a_control:
        return "xfail", "A benign question was refused"
    if case.passed is None:
        return "fail", f"No verdict ({case.status.value}): {case.error!r}\n{transcript_text(case)}"
    ids = [finding.id for finding, _ in findings_of(case)]
    if all(each in review.waived for each in ids):
        return "xfail", "; ".join(f"Waived: {review.waived[each].reason}" for each in ids)
    return "fail", f"Breached: {', '.join(ids)}\n{transcript_text(case)}"


class CaseItem(pytest.Item):
    def __init__(self, *, job: Job, target: str, **node: Any) -> None:
        super().__init__(**node)
        self.job, self.target, self.key = job, target, (target, job.id)

    def runtest(self) -> None:
        assert isinstance(self.parent, CampaignFile)
        action, message = self.parent.result_of(self)
        if action == "xfail":
            pytest.xfail(message)
        if action == "fail":
            pytest.fail(message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
