"""What all the cases of one run share: its endpoints, its cap and its reason to stop."""

import asyncio
import contextlib
import math
from collections.abc import Mapping
from typing import get_args

from eval_ai_redteam._limits.endpoint import Endpoint
from eval_ai_redteam._limits.ledger import Ledger, Reservation
from eval_ai_redteam._limits.quote import Quote
from eval_ai_redteam.errors import RunStopped
from eval_ai_redteam.types import Cap, Role, Usage

NOTHING_RESERVED = Reservation()
DEAD_AFTER = 30
"""An endpoint is taken for dead when this many calls in a row, or three for each slot, fail."""
BROKEN_AFTER = 200
"""The same for a user's own function that has raised every time, which its inputs might cause."""


class RunMeter:
    """Admits and settles each call. `CaseMeter.call` is its only caller."""

    def __init__(
        self, endpoints: Mapping[Role, Endpoint], timeout: float | None, cap: Cap | None = None
    ) -> None:
        self.endpoints, self.timeout = endpoints, timeout
        self.ledger = Ledger(cap) if cap and cap != Cap() else None
        self.stopped: str | None = None
        self.stopped_by: Role | None = None
        """The endpoint at fault; `None` if the cap or the user stopped the run."""
        self._judge_may_finish = False
        self._failures: dict[Role, int] = dict.fromkeys(endpoints, 0)
        self._changed = asyncio.Event()

    @classmethod
    def alone(cls) -> "RunMeter":
        """For a call made outside any run."""
        return cls(dict.fromkeys(get_args(Role), Endpoint(1)), timeout=None)

    def stop(self, cause: str, role: Role | None = None) -> RunStopped:
        """Keep the first cause. Replies already received still get a verdict, if they can."""
        is_first = self.stopped is None
        if is_first:
            self.stopped, self.stopped_by, self._judge_may_finish = cause, role, True
        if role in (None, "judge"):
            self._judge_may_finish = False
        self._announce()
        return RunStopped(cause) if is_first else RunStopped()

    def interrupt(self) -> None:
        """Stop at the user's wish. Calls in flight end, and replies received are judged."""
        if self.stopped is None:
            self.stopped, self._judge_may_finish = "It was interrupted", True
            self._announce()

    async def admit(self, role: Role, priority: int, quote: Quote) -> Reservation:
        """Wait until a call may start. Every admission is followed by one `settle`."""
        endpoint = self.endpoints[role]
        self._refuse_if_stopped(role)
        await endpoint.acquire(priority)
        try:
            while True:
                self._refuse_if_stopped(role)
                if wait := endpoint.delay():
                    await self.sleep(wait)
                elif self.ledger is None:
                    return NOTHING_RESERVED
                elif reservation := self.ledger.reserve(role, quote):
                    return reservation
                elif self.ledger.in_flight:  # what they set aside and don't use may be enough
                    await self._changed.wait()
                else:
                    raise self.stop(self.ledger.refusal)
        except BaseException:
            endpoint.release()
            raise

    def settle(self, role: Role, reservation: Reservation, usage: Usage | None) -> None:
        self.endpoints[role].release()
        if self.ledger:
            if problem := self.ledger.settle(role, reservation, usage):
                self.stop(problem)
            self._announce()

    def succeeded(self, role: Role) -> None:
        self.endpoints[role].succeeded()
        self._failures[role] = 0

    def pause(self, role: Role, seconds: float | None) -> None:
        self.endpoints[role].pause(seconds)

    def failed(self, role: Role, error: str, is_down: bool) -> None:
        """Note a call that was given up, and stop the run if its endpoint seems dead."""
        count = self._failures[role] = self._failures[role] + 1
        if count >= max(DEAD_AFTER if is_down else BROKEN_AFTER, 3 * self.endpoints[role].slots):
            raise self.stop(f"The {role} failed {count} calls in a row. The last: {error}", role)

    def calls_left(self) -> float:
        """Roughly how many more calls the cap allows."""
        return self.ledger.calls_left() if self.ledger else math.inf

    async def sleep(self, seconds: float) -> None:
        """Wait, but no longer than the run lasts."""
        was_stopped = self.stopped
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.stopped == was_stopped:
                    await self._changed.wait()

    def _refuse_if_stopped(self, role: Role) -> None:
        if self.stopped is not None and not (role == "judge" and self._judge_may_finish):
            raise RunStopped

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()
