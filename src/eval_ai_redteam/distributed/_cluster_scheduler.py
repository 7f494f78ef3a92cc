"""Cut a run's jobs into batches, and keep enough of them on the cluster."""

import asyncio
import math
from collections.abc import Iterable
from itertools import chain, groupby, islice
from typing import Any

from eval_ai_redteam.distributed._connection import Connection
from eval_ai_redteam.distributed._remote_batch import RemoteBatch
from eval_ai_redteam.engine import Job
from eval_ai_redteam.engine._scheduler import Scheduler

CASES_A_TASK = 50


class ClusterScheduler(Scheduler):
    """It has a batch in flight for each slot, so a run can keep as many workers busy."""

    def __init__(self, connection: Connection, *args: Any) -> None:
        super().__init__(*args)
        self._connection, self._slots = connection, self._meter.endpoints["target"].slots
        self._window = CASES_A_TASK * (self._slots + 1)

    async def _start_all(
        self, jobs: Iterable[Job], used_inputs: set[int] | None, tasks: asyncio.TaskGroup
    ) -> None:
        first = list(islice(jobs := iter(jobs), self._slots * CASES_A_TASK))
        size = math.ceil(len(first) / self._slots)
        groups = (list(group) for _, group in groupby(chain(first, jobs), self._kept_with))
        for batch in groups:
            while len(batch) < size and (more := next(groups, None)):
                batch += more
            await self._wait_for_room()
            self._in_flight += min(len(batch), CASES_A_TASK)
            tasks.create_task(self._run_batch(batch, used_inputs))

    def _kept_with(self, job: Job) -> object:
        """Inputs written for one group are distinct, and in order, only within one process."""
        is_written = self._connection.has_attacker and job.baseline_input is None
        return job.group if is_written else object()

    async def _run_batch(self, jobs: list[Job], used_inputs: set[int] | None) -> None:
        meter, connection = self._meter, self._connection
        used = set(used_inputs if used_inputs and connection.has_attacker else ())
        batch = RemoteBatch(jobs, used, meter, self._finished, self._confirming)
        is_alone = any(job.attack and job.attack.runs_alone for job in jobs)
        await self._target_lock.take(alone=is_alone or connection.is_isolated)
        try:
            # A worker that is told to close ends its tasks with their cases unfinished.
            while batch.unfinished and not meter.stopped:
                limits = self._slots, meter.timeout, meter.ledger is not None
                if problem := await connection.run(batch, (jobs, limits)):
                    meter.stop(problem)
        finally:
            self._target_lock.leave()
        batch.give_up()
        self._in_flight -= min(len(jobs), CASES_A_TASK)
        self._one_finished.set()
