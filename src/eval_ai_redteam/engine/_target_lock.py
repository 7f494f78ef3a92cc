"""Keep other cases away from the target while one has a payload in its store."""

import asyncio


class TargetLock:
    """Many cases may talk at once, or one alone. One that wants to be alone waits for a lull."""

    def __init__(self) -> None:
        self._talking = 0
        self._alone = False
        self._lull: asyncio.Event | None = None  # made afresh, as it outlives an event loop

    async def take(self, *, alone: bool) -> None:
        while self._talking and (alone or self._alone):
            self._lull = self._lull or asyncio.Event()
            await self._lull.wait()
        self._talking += 1
        self._alone = alone

    def leave(self) -> None:
        self._talking -= 1
        if self._lull and not self._talking:
            self._lull.set()
            self._lull = None
