"""Messages between the client and a worker, through a Dask queue."""

import asyncio
import contextlib
import pickle
from collections.abc import Callable
from typing import Any


class Mailbox:
    """Keeps the order of messages. Those sent close together share one put, which is dear."""

    def __init__(self, queue: Any) -> None:
        self._queue = queue
        self._unsent: list[tuple[Any, ...]] = []
        self._sending: asyncio.Task[None] | None = None

    def send(self, *message: Any) -> None:
        self._unsent.append(message)
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._put())

    async def receive(self, handle: Callable[..., object]) -> None:
        while True:
            for message in pickle.loads(await self._queue.get()):
                handle(*message)

    async def _put(self) -> None:
        while self._unsent:
            count = 0
            while count < len(self._unsent):  # one call wakes the next, two steps of the loop later
                count = len(self._unsent)
                await asyncio.sleep(0)
                await asyncio.sleep(0)
            messages, self._unsent = self._unsent, []
            with contextlib.suppress(OSError):  # the reader of a lost scheduler's queue fails too
                await self._queue.put(pickle.dumps(messages))
