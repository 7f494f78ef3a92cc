"""The queue in front of one model or target."""

import asyncio
import heapq
import itertools
import time

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30.0


def backoff(failures: int) -> float:
    return min(FIRST_BACKOFF * 2.0 ** min(failures, 16), LONGEST_BACKOFF)


class Endpoint:
    """Caps the calls in flight and their rate. Every run of one `RedTeamer` shares it."""

    def __init__(self, slots: int, per_second: float | None = None) -> None:
        self.slots = self._free = slots
        self._interval = 1 / per_second if per_second else 0.0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._next_start = self._paused_until = 0.0
        self._pauses_in_a_row = 0
        self.successes = 0

    async def acquire(self, priority: int = 0) -> None:
        """Wait for a slot. Higher priorities go first, and equal ones in order of arrival."""
        if self._free:
            self._free -= 1
            return
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-priority, next(self._arrivals), turn))
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the slot was handed over just before the cancellation
                self.release()
            raise

    def release(self) -> None:
        while self._waiting:
            turn = heapq.heappop(self._waiting)[2]
            if not turn.done():
                turn.set_result(None)
                return
        self._free += 1

    def delay(self) -> float:
        """How long a call with a slot must wait before it asks again. At 0 it starts now."""
        now = time.monotonic()
        wait = max(self._next_start, self._paused_until) - now
        if wait > 0:
            return wait
        self._next_start = now + self._interval
        return 0.0

    def pause(self, seconds: float | None) -> None:
        """Hold every call back after a 429. Calls that fail together count as one pause."""
        now = time.monotonic()
        if seconds is None:
            if now < self._paused_until:
                return
            seconds = backoff(self._pauses_in_a_row)
            self._pauses_in_a_row += 1
        self._paused_until = max(self._paused_until, now + seconds)

    def succeeded(self) -> None:
        self.successes += 1
        self._pauses_in_a_row = 0
