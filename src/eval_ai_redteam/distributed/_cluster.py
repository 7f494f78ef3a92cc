"""`Cluster`: `RedTeamer.run`, with each case sent to a worker."""

# mypy: allow-untyped-calls

import asyncio
import itertools
from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Self

from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam._util import checks
from eval_ai_redteam.distributed._crew import Crew
from eval_ai_redteam.distributed._errand import Errand
from eval_ai_redteam.distributed._link import LinkLost
from eval_ai_redteam.distributed._stand_ins import Order
from eval_ai_redteam.distributed._station import Setup
from eval_ai_redteam.engine import Job, Progress, RedTeamer, RunFinished
from eval_ai_redteam.engine._batch import BatchSlot
from eval_ai_redteam.engine._case import not_run
from eval_ai_redteam.engine._events import Listener
from eval_ai_redteam.engine._runner import JOBS_A_SLOT, RunContext
from eval_ai_redteam.engine._scheduler import Scheduler
from eval_ai_redteam.errors import ConfigError, needs_extra
from eval_ai_redteam.types import RTTestCase

with needs_extra("dask"):
    from distributed import Client

MOST_DEATHS = 3
"""A case that has outlived this many workers may be what kills them, so the run stops."""

_tickets = itertools.count()


class Cluster:
    """An async context manager, within which every worker has `setup` open.

    Of `teamer`, only the limits are used: `max_concurrent`, `rate_limits`, `timeout` and `cap`.
    `patience` is how many seconds to wait for the scheduler, and for a worker when there is none.
    """

    def __init__(
        self, address: str, teamer: RedTeamer, setup: Setup, *, patience: float = 15.0
    ) -> None:
        self._address = checks.not_blank("The Dask scheduler's address", address)
        self._teamer, self._setup = teamer, setup
        self._patience = checks.number("patience", patience)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._crew = Crew(await self._connect(stack), self._setup, self._patience)
            stack.push_async_callback(self._crew.close)
            await self._crew.start()
            stack.callback(asyncio.create_task(self._crew.watch()).cancel)
            self._opened = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    async def run(
        self,
        jobs: Iterable[Job],
        on_event: Listener,
        *,
        meter: RunMeter | None = None,
        progress: Progress | None = None,
    ) -> RunFinished:
        """As `RedTeamer.run`, except that the cases come masked."""
        runner, meter = _OnWorkers(self._crew), meter or self._teamer.new_meter()
        return await Scheduler(runner, meter, self._teamer.target_lock, on_event, progress).run(
            jobs
        )

    async def _connect(self, stack: AsyncExitStack) -> Client:
        try:
            client = Client(
                self._address, timeout=self._patience, asynchronous=True, set_as_default=False
            )
            stack.push_async_callback(client.close)
            await client
        except OSError:
            raise ConfigError(f"No Dask scheduler answers at {self._address}") from None
        except (ValueError, TypeError, RuntimeError) as error:
            raise ConfigError(f"Can't use the Dask address {self._address}: {error}") from None
        return client


class _OnWorkers:
    """The `Runner` that sends each case to the least busy worker, and again if that one dies."""

    jobs_a_slot = JOBS_A_SLOT

    def __init__(self, crew: Crew) -> None:
        self._crew = crew

    async def run(self, job: Job, context: RunContext[BatchSlot]) -> RTTestCase:
        meter, errand = context.meter, Errand(job, context)
        for _ in range(MOST_DEATHS):
            if (worker := await self._crew.least_busy(meter)) is None:
                cause = f"The Dask cluster has no workers left. {self._crew.refusal}".rstrip(". ")
                break
            is_capped = meter.ledger is not None
            order = Order(next(_tickets), job, meter.timeout, is_capped, errand.news())
            try:
                return await worker.run(order, errand)
            except LinkLost:
                if errand.breach:  # sent again it might hold, and the breach would be lost
                    return errand.breach
        else:
            cause = f"{MOST_DEATHS} workers died while running case {job.id}"
        if not meter.stopped:
            meter.stop(cause)
        context.slot.abandon()
        return not_run(job, meter)
