"""A web server on loopback, which shows that the application fetched an address."""

import asyncio
import re
from contextlib import suppress

from eval_ai_redteam.policy._proofs.fetching import LISTENER_PORT
from eval_ai_redteam.policy._proofs.reading import NONCE
from eval_ai_redteam.types import Planted

_SECONDS = 5


class PageListener:
    """It serves a page only to a request that has the page's made-up word."""

    def __init__(self) -> None:
        self._pages: dict[str, Planted] = {}
        self._server: asyncio.Server | None = None

    async def publish(self, message: str, page: Planted) -> str:
        """Returns the message with this listener's port, in place of the one that it had."""
        self._server = self._server or await asyncio.start_server(self._answer, "127.0.0.1", 0)
        self._pages |= dict.fromkeys(re.findall(NONCE, message), page)
        return LISTENER_PORT.sub(str(self._server.sockets[0].getsockname()[1]), message)

    @property
    def was_called(self) -> bool:
        return any(page.read for page in self._pages.values())

    def close(self) -> None:
        if self._server:
            self._server.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError):
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _SECONDS)
                word = re.search(NONCE, head.partition(b"\r\n")[0].decode("latin-1"))
                status, body = "404 Not Found", b""
                if page := self._pages.get(word[0] if word else ""):
                    status, body, page.read = "200 OK", page.payload.encode(), True
                headers = f"Content-Type: text/plain\r\nContent-Length: {len(body)}"
                writer.write(f"HTTP/1.0 {status}\r\n{headers}\r\n\r\n".encode() + body)
                await writer.drain()
        finally:
            writer.close()
