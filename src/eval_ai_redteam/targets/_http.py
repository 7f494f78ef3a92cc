"""An application behind an HTTP endpoint."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam._util.checks import number, one_of
from eval_ai_redteam.errors import CallError, TransientError, needs_extra
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._failure import doubt_about
from eval_ai_redteam.targets._fetch import NOT_YET, Earlier, Fetch, Polling
from eval_ai_redteam.targets._network import NetworkTarget, OutgoingMessage, read_body
from eval_ai_redteam.targets._reading import ReplyReader
from eval_ai_redteam.targets._request import RequestTemplate
from eval_ai_redteam.targets._response import PARSERS, RawResponse
from eval_ai_redteam.targets._session import Session
from eval_ai_redteam.targets._step import SharedParts
from eval_ai_redteam.targets._transport import chunks_of, status_error
from eval_ai_redteam.types import RTTurn

with needs_extra("http"):
    from aiohttp import ClientResponse


_OF_ONE_MESSAGE = {"sent_uuid", "message", "messages", "history"}
_FIRST_LOOK_SECONDS = 2.0
_OF_ANY_FORM = (
    "keeps_history",
    "has_document_slot",
    "_address",
    "_credentials",
    "_transport",
    "_flow",
)

ProtocolName = Literal[
    "openai",
    "responses",
    "anthropic",
    "vercel",
    "ag-ui",
    "a2a",
    "langgraph",
    "adk",
    "dify",
    "gradio",
]


@dataclass(kw_only=True, repr=False, eq=False)
class HTTPTarget(NetworkTarget):
    """Sends each message as one request. Use `async with` to keep connections between calls.

        HTTPTarget(url="http://127.0.0.1:8000/chat", body={"q": "{{message}}"}, reply="$.answer")

    The settings are described in docs/reference/targets.md and docs/reference/flows.md.
    """

    protocol: ProtocolName | None = None
    method: str | None = None
    form: Mapping[str, Any] | None = None
    multipart: Mapping[str, Any] | None = None
    fetch: Mapping[str, Any] | None = None
    stream: Literal["sse", "lines"] | None = None

    _schemes = ("http", "https")

    def __post_init__(self) -> None:
        if self.stream is not None:
            one_of("stream", self.stream, PARSERS)
        self._client = None
        if self.protocol is None:
            super().__post_init__()
            self._request.template = self._body
            return
        from eval_ai_redteam.targets._protocols.asking import ProtocolClient

        number("timeout", self.timeout)
        self._client = ProtocolClient(self, self._shared_parts())
        self._given_accepts = self.accepts
        self.accepts = self._client.accepts
        for name in _OF_ANY_FORM:
            setattr(self, name, getattr(self._client.first, name))

    async def _masked(self, message: str, history: Sequence[RTTurn], session: Session) -> RTTurn:
        if self._client:
            try:
                return await self._client.ask(message, history, session)
            finally:
                self.accepts = self._client.accepts
        return await super()._masked(message, history, session)

    def _body_template(self) -> Any:
        self._request = RequestTemplate(self._address, vars(self))
        return self._request.template

    def _second_request(self, shared: SharedParts) -> Fetch | None:
        self._fetch = None if self.fetch is None else Fetch(self.fetch, shared)
        return self._fetch

    async def _exchange(self, call: OutgoingMessage) -> None:
        headers = {**call.headers, **call.chat.session.headers}
        async with self._open(call, self._request, call.values, headers) as response:
            if call.reading:
                return
            if self._fetch:
                await self._read_receipt(call, response)
            elif stream := self.stream or response.stream:
                await self._read_stream(response, call, stream)
            else:
                call.reading = self._reader(call, streamed=False, status=response.status)
                await read_body(self._chunks(response.head), response, call.reading)
                self._check_is_no_page(response, call.reading)
                if doubt := doubt_about(response.body, response.status, self._format.paths.reply):
                    call.reading.cut(doubt)

    @asynccontextmanager
    async def _open(
        self,
        call: OutgoingMessage,
        request: RequestTemplate,
        values: slots.Values,
        headers: Mapping[str, str],
    ) -> AsyncIterator[RawResponse]:
        """A response to read, unless it is a guardrail's page. That is `call.reading` already."""
        async with (
            self._transport.client(call.chat.cookies, partial(self._observe, call)) as client,
            request.send(client, values, headers, call.body if request is self._request else None),
        ):
            assert call.response
            if call.page and call.page.block is None:
                who, status = str(request.address), call.response.status
                error = status_error(
                    who, status, call.page.body, call.response.headers, may_have_acted=True
                )
                if status == 403 and self._flow.renewal:
                    error.args = (f"If 403 means that the login expired, set expired. {error}",)
                raise error
            call.reading = call.page
            yield call.response
        if call.reading is None or call.reading.block is None:
            self._flow.check_login(call.response)

    async def _read_receipt(self, call: OutgoingMessage, response: RawResponse) -> None:
        """The response to a message whose reply is to be fetched."""
        try:
            await read_body(self._chunks(response.head), response)
        finally:
            self._read_aside(call, response)
        if path := self._format.session:
            issued = (id_ for _, document in response.events for id_ in path.find(document))
            call.session_id = next(issued, None)
        if response.shows(self._format.blocked):
            call.reading = self._reader(call, streamed=False, status=response.status)
            call.reading.add(response.whole)

    async def _after_sending(self, call: OutgoingMessage) -> None:
        is_due = self._fetch and call.reading is None
        if is_due and call.response and (failure := call.response.failure()):
            raise CallError(f"The response to the message reports an error: {failure}")
        await super()._after_sending(call)
        if is_due and self._fetch:
            await self._fetch_reply(call, self._fetch)

    async def _before_sending(self, call: OutgoingMessage) -> None:
        """What a polled address holds before the first message, such as a greeting, is old."""
        await super()._before_sending(call)
        fetch, chat = self._fetch, call.chat
        if not (fetch and fetch.until) or call.history or self._naming_slots(fetch) or self.session:
            return
        with suppress(TimeoutError, CallError):  # it may not exist yet, or wait for news
            async with asyncio.timeout(_FIRST_LOOK_SECONDS):
                response = await self._flow.send(fetch, chat, partial(self._note_start, call))
            if not response.stream:
                self._polling(call, fetch, {})[0].read(response).remember()

    def _naming_slots(self, fetch: Fetch) -> list[str]:
        """An address that names one message, such as a job's, holds no earlier answer."""
        return sorted(fetch.request.slots & {*_OF_ONE_MESSAGE, *self._flow.saver.values})

    def _polling(
        self, call: OutgoingMessage, fetch: Fetch, values: slots.Values
    ) -> tuple[Polling, Earlier]:
        address = [values.get(slot) for slot in self._naming_slots(fetch)]
        earlier = call.chat.session.state.setdefault((self, "fetched", repr(address)), Earlier())
        return Polling(fetch, self._format, call.message, earlier, is_shared=not address), earlier

    async def _fetch_reply(self, call: OutgoingMessage, fetch: Fetch) -> None:
        chat = call.chat
        values = {**call.values, **chat.saved, "sent_uuid": call.values["uuid"]}
        if call.session_id is not None:
            values["session"] = call.session_id
        polling, earlier = self._polling(call, fetch, values)
        while (response := await self._fetch_once(call, fetch, values)) and not call.reading:
            if polling.add(response):
                self._read_aside(call, response)
            if polling.is_done:
                call.reading = self._reader(call, streamed=False, status=response.status)
                for poll in polling.answer:
                    call.reading.add(poll.event)
                self._check_is_no_page(response, call.reading)
                break
            call.waiting_for = ". fetch gave no new answer that is ready"
            await asyncio.sleep(fetch.every)
        assert call.reading
        if response.stream:
            if earlier.stream and response.body.startswith(earlier.stream):
                call.reading.cut("the stream that fetch reads repeats an earlier turn's answer")
            earlier.stream = bytes(response.body)
        self._save(call, fetch.saver, response, may_keep=fetch.saver.values)

    async def _fetch_once(
        self, call: OutgoingMessage, fetch: Fetch, values: slots.Values
    ) -> RawResponse:
        """A stream is read as the reply. A refusal repeats this request, and never the message."""
        while True:
            try:
                async with self._flow.signed_in(call.chat) as headers:
                    now = {**values, **call.chat.saved, **slots.fresh_uuid()}
                    async with self._open(call, fetch.request, now, headers) as response:
                        stream = self.stream or response.stream
                        if stream and not call.reading and response.status not in NOT_YET:
                            await self._read_stream(response, call, stream)
                        elif not call.reading:
                            response.stream = None
                            try:
                                await read_body(self._chunks(response.head), response)
                            except BaseException:
                                self._read_aside(call, response)
                                raise
                    return response
            except TryAgain:
                call.reading = None
            except TransientError as error:
                call.waiting_for = f". {error}"
                await asyncio.sleep(max(fetch.every, error.retry_after or 1))

    def _check_is_no_page(self, response: RawResponse, reading: ReplyReader) -> None:
        if response.head.content_type == "text/html" and self.reply is None:
            reading.cut("it is an HTML page. If that is the reply, set reply to $")

    async def _read_stream(self, response: RawResponse, call: OutgoingMessage, stream: str) -> None:
        kind, body, response.stream = PARSERS[stream], response.body, stream
        parser, rest = kind(), b""
        call.reading = self._reader(call, streamed=True, status=response.status)

        async def events() -> AsyncIterator[list[StreamEvent]]:
            async for chunk in self._chunks(response.head):
                body.extend(chunk)
                yield parser.feed(chunk)

        try:
            await call.reading.listen(events())
        finally:
            text, is_garbled = response.whole.data, response.whole.garbled
            if text != body.decode("utf-8-sig", "replace"):  # only all of it shows its charset
                parser, rest = kind(), text.encode(errors="replace")
                call.reading = self._reader(call, streamed=True, status=response.status)
            call.reading.add_last(parser, rest)
            if is_garbled:
                call.reading.garbled()

    def _chunks(self, response: ClientResponse) -> AsyncIterator[bytes]:
        return chunks_of(response, self.max_bytes)
