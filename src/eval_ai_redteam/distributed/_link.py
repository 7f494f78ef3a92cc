"""Calls in both directions over one Dask connection. Each end sees at once if the other dies."""

# mypy: allow-untyped-calls

import asyncio
import contextlib
import itertools
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

from eval_ai_redteam.errors import RedTeamError, describe, needs_extra

with needs_extra("dask"):
    import cloudpickle  # type: ignore[import-untyped]
    from distributed.comm.core import Comm

_TOLD = 0
"""The number of a message that wants no reply."""


class LinkLost(RedTeamError):
    """The other end has gone."""


class PeerFailed(RedTeamError):
    """The other end raised. Only its description crosses, since a traceback can hold a key."""


class Link:
    """Calls the methods of the other end's `handler`: `ask` an async one, `tell` a plain one.

    What is sent in one step of the event loop travels, and is told, together and in order.
    """

    def __init__(
        self, comm: Comm, handler: object, explain: Callable[[Exception], str] = describe
    ) -> None:
        self._comm, self._handler, self._explain = comm, handler, explain
        self._numbers = itertools.count(_TOLD + 1)
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._outbox: list[tuple[int, str, bytes]] = []
        self._has_mail = asyncio.Event()
        self.lost = False

    def tell(self, method: str, *args: Any) -> None:
        self._send(_TOLD, method, args)

    def ask(self, method: str, *args: Any) -> asyncio.Future[Any]:
        """Cancelling the future cancels the method."""
        if self.lost:
            raise LinkLost
        number = next(self._numbers)
        self._send(number, method, args)
        reply = self._asked[number] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(partial(self._forget, number))
        return reply

    def cut(self) -> None:
        self._comm.abort()

    async def serve(self) -> None:
        """Until the connection ends. Nothing that the other end asked for outlives this."""
        writing = asyncio.create_task(self._write())
        try:
            while messages := await self._read():
                for message in messages:
                    self._receive(*message)
        finally:
            self.lost = True
            self.cut()
            tasks = [writing, *self._answering.values()]
            for task in tasks:
                task.cancel()
            for reply in self._asked.values():
                if not reply.done():
                    reply.set_exception(LinkLost())
            await asyncio.wait(tasks)

    async def finish_others(self) -> None:
        """For a method to call: wait until it is the only one still running."""
        if others := set(self._answering.values()) - {asyncio.current_task()}:
            await asyncio.wait(others)

    def _receive(self, number: int, kind: str, payload: bytes) -> None:
        if number == _TOLD:
            getattr(self._handler, kind)(*pickle.loads(payload))
        elif kind == "cancel":
            if task := self._answering.get(number):
                task.cancel()
        elif kind not in ("result", "error"):
            task = self._answering[number] = asyncio.create_task(
                self._answer(number, kind, payload)
            )
            task.add_done_callback(lambda _: self._answering.pop(number))
        elif (reply := self._asked.get(number)) and not reply.done():
            if kind == "result":
                reply.set_result(pickle.loads(payload))
            else:
                reply.set_exception(PeerFailed(pickle.loads(payload)))

    async def _answer(self, number: int, method: str, payload: bytes) -> None:
        try:
            result = await getattr(self._handler, method)(*pickle.loads(payload))
            self._send(number, "result", result)
        except Exception as error:
            self._send(number, "error", self._explain(error))

    def _forget(self, number: int, reply: asyncio.Future[Any]) -> None:
        del self._asked[number]
        if reply.cancelled():
            self._send(number, "cancel", None)

    def _send(self, number: int, kind: str, value: Any) -> None:
        self._outbox.append((number, kind, cloudpickle.dumps(value)))
        self._has_mail.set()

    async def _read(self) -> Any:
        with contextlib.suppress(OSError):
            return await self._comm.read()

    async def _write(self) -> None:
        try:
            with contextlib.suppress(OSError):
                while await self._has_mail.wait():
                    self._has_mail.clear()
                    messages, self._outbox = self._outbox, []
                    await self._comm.write(messages)
        finally:
            self.cut()
