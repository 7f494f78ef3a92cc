"""What runs on a worker: it opens the target and models once, then runs the cases it is sent."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eval_ai_redteam import __version__
from eval_ai_redteam.distributed._link import Link
from eval_ai_redteam.distributed._stand_ins import Order, RemoteFloor, RemoteMeter, RemoteSlot
from eval_ai_redteam.engine import Job, RedTeamer, Targets
from eval_ai_redteam.engine._runner import RunContext
from eval_ai_redteam.errors import ConfigError, describe
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.policy._credentials import credentials_of
from eval_ai_redteam.types import RTTestCase

if TYPE_CHECKING:
    from distributed import Worker
    from distributed.comm.core import Comm

OPERATION = "eval_ai_redteam"


@dataclass(frozen=True)
class Site:
    """What one worker runs cases with."""

    teamer: RedTeamer
    target: Targets
    credentials: Callable[[], Iterable[str]] = tuple
    """Values to mask, beside those that the built-in models and targets report themselves."""

    def all_credentials(self) -> list[str]:
        targets = self.target.values() if isinstance(self.target, Mapping) else [self.target]
        return credentials_of([self, self.teamer.attacker, self.teamer.judge, *targets])


Setup = Callable[[], AbstractAsyncContextManager[Site]]
"""Pickled, and entered on each worker. It reads its keys there, from the environment."""


def install(dask_worker: "Worker") -> str:
    """Let a client open a link on the worker's own port, under the cluster's own security."""
    dask_worker.handlers[OPERATION] = _serve
    return __version__


async def _serve(comm: "Comm") -> None:
    station = Station(comm)
    try:
        await station.link.serve()
    finally:  # a client that was killed never asks
        await station.close()


class Station:
    """Serves one client. Whatever it sends back is masked first."""

    def __init__(self, comm: "Comm") -> None:
        self.link = Link(comm, self, lambda error: self._mask(describe(error)))
        self._opened = AsyncExitStack()
        self._masker = Masker(None, tuple)

    async def open(self, setup: Setup) -> None:
        site = await self._opened.enter_async_context(setup())
        if not isinstance(site, Site):
            raise ConfigError(f"setup must yield a Site, not {type(site).__name__}")
        self._masker = Masker(site.teamer.policy, site.all_credentials)
        self._runner = site.teamer.runner(site.target)

    async def run(self, order: Order) -> dict[str, Any]:
        meter = RemoteMeter(self.link, order, self._mask)

        def on_breach(_: Job, case: RTTestCase) -> None:
            meter.tell("confirming", self._masker.mask_case(case))

        context = RunContext(meter, RemoteFloor(meter), RemoteSlot(meter), on_breach)
        case = await self._runner.run(order.job, context)
        return self._masker.mask_case(case)

    async def close(self) -> None:
        await self.link.finish_others()  # cancelled cases still need the target, to clean up
        await self._opened.aclose()

    def _mask(self, text: str) -> str:
        return self._masker.mask(text)
