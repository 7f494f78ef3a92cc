"""What a case on a worker has in place of the client's meter, floor and slot."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

from eval_ai_redteam._limits import Endpoint, RunMeter
from eval_ai_redteam._limits.ledger import Charge
from eval_ai_redteam.distributed._errand import News
from eval_ai_redteam.distributed._link import Link
from eval_ai_redteam.engine import Job
from eval_ai_redteam.engine._batch import NoInput, Shortfall
from eval_ai_redteam.engine._target_lock import TargetLock
from eval_ai_redteam.errors import RunStopped
from eval_ai_redteam.types import Cap, Role, Usage

_ANY_CAP = Cap(calls=1)
"""It is never charged. A call works out its likely cost only if its meter has a cap."""


class Order(NamedTuple):
    """All that a worker is told about one case."""

    ticket: int
    job: Job
    timeout: float | None
    is_capped: bool
    news: News


class RemoteMeter(RunMeter):
    """One case's line to its `Errand`."""

    def __init__(self, link: Link, order: Order, mask: Callable[[str], str]) -> None:
        self._link, self._ticket, self._mask = link, order.ticket, mask
        endpoints = {role: _RemoteEndpoint(self, role) for role in order.news.successes}
        super().__init__(endpoints, order.timeout, _ANY_CAP if order.is_capped else None)
        self._hear(order.news)

    def tell(self, method: str, *args: Any) -> None:
        self._link.tell("note", self._ticket, method, *args)

    async def ask(self, method: str, *args: Any) -> Any:
        answer, news = await self._link.ask("answer", self._ticket, method, *args)
        self._hear(news)
        return answer

    async def admit(self, role: Role, priority: int, expected: Usage | None) -> Charge | None:
        asking = self._link.ask("answer", self._ticket, "admit", role, priority, expected)
        try:
            answer, news = await asyncio.shield(asking)
        except asyncio.CancelledError:  # the slot may already be on its way
            asking.add_done_callback(partial(self._give_back, role))
            raise
        self._hear(news)
        if isinstance(answer, RunStopped):
            raise answer
        return cast(Charge | None, answer)

    def settle(self, role: Role, charge: Charge | None, usage: Usage | None) -> None:
        self.tell("settle", role, charge, usage)

    def succeeded(self, role: Role) -> None:
        self.tell("succeeded", role)

    def failed(self, role: Role, error: Exception, is_down: bool) -> None:
        self.tell("failed", role, self._mask(str(error)), is_down)

    def stop(self, cause: str, role: Role | None = None) -> RunStopped:
        self.tell("stop", self._mask(cause), role)
        return super().stop(cause, role)

    async def sleep(self, seconds: float) -> None:
        await self.ask("sleep", seconds)

    def _hear(self, news: News) -> None:
        if news.stopped is not None:
            self.stopped, self.stopped_by = news.stopped, news.stopped_by
        for role, count in news.successes.items():
            self.endpoints[role].successes = count

    def _give_back(self, role: Role, asking: asyncio.Future[Any]) -> None:
        if not asking.exception() and not isinstance(answer := asking.result()[0], RunStopped):
            self.settle(role, answer, None)


class _RemoteEndpoint(Endpoint):
    def __init__(self, client: RemoteMeter, role: Role) -> None:
        super().__init__(slots=1)
        self._client, self._role = client, role

    def pause(self, seconds: float | None) -> None:
        self._client.tell("pause", self._role, seconds)


class RemoteFloor(TargetLock):
    def __init__(self, client: RemoteMeter) -> None:
        self._client = client

    async def take(self, *, alone: bool) -> None:
        await self._client.ask("take", alone)

    def leave(self) -> None:
        self._client.tell("leave")


class RemoteSlot:
    def __init__(self, client: RemoteMeter) -> None:
        self._ask = partial(client.ask, "slot")

    async def take(self) -> str | NoInput | Shortfall:
        return cast(str | NoInput | Shortfall, await self._ask("take"))

    async def offer(self, texts: list[str]) -> Shortfall:
        return cast(Shortfall, await self._ask("offer", texts))

    async def close(self, failure: NoInput) -> str | NoInput:
        return cast(str | NoInput, await self._ask("close", failure))
