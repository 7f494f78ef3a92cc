"""`Cluster`: `RedTeamer.run`, with the cases on a Dask cluster's workers."""

import asyncio
import contextlib
import re
from collections.abc import Iterable
from typing import Self

import cloudpickle
from distributed import Client, Queue

from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam._util import checks
from eval_ai_redteam.distributed._cluster_scheduler import ClusterScheduler
from eval_ai_redteam.distributed._connection import Connection
from eval_ai_redteam.distributed._mailbox import Mailbox
from eval_ai_redteam.distributed._worker import Setup, SitePlugin
from eval_ai_redteam.engine import Job, Progress, RedTeamer, RunFinished
from eval_ai_redteam.engine._events import Listener
from eval_ai_redteam.engine._job_source import JobSource
from eval_ai_redteam.errors import ConfigError, describe

CLOSE_SECONDS = 30


class Cluster:
    """An async context manager, within which each worker enters `setup` once.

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
        async with contextlib.AsyncExitStack() as stack:
            client = await self._connect(stack)
            stack.push_async_callback(_close_sites, client)
            await _register(client, SitePlugin(client.id, cloudpickle.dumps(self._setup)))
            self._connection = Connection(client, self._patience)
            inbox = Mailbox(await Queue(client.id, client))
            stack.callback(asyncio.create_task(inbox.receive(self._connection.receive)).cancel)
            await self._connection.try_workers()
            self._opened = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    async def run(
        self,
        jobs: Iterable[Job] | JobSource,
        on_event: Listener,
        *,
        meter: RunMeter | None = None,
        progress: Progress | None = None,
    ) -> RunFinished:
        """As `RedTeamer.run`, except that the cases come masked."""
        meter, lock = meter or self._teamer.new_meter(), self._teamer.target_lock
        runner = self._teamer.runner({})  # it has no target, as no case runs here
        return await ClusterScheduler(
            self._connection, runner, meter, lock, on_event, progress
        ).run(jobs)

    async def _connect(self, stack: contextlib.AsyncExitStack) -> Client:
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


async def _register(client: Client, plugin: SitePlugin) -> None:
    try:
        await client.register_plugin(plugin)
    except Exception as error:
        missing = re.search(r"No module named '([\w.]+)", str(error))  # Dask passes on only text
        problem = f"can't import {missing[1]}" if missing else f"failed with {describe(error)}"
        raise ConfigError(
            f"Worker processes {problem}. Give them this machine's packages, at the same versions"
        ) from None


async def _close_sites(client: Client) -> None:
    with contextlib.suppress(Exception):  # a worker or the scheduler may be gone
        await asyncio.wait_for(client.unregister_worker_plugin(client.id), CLOSE_SECONDS)
