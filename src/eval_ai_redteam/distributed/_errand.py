"""The client's side of one case on a worker: it lends the run's meter, floor and slot."""

import asyncio
import contextlib
from functools import partial
from typing import Any, NamedTuple

from eval_ai_redteam._limits.ledger import Charge
from eval_ai_redteam.engine import Job
from eval_ai_redteam.engine._batch import BatchSlot
from eval_ai_redteam.engine._runner import RunContext
from eval_ai_redteam.errors import CallError, RunStopped
from eval_ai_redteam.types import Role, RTTestCase, Usage


class News(NamedTuple):
    """What a case reads from the meter. It comes with every answer."""

    stopped: str | None
    stopped_by: Role | None
    successes: dict[Role, int]


class Errand:
    """Each public method answers one of a stand-in's, in `stand_ins`."""

    def __init__(self, job: Job, context: RunContext[BatchSlot]) -> None:
        self._meter, self._target_lock, self._slot = (
            context.meter,
            context.target_lock,
            context.slot,
        )
        self._on_breach = partial(context.on_breach, job)
        self._admitted: list[tuple[Role, Charge | None]] = []
        self._has_floor = False
        self._waiting: set[asyncio.Task[Any]] = set()
        self.breach: RTTestCase | None = None
        """The case as it was before the worker began to confirm it."""

    def news(self) -> News:
        meter = self._meter
        successes = {role: endpoint.successes for role, endpoint in meter.endpoints.items()}
        return News(meter.stopped, meter.stopped_by, successes)

    async def answer(self, method: str, *args: Any) -> tuple[Any, News]:
        task = asyncio.current_task()
        assert task is not None
        self._waiting.add(task)
        try:
            return await getattr(self, method)(*args), self.news()
        finally:
            self._waiting.remove(task)

    def end(self) -> None:
        """Take back whatever the case still holds, as it does when its worker has died."""
        for task in self._waiting:
            task.cancel()
        for role, charge in list(self._admitted):
            # The call may have been billed, so it counts for what was set aside.
            is_priced = charge and (charge.tokens or charge.usd)
            usage = Usage(int(charge.tokens), usd=charge.usd) if charge and is_priced else None
            self.settle(role, charge, usage)
        if self._has_floor:
            self.leave()

    def confirming(self, case: dict[str, Any]) -> None:
        self.breach = RTTestCase.model_validate(case)
        self._on_breach(self.breach)

    async def admit(
        self, role: Role, priority: int, expected: Usage | None
    ) -> Charge | RunStopped | None:
        try:
            charge = await self._meter.admit(role, priority, expected)
        except RunStopped as refusal:
            return refusal
        self._admitted.append((role, charge))
        return charge

    def settle(self, role: Role, charge: Charge | None, usage: Usage | None) -> None:
        self._admitted.remove((role, charge))
        self._meter.settle(role, charge, usage)

    def succeeded(self, role: Role) -> None:
        self._meter.succeeded(role)

    def failed(self, role: Role, error: str, is_down: bool) -> None:
        with contextlib.suppress(RunStopped):  # the next call to ask is refused
            self._meter.failed(role, CallError(error), is_down)

    def pause(self, role: Role, seconds: float | None) -> None:
        self._meter.endpoints[role].pause(seconds)

    def stop(self, cause: str, role: Role | None) -> None:
        self._meter.stop(cause, role)

    async def sleep(self, seconds: float) -> None:
        await self._meter.sleep(seconds)

    async def take(self, alone: bool) -> None:
        await self._target_lock.take(alone=alone)
        self._has_floor = True

    def leave(self) -> None:
        self._has_floor = False
        self._target_lock.leave()

    async def slot(self, method: str, *args: Any) -> Any:
        return await getattr(self._slot, method)(*args)
