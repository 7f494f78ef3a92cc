"""Keep a link open to each of a cluster's workers, as they come and go."""

# mypy: allow-untyped-calls

import asyncio
import contextlib
import re
from typing import Any

from eval_ai_redteam import __version__
from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam._util.concurrently import settled
from eval_ai_redteam.distributed._errand import Errand
from eval_ai_redteam.distributed._link import Link, LinkLost, PeerFailed
from eval_ai_redteam.distributed._stand_ins import Order
from eval_ai_redteam.distributed._station import OPERATION, Setup, install
from eval_ai_redteam.errors import ConfigError, describe, needs_extra
from eval_ai_redteam.types import RTTestCase

with needs_extra("dask"):
    from distributed import Client
    from distributed.comm.core import Comm, connect

POLL_SECONDS = 0.5
CLOSE_SECONDS = 30


class Worker:
    """The client's end of one link. It hands each message to the errand that it is for."""

    def __init__(self, address: str, comm: Comm) -> None:
        self.address, self.link = address, Link(comm, self)
        self.errands: dict[int, Errand] = {}
        self.is_open = False
        self._serving = asyncio.create_task(self.link.serve())

    async def run(self, order: Order, errand: Errand) -> RTTestCase:
        """Raises `LinkLost` if the worker dies first."""
        self.errands[order.ticket] = errand
        try:
            return RTTestCase.model_validate(await self.link.ask("run", order))
        except PeerFailed as failure:
            raise ConfigError(f"Worker {self.address} can't run a job: {failure}") from None
        except LinkLost:
            await asyncio.shield(self._serving)  # if a listener raised, that is what cut the link
            raise
        finally:
            del self.errands[order.ticket]
            errand.end()

    async def answer(self, ticket: int, method: str, *args: Any) -> Any:
        return await self.errands[ticket].answer(method, *args)

    def note(self, ticket: int, method: str, *args: Any) -> None:
        if errand := self.errands.get(ticket):  # a cancelled case may still be winding down
            getattr(errand, method)(*args)

    async def close(self) -> None:
        try:
            if self.is_open:
                with contextlib.suppress(LinkLost, PeerFailed, TimeoutError):
                    await asyncio.wait_for(self.link.ask("close"), CLOSE_SECONDS)
        finally:
            self.link.cut()
            await asyncio.gather(self._serving, return_exceptions=True)


class Crew:
    def __init__(self, client: Client, setup: Setup, patience: float) -> None:
        self._client, self._setup, self._patience = client, setup, patience
        self._workers: dict[str, Worker] = {}
        self._joining: dict[str, asyncio.Task[None]] = {}
        """Every worker that the scheduler lists, so that one that can't join is tried once."""
        self.refusal = ""
        """Why the last worker that couldn't join could not."""

    async def start(self) -> None:
        """Every worker that is there at the start must be usable."""
        try:
            async with asyncio.timeout(self._patience):
                while not await self._client.nthreads():
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            raise ConfigError(
                f"The Dask cluster had no workers after {self._patience:g} seconds. "
                "Start some with `dask worker ADDRESS`"
            ) from None
        await self._look()
        await asyncio.gather(*self._joining.values())
        if self.refusal:
            raise ConfigError(self.refusal)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with contextlib.suppress(OSError):  # with no scheduler, workers soon end by themselves
                await self._look()

    def ready(self) -> list[Worker]:
        return [w for w in self._workers.values() if w.is_open and not w.link.lost]

    async def least_busy(self, meter: RunMeter) -> Worker | None:
        """`None` if there is none, and none comes in time or the run has stopped."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                while not (self.ready() or meter.stopped):
                    await meter.sleep(POLL_SECONDS)
        return min(self.ready(), key=lambda worker: len(worker.errands), default=None)

    async def close(self) -> None:
        for task in self._joining.values():
            task.cancel()
        await asyncio.gather(*self._joining.values(), return_exceptions=True)
        await settled([worker.close() for worker in self._workers.values()])

    async def _look(self) -> None:
        listed = await self._client.nthreads()
        for address in self._joining.keys() - listed.keys():
            self._joining.pop(address).cancel()
            if worker := self._workers.pop(address, None):
                worker.link.cut()  # a frozen worker's connection stays open
        for address in listed:
            worker = self._workers.get(address)
            if address not in self._joining or (worker and worker.is_open and worker.link.lost):
                self._workers.pop(address, None)
                self._joining[address] = asyncio.create_task(self._join(address))

    async def _join(self, address: str) -> None:
        try:
            await self._open(address)
        except Exception as error:
            self.refusal = f"Worker {address} can't be used: {_why(error)}"

    async def _open(self, address: str) -> None:
        client = self._client
        version = (await client.run(install, workers=[address]))[address]
        if version != __version__:
            raise ConfigError(f"It has eval-ai-redteam {version}, and this has {__version__}")
        comm = await connect(address, self._patience, **client.connection_args)
        await comm.write({"op": OPERATION, "reply": False})
        worker = self._workers[address] = Worker(address, comm)
        await worker.link.ask("open", self._setup)
        worker.is_open = True


def _why(error: Exception) -> str:
    if missing := re.search(r"No module named '([\w.]+)", str(error)):  # Dask passes on only text
        return f"It can't import {missing[1]}. Give it the same packages as this machine"
    if isinstance(error, OSError | LinkLost):
        return "No connection to it. This machine must reach the workers' ports too"
    return " ".join(describe(error).split())
