"""An application behind an HTTP endpoint."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from eval_ai_redteam._util.checks import one_of
from eval_ai_redteam.errors import ConfigError, needs_extra
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._address import checked_mapping
from eval_ai_redteam.targets._events import EventParser, JSONLines, ServerSentEvents, StreamEvent
from eval_ai_redteam.targets._network import NetworkTarget, OutgoingMessage
from eval_ai_redteam.targets._reading import ReplyReader
from eval_ai_redteam.targets._transport import cookie_jar, over_limit, status_error

with needs_extra("http"):
    from aiohttp import ClientResponse

_PARSERS: dict[str, type[EventParser]] = {"sse": ServerSentEvents, "lines": JSONLines}
_STREAM_START = r"(?:data|event): ?\S|\{.*\}\r?\n\{"
_LINES_TYPES = ("ndjson", "jsonl", "jsonlines", "json-lines", "stream+json")


@dataclass(kw_only=True, repr=False, eq=False)
class HTTPTarget(NetworkTarget):
    """Sends each message as one request. Use `async with` to keep connections between calls.

        HTTPTarget(url="http://127.0.0.1:8000/chat", body={"q": "{{message}}"}, reply="$.answer")

    The settings are described in docs/targets.md.
    """

    method: str | None = None
    form: Mapping[str, Any] | None = None
    stream: Literal["sse", "lines"] | None = None

    _schemes = ("http", "https")

    def __post_init__(self) -> None:
        super().__post_init__()
        method = self.method or ("GET" if self._body is None else "POST")
        if not (isinstance(method, str) and method.isascii() and method.isalpha()):
            raise ConfigError(f"method must be one word, such as POST; got {method!r}")
        self._method = method
        if self.stream is not None:
            one_of("stream", self.stream, _PARSERS)
        if self._body is not None:
            self._address.headers.setdefault("Content-Type", self._content_type())

    def _body_template(self) -> Any:
        if self.form is None:
            return slots.body_template(self.body)
        if self.body is not None:
            raise ConfigError("Give body or form, not both")
        return checked_mapping("form", self.form)

    def _content_type(self) -> str:
        if self.form is not None:
            return "application/x-www-form-urlencoded"
        is_text = isinstance(self._body, str) and "messages" not in self._body
        return "text/plain; charset=utf-8" if is_text else "application/json"

    def _payload(self, call: OutgoingMessage) -> bytes | None:
        if self._body is None:
            return None
        if self.form is not None:
            return slots.fill_fields(self._body, call.values).encode()
        body = slots.fill(self._body, call.values)
        is_text = isinstance(body, str) and "json" not in self._address.headers["Content-Type"]
        return (body if is_text else json.dumps(body)).encode(errors="replace")

    async def _exchange(self, call: OutgoingMessage) -> None:
        state, url = call.session.state, self._address.url(call.values)
        if (self, "cookies") not in state:
            state[self, "cookies"] = cookie_jar()
        async with (
            self._transport.client(state[self, "cookies"]) as client,
            client.request(
                self._method, url, headers=call.headers, data=self._payload(call)
            ) as response,
        ):
            if response.status >= 300:
                call.reading = await self._read_refusal(response)
                return
            stream = self.stream or stream_kind(response.content_type)
            call.reading = ReplyReader(self._format, streamed=bool(stream), status=response.status)
            if stream:
                await self._read_stream(response, call.reading, _PARSERS[stream]())
            else:
                await self._read_body(response, call.reading)

    async def _read_refusal(self, response: ClientResponse) -> ReplyReader:
        """Raises the status's error, unless the user has declared it a guardrail's block."""
        body = _text(response, [chunk async for chunk in self._chunks(response)])
        reading = ReplyReader(self._format, streamed=False, status=response.status)
        reading.add(StreamEvent(body))
        if reading.block is None:
            who = str(self._address)
            error = status_error(who, response.status, body, response.headers, may_have_acted=True)
            error.shown = body
            raise error
        return reading

    async def _read_body(self, response: ClientResponse, reading: ReplyReader) -> None:
        chunks = []
        try:
            async for chunk in self._chunks(response):
                chunks.append(chunk)
        finally:  # what arrived before a fault may hold a leak
            reading.add(StreamEvent(body := _text(response, chunks)))
        if self.reply not in (None, "$") and re.match(_STREAM_START, body):
            reading.cut(
                f"it is a stream labelled {response.content_type}. Set stream to sse or lines"
            )
        if response.content_type == "text/html" and self.reply is None and reading.block is None:
            reading.cut("it is an HTML page. If that is the reply, set reply to $")

    async def _read_stream(
        self, response: ClientResponse, reading: ReplyReader, parser: EventParser
    ) -> None:
        try:
            async for chunk in self._chunks(response):
                reading.add_all(parser.feed(chunk))
                if reading.is_over:
                    return
        finally:
            reading.add_all(parser.feed(b"", final=True))
            reading.add_unfinished(parser.unfinished())

    async def _chunks(self, response: ClientResponse) -> AsyncIterator[bytes]:
        """The body after decompression, up to the size limit."""
        room = self.max_bytes
        while chunk := await response.content.readany():
            yield chunk[:room]
            room -= len(chunk)
            if room < 0:
                raise over_limit(self.max_bytes)


def stream_kind(content_type: str) -> str | None:
    if content_type == "text/event-stream":
        return "sse"
    return "lines" if content_type.endswith(_LINES_TYPES) else None


def _text(response: ClientResponse, chunks: list[bytes]) -> str:
    return b"".join(chunks).decode(response.charset or "utf-8", "replace").removeprefix("\ufeff")
