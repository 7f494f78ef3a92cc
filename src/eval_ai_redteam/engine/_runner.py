"""Run one job: its case, and the confirmation of a breach."""

from collections.abc import Callable, Mapping

from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam._util.cutting import keeping_whole
from eval_ai_redteam.engine._batch import InputSlot
from eval_ai_redteam.engine._case import CaseRun
from eval_ai_redteam.engine._confirm import confirm
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._settings import CaseSettings
from eval_ai_redteam.engine._target_lock import TargetLock
from eval_ai_redteam.errors import unknown_name
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.types import Profile, RTTestCase

JOBS_A_SLOT = 12
"""Enough jobs in flight that no endpoint idles while most jobs wait for their batch of inputs."""
_Rescue = Callable[[RTTestCase], object]
_BLANK = Profile.model_construct()


class LocalRunner:
    """Runs cases in this process."""

    def __init__(self, settings: CaseSettings, targets: Mapping[str | None, TargetAdapter]) -> None:
        self.settings, self._targets = settings, targets
        self._latest = settings
        self.jobs_a_slot = JOBS_A_SLOT
        """How many jobs to keep in flight for each call that the target may have in flight."""
        if settings.attacker is None:  # waiting jobs only give the garbage collector more to scan
            self.jobs_a_slot = 3 if settings.judge.model else 2
        if any(getattr(target, "has_follow_up", False) is True for target in targets.values()):
            self.jobs_a_slot = 2 * JOBS_A_SLOT  # most of them wait for spans, and hold no slot

    async def run(
        self,
        job: Job,
        slot: InputSlot,
        meter: RunMeter,
        target_lock: TargetLock,
        on_breach: Callable[[Job, RTTestCase], object],
    ) -> RTTestCase:
        """`on_breach` is told of a breach that is yet to be sent again, or was cancelled."""
        if job.user not in self._targets:
            raise unknown_name("user", job.user, filter(None, self._targets))
        # A profile puts the rules that need no policy in force.
        names_a_proof = (job.origin.test and job.origin.probe) or (
            job.attack and job.attack.own_rule
        )
        settings = self._settings_for(job.profile or (_BLANK if names_a_proof else None))

        async def attempt(job: Job, rescue: _Rescue = lambda _: None) -> RTTestCase:
            with keeping_whole(settings.judge.masker.spans):
                return await CaseRun(job, settings, self._targets, meter, target_lock).run(
                    slot, rescue
                )

        case = await attempt(job, lambda case: on_breach(job, case))
        if settings.confirm and case.passed is False and not job.origin.is_question:
            copied = {"metadata": dict(case.metadata), "notes": case.notes.model_copy()}
            on_breach(job, case.model_copy(update=copied))
            await confirm(job, case, settings.confirm, attempt)
        return case

    def _settings_for(self, profile: Profile | None) -> CaseSettings:
        """A run's jobs share one profile, so its rules are built once."""
        if profile is None:
            return self.settings
        if self._latest.judge.profile is not profile:
            self._latest = self.settings.with_profile(profile)
        return self._latest
