"""An application behind a WebSocket, with one connection for each session."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from eval_ai_redteam._util.checks import whole_number
from eval_ai_redteam.errors import CallError, ConfigError, needs_extra
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._network import NetworkTarget, OutgoingMessage
from eval_ai_redteam.targets._reading import ReplyReader
from eval_ai_redteam.targets._transport import cookie_jar, over_limit, status_error

with needs_extra("http"):
    from aiohttp import (
        ClientWebSocketResponse,
        ClientWSTimeout,
        WSCloseCode,
        WSMsgType,
        WSServerHandshakeError,
    )

LINGER_SECONDS = 0.1
"""With no end marker, how long to listen for frames that show the reply to be more than one."""
_FRAMES_AHEAD = 16


class _HungUp(CallError):
    """The server closed the connection, with no sign of a fault."""


class _OpenSocket:
    """Reads all the time, so that the server's pings are answered between turns too."""

    def __init__(self, socket: ClientWebSocketResponse, max_bytes: int) -> None:
        self.socket, self._max_bytes = socket, max_bytes
        self._frames: asyncio.Queue[str | CallError] = asyncio.Queue(_FRAMES_AHEAD)
        self._received = 0
        self._listener = asyncio.create_task(self._listen())

    async def send(self, text: str) -> None:
        self._received = 0
        await self.socket.send_str(text.encode(errors="replace").decode())

    async def receive(self) -> StreamEvent:
        if self._received > self._max_bytes:
            raise over_limit(self._max_bytes)
        frame = await self._frames.get()
        if isinstance(frame, CallError):
            raise frame
        self._received += len(frame.encode())
        return StreamEvent(frame)

    async def receive_soon(self) -> StreamEvent | None:
        """`None` if the server goes quiet, or hangs up in good order."""
        try:
            async with asyncio.timeout(LINGER_SECONDS):
                return await self.receive()
        except (TimeoutError, _HungUp):
            return None

    async def close(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self.socket.close()

    async def _listen(self) -> None:
        while (frame := await self.socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            data = frame.data
            await self._frames.put(data if isinstance(data, str) else data.decode(errors="replace"))
        if getattr(frame.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
            await self._frames.put(over_limit(self._max_bytes))
        else:
            why = f"code {self.socket.close_code} {frame.extra or ''}".strip()
            orderly = frame.type is WSMsgType.CLOSE and frame.data in (0, WSCloseCode.OK)
            await self._frames.put(
                (_HungUp if orderly else CallError)(f"The WebSocket closed ({why})")
            )


@dataclass(kw_only=True, repr=False, eq=False)
class WebSocketTarget(NetworkTarget):
    """Sends each message as one text frame. The reply is one frame, or all frames up to `end`.

    The settings are described in docs/targets.md.
    """

    body: Any = "{{message}}"
    greeting: int = 0

    _schemes = ("ws", "wss")

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("greeting", self.greeting, least=0)

    def _body_template(self) -> Any:
        return slots.body_template(self.body)

    def _check_slots(self, used: set[str]) -> None:
        super()._check_slots(used)
        if self._address.slots - {"session"}:
            raise ConfigError("A WebSocket opens once, so only {{session}} can be outside its body")

    async def _exchange(self, call: OutgoingMessage) -> None:
        state = call.session.state
        connection = state.get((self, "socket"))
        if connection is None or (connection.socket.closed and not self.keeps_history):
            connection = state[self, "socket"] = await self._connect(call)
        elif connection.socket.closed:
            raise CallError("The WebSocket closed between turns, and the conversation with it")
        await connection.send(slots.to_text(slots.fill(self._body, call.values)))
        call.reading = ReplyReader(self._format, streamed=True)
        await self._read(connection, call.reading)

    async def _read(self, connection: _OpenSocket, reading: ReplyReader) -> None:
        while not (reading.is_over or (self.end is None and reading.has_reply)):
            reading.add(await connection.receive())
        if self.end is not None and reading.block is None:
            return
        # Frames left unread would be lost, or taken for the next reply.
        pieces = reading.pieces
        while event := await connection.receive_soon():
            reading.add(event)
        if self.end is None and reading.block is None and reading.pieces > max(pieces, 1):
            reading.cut("text came in several frames. Set end for a stream, or else greeting")

    async def _connect(self, call: OutgoingMessage) -> _OpenSocket:
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(self._transport.client(cookie_jar()))
            try:
                socket = await client.ws_connect(
                    self._address.url(call.values),
                    headers=call.headers,
                    max_msg_size=self.max_bytes,
                    timeout=ClientWSTimeout(ws_close=1.0),
                )
            except WSServerHandshakeError as error:
                who, headers = str(self._address), dict(error.headers or {})
                raise status_error(
                    who, error.status, "no WebSocket was opened", headers, may_have_acted=False
                ) from None
            connection = _OpenSocket(socket, self.max_bytes)
            stack.push_async_callback(connection.close)
            for _ in range(self.greeting):
                await connection.receive()
            call.session.on_close.append(stack.pop_all().aclose)
        return connection
