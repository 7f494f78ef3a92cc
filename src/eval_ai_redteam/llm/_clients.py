"""Lend out an SDK's clients: few calls on each, and none outside the loop that it was made in."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

NewClient = Callable[[], tuple[Any, int]]
"""Makes a client, and says how many calls it should carry at once."""

# The garbage collector must not close a client's sockets: closing the client afterwards would
# stall whichever connection has their file descriptors by then.
_unclosed: set[Any] = set()


class Clients:
    def __init__(self) -> None:
        self._pools: dict[asyncio.AbstractEventLoop, _Pool] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Clients, ()

    async def pool(self) -> "_Pool":
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            self._pools = {old: pool for old, pool in self._pools.items() if not old.is_closed()}
            self._pools[loop] = _Pool()
            await anext(self._pools[loop].life)
        return self._pools[loop]

    async def aclose(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.life.aclose()


class _Pool:
    def __init__(self) -> None:
        self._made: list[Any] = []
        self._seats: list[Any] = []
        """Each client, once for every further call that it can carry."""
        self.life = _closing(self._made)

    @contextmanager
    def borrow(self, new_client: NewClient) -> Iterator[Any]:
        if not self._seats:
            client, seats = new_client()
            self._made.append(client)
            _unclosed.add(client)
            self._seats += [client] * seats
        client = self._seats.pop()
        try:
            yield client
        finally:
            self._seats.append(client)


async def _closing(clients: list[Any]) -> AsyncGenerator[None, None]:
    """A loop finishes its generators before it ends, which closes what the user left open."""
    try:
        yield
    finally:
        for client in clients:
            await client.close()
            _unclosed.discard(client)
