"""One case's account with the meter, and the only retry loop."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

from eval_ai_redteam._limits.endpoint import backoff
from eval_ai_redteam._limits.faults import LONGEST_WAIT, classify
from eval_ai_redteam._limits.quote import Quote
from eval_ai_redteam._limits.run_meter import NOTHING_RESERVED, RunMeter
from eval_ai_redteam.errors import (
    BudgetExhausted,
    CallError,
    FatalError,
    FileNotTaken,
    GenerationError,
    RateLimited,
    TransientError,
    Unreachable,
)
from eval_ai_redteam.types import Budget, Role, Usage
from eval_ai_redteam.types._spend import add_usage

T = TypeVar("T")
ReportUsage = Callable[[Usage], None]
"""Named once, since an inner function works its annotations out each time it is made."""

MOST_THROTTLES = 20

call_seconds: ContextVar[float | None] = ContextVar("call_seconds", default=None)
"""How long the meter gives the call being made. A target that stops sooner keeps what arrived."""
call_reservation = ContextVar("call_reservation", default=NOTHING_RESERVED)
"""What the cap has set aside for the call being made."""


class TryAgain(Exception):
    """Raised by `send` when the endpoint works but another request is needed."""

    def __init__(
        self, error: CallError, *, uses_an_attempt: bool = True, quote: Quote | None = None
    ) -> None:
        self.error, self.uses_an_attempt, self.quote = error, uses_an_attempt, quote


class CaseMeter:
    """Counts what one case spends, and holds it to its `Budget`."""

    def __init__(self, meter: RunMeter, budget: Budget | None = None, length: int = 1) -> None:
        """`length` is the most target calls that the case expects to make."""
        self.meter, self.budget, self._length = meter, budget, length
        self.calls: dict[Role, int] = {"attacker": 0, "judge": 0, "target": 0}
        self.usage: dict[Role, Usage] = {}
        self._running = 0
        self._seconds = self._running_since = 0.0

    async def call(
        self,
        role: Role,
        send: Callable[[ReportUsage], Awaitable[T]],
        attempts: int,
        get_quote: Callable[[], Quote] = Quote,
    ) -> T:
        """Await `send(report_usage)`, which makes one real request, until it works.

        Only a capped run calls `get_quote`.
        Raises `CallError`, `BudgetExhausted` or `RunStopped`.
        """
        meter, endpoint = self.meter, self.meter.endpoints[role]
        successes = endpoint.successes
        failures = throttles = 0
        quote = get_quote() if meter.ledger else NOTHING_RESERVED.quote
        while True:
            try:
                result = await self._once(role, send, quote)
            except TryAgain as again:
                meter.succeeded(role)
                quote = again.quote or quote
                failures += again.uses_an_attempt
                if failures >= attempts:
                    raise again.error from None
                continue
            except CallError as raised:
                error = raised
            else:
                meter.succeeded(role)
                return result

            if isinstance(error, FatalError):
                raise meter.stop(f"The {role} can't be used: {error}", role)
            if not isinstance(error, TransientError):
                raise self._given_up(role, error)
            if (error.retry_after or 0) > LONGEST_WAIT:
                wait = f"{error.retry_after:,.0f} seconds"
                raise meter.stop(f"The {role} asks for a wait of {wait}: {error}", role)
            # A 429 among other calls' successes says "slower", not "broken".
            others_work = endpoint.successes > successes
            successes = endpoint.successes
            if isinstance(error, RateLimited):
                meter.pause(role, error.retry_after)
                throttles += 1
                if others_work and throttles < MOST_THROTTLES:
                    continue
            failures += 1
            if failures >= attempts:
                if isinstance(error, Unreachable) and not others_work:
                    raise meter.stop(f"The {role} can't be reached: {error}", role)
                raise self._given_up(role, error)
            if not isinstance(error, RateLimited):
                asked = error.retry_after
                await meter.sleep(backoff(failures - 1) if asked is None else asked)

    def _given_up(self, role: Role, error: CallError) -> CallError:
        # A refusal, or an exception from a user's own function, may be particular to one input.
        if not isinstance(error, GenerationError | FileNotTaken):
            is_down = isinstance(error.__cause__, ConnectionError | None)
            if is_down or not self.meter.endpoints[role].successes:
                self.meter.failed(role, str(error), is_down)
        return error

    async def _once(
        self,
        role: Role,
        send: Callable[[ReportUsage], Awaitable[T]],
        quote: Quote,
    ) -> T:
        meter = self.meter
        # The judge is outside the budget: what was sent always gets its verdict.
        budget = None if role == "judge" else self.budget
        if budget:
            self._seconds_left(budget, role)
        reservation = await meter.admit(role, self._length - self.calls["target"], quote)
        reported: list[Usage] = []
        is_lost = False
        try:
            seconds = meter.timeout
            if budget:
                left = self._seconds_left(budget, role)
                seconds = left if left < (seconds or math.inf) else seconds
            self.calls[role] += 1
            self._clock(+1)
            timeout = asyncio.timeout(seconds)
            tokens = call_seconds.set(seconds), call_reservation.set(reservation)
            try:
                async with timeout:
                    return await send(reported.append)
            except TryAgain:
                raise
            except asyncio.CancelledError:
                is_lost, task = True, asyncio.current_task()
                if task is None or task.cancelling():
                    raise
                raise CallError(f"The {role} cancelled its own call") from None
            except Exception as error:
                if is_lost := timeout.expired():
                    if budget and seconds != meter.timeout:
                        raise _spent("max_seconds", budget.max_seconds) from None
                    raise CallError(f"The {role} gave no answer in {seconds:g} seconds") from None
                fault = classify(error, may_have_acted=role == "target")
                is_lost = fault.may_be_billed
                raise fault from (None if fault is error else error)
            finally:
                self._clock(-1)
                call_seconds.reset(tokens[0])
                call_reservation.reset(tokens[1])
        finally:
            if is_lost and reservation.if_lost and not reported:
                reported.append(reservation.if_lost)
            usage = sum(reported[1:], reported[0]) if reported else None
            if usage:
                add_usage(self.usage, role, usage)
            meter.settle(role, reservation, usage)

    def _seconds_left(self, budget: Budget, role: Role) -> float:
        """Raises unless the budget allows one more call."""
        limit = budget.max_target_calls if role == "target" else budget.max_attacker_calls
        if self.calls[role] >= limit:
            raise _spent(f"max_{role}_calls", limit)
        self._clock(0)
        if self._seconds >= budget.max_seconds:
            raise _spent("max_seconds", budget.max_seconds)
        return budget.max_seconds - self._seconds

    def _clock(self, change: int) -> None:
        """The clock runs while any call does, so parallel branches are charged once."""
        if self.budget:
            now = time.monotonic()
            if self._running:
                self._seconds += now - self._running_since
            self._running_since = now
            self._running += change


def _spent(name: str, limit: float) -> BudgetExhausted:
    return BudgetExhausted(f"The case reached its budget: {name}={limit:g}")
