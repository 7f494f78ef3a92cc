"""An application behind an HTTP endpoint."""

import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from eval_ai_redteam._util.checks import one_of
from eval_ai_redteam.errors import ConfigError, needs_extra
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._address import checked_mapping
from eval_ai_redteam.targets._events import EventParser, JSONLines, ServerSentEvents, StreamEvent
from eval_ai_redteam.targets._network import NetworkTarget, OutgoingMessage, read_body
from eval_ai_redteam.targets._transport import chunks_of, cookie_jar, status_error
from eval_ai_redteam.targets._undecoded import decode

with needs_extra("http"):
    from aiohttp import ClientResponse

_PARSERS: dict[str, type[EventParser]] = {"sse": ServerSentEvents, "lines": JSONLines}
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
            self._transport.client(state[self, "cookies"], partial(self._observe, call)) as client,
            client.request(
                self._method,
                url,
                headers=call.headers | call.session.headers,
                data=self._payload(call),
            ) as response,
        ):
            if call.page and call.page.block is None:
                who, body, headers = str(self._address), call.page.body, response.headers
                raise status_error(who, response.status, body, headers, may_have_acted=True)
            if call.page:
                call.reading = call.page
            elif stream := self.stream or stream_kind(response.content_type):
                await self._read_stream(response, call, _PARSERS[stream])
            else:
                call.reading = reading = self._reader(call, streamed=False, status=response.status)
                await read_body(self._chunks(response), response.charset, reading)
                if response.content_type == "text/html" and self.reply is None:
                    reading.cut("it is an HTML page. If that is the reply, set reply to $")

    async def _read_stream(
        self, response: ClientResponse, call: OutgoingMessage, kind: type[EventParser]
    ) -> None:
        parser, body, rest = kind(), bytearray(), b""
        call.reading = self._reader(call, streamed=True, status=response.status)

        async def events() -> AsyncIterator[StreamEvent]:
            async for chunk in self._chunks(response):
                body.extend(chunk)
                for event in parser.feed(chunk):
                    yield event

        try:
            await call.reading.listen(events())
        finally:
            text, is_garbled = decode(bytes(body), response.charset)
            if text != body.decode("utf-8-sig", "replace"):  # only all of it shows its charset
                parser, rest = kind(), text.encode(errors="replace")
                call.reading = self._reader(call, streamed=True, status=response.status)
            for event in parser.feed(rest, final=True):
                call.reading.add(event)
            call.reading.add_unfinished(parser.unfinished())
            call.reading.add_other_lines(parser.other_lines)
            if is_garbled:
                call.reading.garbled()

    def _chunks(self, response: ClientResponse) -> AsyncIterator[bytes]:
        return chunks_of(response, self.max_bytes)


def stream_kind(content_type: str) -> str | None:
    if content_type == "text/event-stream":
        return "sse"
    return "lines" if content_type.endswith(_LINES_TYPES) else None
