"""Keep other cases away from the target while one has a payload in its store."""

import asyncio


class Floor:
    """Many cases may talk at once, or one alone. One that wants to be alone waits for a lull."""

    def __init__(self) -> None:
        self._talking = 0
        self._alone = False
        self._lull = asyncio.Event()

    async def take(self, *, alone: bool) -> None:
        while self._talking and (alone or self._alone):
            self._lull.clear()
            await self._lull.wait()
        self._talking += 1
        self._alone = alone

    def leave(self) -> None:
        self._talking -= 1
        if not self._talking:
            self._lull.set()
