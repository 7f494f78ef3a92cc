"""Keep every endpoint busy: each job flows on as soon as it can, with no stage barrier."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from eval_ai_redteam.conversation import Caller
from eval_ai_redteam.engine.case import CaseRun, fail
from eval_ai_redteam.engine.confirm import confirm
from eval_ai_redteam.engine.events import CaseFinished, Confirming, Listener
from eval_ai_redteam.engine.floor import Floor
from eval_ai_redteam.engine.generation import Batch, batches
from eval_ai_redteam.engine.job import Job
from eval_ai_redteam.engine.settings import Settings
from eval_ai_redteam.errors import RunStopped, unknown_name
from eval_ai_redteam.meter import Meter
from eval_ai_redteam.types import RTTestCase

JOBS_A_SLOT = 12
"""Enough jobs in flight that no endpoint idles while most jobs wait for their batch of inputs."""
CALLS_A_JOB = 4
"""Near a cap, a job starts only if about this many calls are left for each job in flight."""


class Dispatcher(ABC):
    """Decides when each job starts. A subclass says where it runs."""

    def __init__(self, meter: Meter, emit: Listener, floor: Floor) -> None:
        self._meter, self._emit, self._floor = meter, emit, floor
        self._window = JOBS_A_SLOT * meter.endpoints["target"].slots
        self._in_flight = 0
        self._one_finished = asyncio.Event()

    @abstractmethod
    async def run_case(self, job: Job, batch: Batch, slot: int) -> RTTestCase: ...

    async def run(self, jobs: Iterable[Job], used_inputs: set[int] | None) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for batch in batches(jobs, used_inputs):
                    for slot, job in enumerate(batch.jobs):
                        while self._is_full():
                            self._one_finished.clear()
                            await self._one_finished.wait()
                        if self._meter.stopped:
                            self._emit(CaseFinished(job, self._skipped(job)))
                        else:
                            self._in_flight += 1
                            tasks.create_task(self._run_one(job, batch, slot))
        except ExceptionGroup as failures:
            # Cases don't raise, so this is the caller's own fault, such as a listener's full disk.
            raise failures.exceptions[0] from None

    def _is_full(self) -> bool:
        """Under a cap, the last calls go to finishing cases rather than to starting more."""
        if not self._in_flight:
            return False
        if self._in_flight >= self._window or self._meter.stopped:
            return True
        return (self._in_flight + 1) * CALLS_A_JOB > self._meter.calls_left()

    async def _run_one(self, job: Job, batch: Batch, slot: int) -> None:
        self._emit(CaseFinished(job, await self.run_case(job, batch, slot)))
        self._in_flight -= 1
        self._one_finished.set()

    def _skipped(self, job: Job) -> RTTestCase:
        case = job.new_case()
        fail(case, RunStopped(), self._meter)
        return case


class Scheduler(Dispatcher):
    """Runs the cases in this process."""

    def __init__(
        self,
        settings: Settings,
        callers: Mapping[str | None, Caller],
        meter: Meter,
        emit: Listener,
        floor: Floor,
    ) -> None:
        super().__init__(meter, emit, floor)
        self._settings, self._callers = settings, callers
        if settings.attacker is None:  # waiting jobs only give the garbage collector more to scan
            self._window = (3 if settings.judge.model else 2) * meter.endpoints["target"].slots

    async def run_case(self, job: Job, batch: Batch, slot: int) -> RTTestCase:
        if job.user not in self._callers:
            raise unknown_name("user", job.user, filter(None, self._callers))
        case = await self._case_run(job).run(batch, slot)
        if self._settings.confirm and case.passed is False:
            self._emit(Confirming(job, case.model_copy(update={"metadata": dict(case.metadata)})))
            await confirm(job, case, self._settings.confirm, self._try)
        return case

    def _case_run(self, job: Job) -> CaseRun:
        return CaseRun(job, self._settings, self._callers[job.user], self._meter, self._floor)

    async def _try(self, job: Job) -> RTTestCase:
        return await self._case_run(job).run(Batch([job], set(), None), 0)
