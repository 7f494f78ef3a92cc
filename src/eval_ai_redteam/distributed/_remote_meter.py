"""What a batch on a worker has in place of the run's meter."""

import asyncio
from collections.abc import Callable
from typing import Any, get_args

from eval_ai_redteam._limits import Endpoint, Quote, Reservation, RunMeter
from eval_ai_redteam.errors import RunStopped
from eval_ai_redteam.types import Cap, Role, Usage


class RemoteMeter(RunMeter):
    """Asks the client's `RemoteBatch` before each call, and tells it how the call ended."""

    def __init__(self, send: Callable[..., None], mask: Callable[[str], str], *limits: Any) -> None:
        slots, timeout, is_capped = limits
        cap = Cap(calls=1) if is_capped else None  # never charged; it makes calls estimate costs
        super().__init__({role: Endpoint(slots) for role in get_args(Role)}, timeout, cap)
        self.send, self._mask = send, mask
        self._asked: list[asyncio.Future[Any]] = []

    def ask(self, method: str, *args: Any) -> asyncio.Future[Any]:
        self.send(method, len(self._asked), *args)
        self._asked.append(asyncio.Future())
        return self._asked[-1]

    def answered(self, number: int, answer: Any, *state: Any) -> None:
        stopped, stopped_by, self._calls_left, successes = state
        if stopped:
            super().stop(stopped, stopped_by)
        for role, count in successes.items():
            self.endpoints[role].successes = count
        if not self._asked[number].done():
            self._asked[number].set_result(answer)

    async def admit(self, role: Role, priority: int, quote: Quote) -> Reservation:
        number = len(self._asked)
        try:
            answer: Reservation | RunStopped = await self.ask("admit", role, priority, quote)
        except asyncio.CancelledError:
            self.send("settle", number, None)
            raise
        if isinstance(answer, RunStopped):
            raise answer
        return answer._replace(number=number)

    def settle(self, role: Role, reservation: Reservation, usage: Usage | None) -> None:
        self.send("settle", reservation.number, usage)

    def succeeded(self, role: Role) -> None:
        self.send("tell_meter", "succeeded", role)

    def pause(self, role: Role, seconds: float | None) -> None:
        self.send("tell_meter", "pause", role, seconds)

    def failed(self, role: Role, error: str, is_down: bool) -> None:
        self.send("tell_meter", "failed", role, self._mask(error), is_down)

    def stop(self, cause: str, role: Role | None = None) -> RunStopped:
        self.send("tell_meter", "stop", self._mask(cause), role)
        return super().stop(cause, role)

    def calls_left(self) -> float:
        return float(self._calls_left)
