"""The client's side of one case on a worker: it lends the run's meter, floor and batch."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from eval_ai_redteam.engine.floor import Floor
from eval_ai_redteam.engine.generation import Batch, input_key
from eval_ai_redteam.errors import CallError, RunStopped
from eval_ai_redteam.meter import Meter
from eval_ai_redteam.meter.ledger import Charge
from eval_ai_redteam.types import CaseStatus, Role, RTTestCase, Usage

Failure = tuple[CaseStatus, str] | RunStopped
Share = tuple[list[str], Failure]
"""One job's input, or else why it has none."""


class News(NamedTuple):
    """What a case reads from the meter. It comes with every answer."""

    stopped: str | None
    stopped_by: Role | None
    successes: dict[Role, int]


class Errand:
    """Each public method answers one of a stand-in's, in `stand_ins`."""

    def __init__(
        self,
        meter: Meter,
        floor: Floor,
        batch: Batch,
        slot: int,
        on_breach: Callable[[RTTestCase], object],
    ) -> None:
        self._meter, self._floor, self._batch, self._slot = meter, floor, batch, slot
        self._on_breach = on_breach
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

    def failed(self, role: Role, error: str) -> None:
        with contextlib.suppress(RunStopped):  # the next call to ask is refused
            self._meter.failed(role, CallError(error))

    def pause(self, role: Role, seconds: float | None) -> None:
        self._meter.endpoints[role].pause(seconds)

    def stop(self, cause: str, role: Role | None) -> None:
        self._meter.stop(cause, role)

    async def sleep(self, seconds: float) -> None:
        await self._meter.sleep(seconds)

    async def take(self, alone: bool) -> None:
        await self._floor.take(alone=alone)
        self._has_floor = True

    def leave(self) -> None:
        self._has_floor = False
        self._floor.leave()

    async def share(self) -> Share | None:
        """`None` if this case is the one to write the batch's inputs."""
        batch, slot = self._batch, self._slot
        if slot == 0 and not batch.written.is_set():
            return None
        await batch.written.wait()
        is_bystander = slot > 0 and isinstance(batch._failure, RunStopped)
        return batch._inputs[slot : slot + 1], RunStopped() if is_bystander else batch._failure

    async def repeats(self, texts: list[str]) -> list[str]:
        """Those of `texts` that an earlier batch has claimed."""
        await self._batch._turn()
        return [text for text in texts if self._key(text) in self._batch._used]

    async def written(self, inputs: list[str], failure: Failure) -> None:
        await self._batch._turn()
        self._batch._used.update(map(self._key, inputs))
        self._publish(inputs, failure)

    def abandon(self) -> None:
        """This case will not be run, so no other may wait for the inputs that it was to write."""
        if self._slot == 0 and not self._batch.written.is_set():
            self._publish([], RunStopped())

    def _publish(self, inputs: list[str], failure: Failure) -> None:
        self._batch._inputs, self._batch._failure = inputs, failure
        self._batch.written.set()

    def _key(self, text: str) -> int:
        return input_key(self._batch.jobs[0].group, text)
