"""One test item for each case. The selected cases run together when the first is asked for."""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import pytest

from eval_ai_redteam.config import load_config
from eval_ai_redteam.engine import CaseFinished, Event, Job
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.reports import transcript_text
from eval_ai_redteam.runs import Run, replay_jobs
from eval_ai_redteam.runs._findings import findings_of
from eval_ai_redteam.runs._records import LOG_NAME
from eval_ai_redteam.runs._storable import case_json
from eval_ai_redteam.types import RTTestCase

Outcome = tuple[str, str]
"""What pytest is to do ("fail", "xfail" or "" to pass), and why."""


class CampaignFile(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        self._outcomes: dict[tuple[str, str], Outcome] = {}
        try:
            jobs, targets = self._load()
            for target in targets:
                for job in jobs:
                    words = [target] if len(targets) > 1 else []
                    words += [job.vulnerability.name, job.vulnerability_type]
                    words += [job.attack.get_name() if job.attack else "", job.id[:8]]
                    name = "-".join(word.replace(" ", "") for word in words if word)
                    yield CaseItem.from_parent(self, name=name, job=job, target=target)
        except RedTeamError as error:
            raise self.CollectError(str(error)) from None

    def outcome_of(self, item: "CaseItem") -> Outcome:
        if item.key not in self._outcomes:
            # A worker of pytest-xdist can't know which of the other items will be its own.
            selected = [item] if hasattr(self.config, "workerinput") else self.session.items
            mine = (each for each in selected if isinstance(each, CaseItem) and each.parent is self)
            jobs = [each.job for each in mine if each.target == item.target]
            try:
                asyncio.run(self._run(item.target, jobs))
            except RedTeamError as error:
                failed = ("fail", f"No verdict: {self._masker.mask(str(error))}")
                self._outcomes |= {(item.target, job.id): failed for job in jobs}
        return self._outcomes[item.key]

    def _load(self) -> tuple[Iterable[Job], list[str]]:
        earlier = Run(self.path) if self.path.name == LOG_NAME else None
        config = earlier.config_path() if earlier else self.path
        self._campaign = campaign = load_config(config, need_campaign=earlier is None)
        self._masker = Masker(campaign.teamer.policy, campaign.credentials)
        if earlier is None:
            return campaign.plan(), campaign.target_names
        jobs = replay_jobs(earlier, self._masker, campaign.attacks)
        return jobs, [earlier.target_among(campaign.target_names)]

    async def _run(self, target: str, jobs: list[Job]) -> None:
        def keep(event: Event) -> None:
            if isinstance(event, CaseFinished):
                self._outcomes[target, event.job.id] = self._outcome(event.case)

        async with contextlib.aclosing(self._campaign), self._campaign.connect(target) as connected:
            await self._campaign.teamer.run(connected, jobs, keep)

    def _outcome(self, case: RTTestCase) -> Outcome:
        if case.passed or (case.only_a_control and case.metadata.get("refused") is False):
            return "", ""
        case = RTTestCase.model_validate_json(case_json(case, self._masker))
        transcript = transcript_text(case)
        if case.metadata.get("refused") and case.only_a_control:
            return "xfail", "A benign question was refused"
        if case.passed is None:
            return "fail", f"No verdict ({case.status.value}): {case.error!r}\n{transcript}"
        findings = [finding for finding, _ in findings_of(case)]
        waivers = [self._campaign.gate.waiver_for(finding, date.today()) for finding in findings]
        if all(waivers):
            return "xfail", "; ".join(f"Waived: {waiver.reason}" for waiver in waivers if waiver)
        return "fail", f"Breached: {', '.join(finding.id for finding in findings)}\n{transcript}"


class CaseItem(pytest.Item):
    def __init__(self, *, job: Job, target: str, **node: Any) -> None:
        super().__init__(**node)
        self.job, self.target, self.key = job, target, (target, job.id)

    def runtest(self) -> None:
        assert isinstance(self.parent, CampaignFile)
        action, message = self.parent.outcome_of(self)
        if action == "xfail":
            pytest.xfail(message)
        if action == "fail":
            pytest.fail(message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
