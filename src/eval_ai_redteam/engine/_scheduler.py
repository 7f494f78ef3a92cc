"""Keep every endpoint busy: each job flows on as soon as it can, with no stage barrier."""

import asyncio
import time
from collections.abc import Iterable, Sized

from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam.engine._batch import InputSlot, with_slots
from eval_ai_redteam.engine._case import not_run
from eval_ai_redteam.engine._events import CaseFinished, Confirming, Listener, Planned, RunFinished
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._job_source import JobSource
from eval_ai_redteam.engine._plan import Plan
from eval_ai_redteam.engine._progress import Progress
from eval_ai_redteam.engine._runner import LocalRunner
from eval_ai_redteam.engine._target_lock import TargetLock
from eval_ai_redteam.types import RTTestCase

CALLS_A_JOB = 4
"""Near a cap, a job starts only if about this many calls are left for each job in flight."""
_AT_ONCE_A_SLOT = 2


class Scheduler:
    """One run. It decides when each job starts."""

    def __init__(
        self,
        runner: LocalRunner,
        meter: RunMeter,
        target_lock: TargetLock,
        emit: Listener,
        progress: Progress | None,
    ) -> None:
        self._runner, self._meter, self._target_lock, self._emit = runner, meter, target_lock, emit
        self._earlier = progress
        self._window = runner.jobs_a_slot * meter.endpoints["target"].slots
        self._in_flight = 0
        self._one_finished = asyncio.Event()

    async def run(self, jobs: Iterable[Job] | JobSource) -> RunFinished:
        started = time.perf_counter()
        total = len(jobs) if isinstance(jobs, Sized) else None
        self._emit(Planned(total, jobs.warnings if isinstance(jobs, Plan) else ()))
        self._progress = self._earlier or Progress(jobs)
        for chosen in self._progress.rounds():
            await self._run_all(chosen, self._progress.used_inputs)
            if self._meter.stopped:
                break
        end = RunFinished(time.perf_counter() - started, self._meter.stopped)
        self._emit(end)
        return end

    async def _run_all(self, jobs: Iterable[Job], used_inputs: set[int] | None) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                await self._start_all(jobs, used_inputs, tasks)
        except ExceptionGroup as failures:
            # Cases don't raise, so this is the caller's own fault, such as a listener's full disk.
            raise failures.exceptions[0] from None

    async def _start_all(
        self, jobs: Iterable[Job], used_inputs: set[int] | None, tasks: asyncio.TaskGroup
    ) -> None:
        for job, slot in with_slots(jobs, used_inputs):
            await self._wait_for_room()
            if self._meter.stopped:
                self._finished(job, not_run(job, self._meter))
            else:
                self._in_flight += 1
                tasks.create_task(self._run_one(job, slot))

    async def _wait_for_room(self) -> None:
        # Jobs that only wait in line cost memory and cache. So past this, work that is ready goes
        # first: an idle loop fills the window at once, and a busy one has no use for more.
        if self._in_flight >= _AT_ONCE_A_SLOT * self._meter.endpoints["target"].slots:
            await asyncio.sleep(0)
        while self._is_full():
            self._one_finished.clear()
            await self._one_finished.wait()

    def _is_full(self) -> bool:
        """Under a cap, the last calls go to finishing cases rather than to starting more."""
        if not self._in_flight:
            return False
        if self._in_flight >= self._window or self._meter.stopped:
            return True
        return (self._in_flight + 1) * CALLS_A_JOB > self._meter.calls_left()

    async def _run_one(self, job: Job, slot: InputSlot) -> None:
        case = await self._runner.run(job, slot, self._meter, self._target_lock, self._confirming)
        self._finished(job, case)
        self._in_flight -= 1
        self._one_finished.set()

    def _confirming(self, job: Job, case: RTTestCase) -> None:
        self._emit(Confirming(job, case))

    def _finished(self, job: Job, case: RTTestCase) -> None:
        self._progress.observe(job, case)
        self._emit(CaseFinished(job, case))
