"""An application behind a WebSocket, with one connection for each session."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from eval_ai_redteam._util.checks import whole_number
from eval_ai_redteam.errors import CallError, ConfigError, needs_extra
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._file_slots import misplaced_file
from eval_ai_redteam.targets._flow import ChatState
from eval_ai_redteam.targets._network import NetworkTarget, OutgoingMessage
from eval_ai_redteam.targets._reading import LINGER_SECONDS, QUIET_SECONDS, ReplyReader
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._transport import Unauthorized, over_limit, status_error
from eval_ai_redteam.targets._undecoded import decode

with needs_extra("http"):
    from aiohttp import (
        ClientWebSocketResponse,
        ClientWSTimeout,
        WSCloseCode,
        WSMsgType,
        WSServerHandshakeError,
    )

_FRAMES_AHEAD = 16
_OF_A_SOCKET = {"session", "uuid"}


class _OpenSocket:
    """Reads all the time, so that the server's pings are answered between turns too."""

    def __init__(
        self, socket: ClientWebSocketResponse, opened: RawResponse, max_bytes: int
    ) -> None:
        self.response = opened
        """The handshake's, with the frames of the current turn."""
        self.socket, self._max_bytes = socket, max_bytes
        self._frames: asyncio.Queue[StreamEvent | CallError] = asyncio.Queue(_FRAMES_AHEAD)
        self.close_reason, self._hang_up = "", CallError()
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
        self._received += len(frame.data.encode())
        self.response.frames.append(frame)
        return frame

    async def frames(self, *, may_end: bool) -> AsyncIterator[StreamEvent]:
        """If they `may_end`, it is no fault that the server hangs up in good order."""
        try:
            while True:
                yield await self.receive()
        except CallError as error:
            if not (may_end and error is self._hang_up):
                raise

    async def close(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self.socket.close()

    async def _listen(self) -> None:
        while (frame := await self.socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            text, is_garbled = (
                decode(frame.data) if frame.type is WSMsgType.BINARY else (frame.data, False)
            )
            await self._frames.put(StreamEvent(text, garbled=is_garbled))
        self.close_reason = frame.extra or ""
        why = f"code {self.socket.close_code} {self.close_reason}".strip()
        error = CallError(f"The WebSocket closed ({why})")
        if getattr(frame.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
            error = over_limit(self._max_bytes)
        elif frame.type is WSMsgType.CLOSE and frame.data in (0, WSCloseCode.OK):
            self._hang_up = error
        await self._frames.put(error)


@dataclass(kw_only=True, repr=False, eq=False)
class WebSocketTarget(NetworkTarget):
    """Sends each message as one text frame. The reply is all frames up to a known end.

    The settings are described in docs/reference/targets.md.
    """

    body: Any = "{{message}}"
    greeting: int = 0
    single_frame: bool = False

    _schemes = ("ws", "wss")

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("greeting", self.greeting, least=0)
        if not isinstance(self.single_frame, bool):
            raise ConfigError(f"single_frame must be true or false; got {self.single_frame!r}")
        if self.single_frame and self.end is not None:
            raise ConfigError("Give end or single_frame, not both")

    def _body_template(self) -> Any:
        return slots.body_template(self.body)

    def _check_slots(self, used: set[str]) -> None:
        super()._check_slots(used)
        if "file" in self._files.used:
            raise misplaced_file()
        of_a_message = {*slots.SLOTS, *self._flow.saver.values, *self._files.names}
        if fixed := self._address.slots & of_a_message - _OF_A_SOCKET:
            raise ConfigError(
                f"A WebSocket opens once, so {{{{{min(fixed)}}}}} must be in its body"
            )

    def _carries_the_chat(self, chat: ChatState) -> bool:
        return True

    async def _exchange(self, call: OutgoingMessage) -> None:
        state = call.chat.session.state
        connection, reading = state.get((self, "socket")), self._reader(call, streamed=True)
        # A new socket is the same conversation only if something else carries the chat.
        may_reopen = not self.keeps_history or self.shared_history or self._used & self._chat_slots
        if connection is None or (connection.socket.closed and may_reopen):
            connection = state[self, "socket"] = await self._connect(call, reading)
        elif connection.socket.closed:
            raise CallError("The WebSocket closed between turns, and the conversation with it")
        else:
            connection.response = RawResponse(connection.response.head)
        await connection.send(slots.to_text(slots.fill(call.body or self._body, call.values)))
        call.reading, call.response = reading, connection.response
        try:
            await self._read(connection, reading)
        except Unauthorized:  # a socket that was opened with an expired login is of no more use
            await connection.close()
            if not call.history:
                del state[self, "socket"]
            raise
        finally:
            call.arrivals.add("the reason for closing", connection.close_reason)

    async def _frames(
        self, connection: _OpenSocket, *, may_end: bool
    ) -> AsyncIterator[StreamEvent]:
        async for frame in connection.frames(may_end=may_end):
            yield frame
            if self.expired is not None:
                self._flow.check_login(RawResponse(connection.response.head, [frame]))

    async def _read(self, connection: _OpenSocket, reading: ReplyReader) -> None:
        if self.end is not None:
            await reading.listen(self._frames(connection, may_end=False))
            return
        wait = LINGER_SECONDS if self.single_frame else QUIET_SECONDS
        has_closed = await reading.listen(self._frames(connection, may_end=True), wait)
        if reading.ended:
            return
        if self.single_frame and reading.parts.frames_with_text > 1:
            reading.cut("text came in several frames. Set end for a stream, or else greeting")
        elif has_closed and not reading.parts.has_text:
            reading.cut(f"the WebSocket closed {connection.close_reason}".strip())
        elif not (self.single_frame or has_closed):
            reading.cut("more may follow. Set end, or single_frame if one frame is the whole reply")

    async def _connect(self, call: OutgoingMessage, reading: ReplyReader) -> _OpenSocket:
        async with AsyncExitStack() as stack:
            observe = partial(self._observe, call)
            client = await stack.enter_async_context(
                self._transport.client(call.chat.cookies, observe)
            )
            try:
                socket = await client.ws_connect(
                    self._address.url(call.values),
                    headers={
                        **slots.fill_headers(self._address.headers, call.values),
                        **call.headers,
                    },
                    max_msg_size=self.max_bytes,
                    timeout=ClientWSTimeout(ws_close=1.0),
                )
            except WSServerHandshakeError as error:
                who, headers = str(self._address), dict(error.headers or {})
                raise status_error(
                    who, error.status, "no WebSocket was opened", headers, may_have_acted=False
                ) from None
            assert call.response
            connection = _OpenSocket(socket, call.response, self.max_bytes)
            stack.push_async_callback(connection.close)
            for _ in range(self.greeting):
                reading.add_aside(await connection.receive())
            call.chat.session.on_close.append(stack.pop_all().aclose)
        return connection
