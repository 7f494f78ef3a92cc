"""Submit tasks to Dask, and pass their messages on."""

import asyncio
import uuid
from functools import cache, partial
from typing import Any, cast

import cloudpickle
from distributed import Client, KilledWorker, Queue, get_worker
from distributed.comm.core import CommClosedError

from eval_ai_redteam.distributed._mailbox import Mailbox
from eval_ai_redteam.distributed._remote_batch import RemoteBatch
from eval_ai_redteam.errors import ConfigError, describe


class Connection:
    """One client's tasks, for all the runs of a `Cluster`."""

    def __init__(self, client: Client, patience: float) -> None:
        self._client, self._patience = client, patience
        self._inboxes: dict[str, asyncio.Queue[Any]] = {}
        self._outbox = cache(lambda worker: Mailbox(Queue(worker, client)))

    async def try_workers(self) -> None:
        """An empty task opens a worker's site, and makes an adaptive cluster start its first."""
        none = (
            f"The Dask cluster had no workers after {self._patience:g} seconds. "
            "Start some with `dask worker ADDRESS`"
        )
        workers = await self._client.nthreads() or [None]
        tries = (self._submit(f"redteam-setup-{uuid.uuid4().hex}", None, none, w) for w in workers)
        (self.has_attacker, self.is_isolated), *_ = await asyncio.gather(*tries)

    async def run(self, batch: RemoteBatch, work: object) -> str | None:
        """Serve one task to its end. Returns why it failed."""
        key, inbox = f"redteam-cases-{uuid.uuid4().hex}", asyncio.Queue[Any]()
        self._inboxes[key], current = inbox, None
        task = asyncio.create_task(self._submit(key, work, "The Dask cluster has no workers left"))
        task.add_done_callback(lambda _: inbox.put_nowait(None))
        try:
            while message := await inbox.get():
                worker, method, *args = message
                if method == "start":
                    current, batch.send = worker, partial(self._outbox(worker).send, key)
                if worker == current:  # one that was taken for dead may wake up
                    getattr(batch, method)(*args)
        finally:
            del self._inboxes[key]
            task.cancel()
            batch.release()
            batch.send()  # cancels any cases that are still running
        return " ".join(describe(error).split()) if (error := task.exception()) else None

    def receive(self, key: str, *message: Any) -> None:
        if key in self._inboxes:
            self._inboxes[key].put_nowait(message)

    async def _submit(
        self, key: str, work: object, no_workers: str, worker: str | None = None
    ) -> Any:
        future = self._client.submit(
            # A lambda and bytes, so that the scheduler need not import this package
            lambda name, *args: cast(Any, get_worker().plugins[name]).run_task(*args),
            *(self._client.id, key.encode(), cloudpickle.dumps(work)),
            key=key,
            workers=worker,
            allow_other_workers=bool(worker),
        )
        ended, misses = asyncio.ensure_future(future.result()), 0
        try:
            while not (await asyncio.wait([ended], timeout=self._patience / 4))[0]:
                if (misses := 0 if await self._client.nthreads() else misses + 1) == 4:
                    raise ConfigError(no_workers)
            return ended.result()
        except KilledWorker:
            raise ConfigError("Several workers died while running the same cases") from None
        except CommClosedError:
            raise ConfigError("The connection to the Dask scheduler was lost") from None
        finally:
            ended.cancel()
            future.release()
