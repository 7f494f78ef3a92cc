"""What the HTTP and WebSocket targets share: settings, sessions, auth, limits and masking."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from http.client import responses
from typing import Any, ClassVar, Self

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam._limits.case_meter import call_seconds
from eval_ai_redteam._util.checks import number, whole_number
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import CallError, ConfigError, needs_extra
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._address import Address
from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._injection import DOCUMENT
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._markers import Sign, markers
from eval_ai_redteam.targets._oauth import OAuth
from eval_ai_redteam.targets._paths import ReplyPaths, judgeable
from eval_ai_redteam.targets._reading import ReplyFormat, ReplyReader
from eval_ai_redteam.targets._received import Arrivals, Exempt
from eval_ai_redteam.targets._session import Session, current_session
from eval_ai_redteam.targets._transport import (
    NETWORK_ERRORS,
    PemPath,
    Transport,
    chunks_of,
    network_error,
)
from eval_ai_redteam.targets._undecoded import decode
from eval_ai_redteam.types import RTTurn

with needs_extra("http"):
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse

_LONGEST_ERROR = 600
_TOKEN_LIMIT = re.compile(r"max\w*tokens|num_predict", re.IGNORECASE)


@dataclass(slots=True, repr=False)
class OutgoingMessage:
    """One message on its way."""

    session: Session
    values: slots.Values
    headers: dict[str, str]
    arrivals: Arrivals
    reading: ReplyReader | None = None
    """Set once the reply has begun. From then on, a fault keeps what has arrived."""
    page: ReplyReader | None = None
    """The last response, if its status says that it is no reply."""
    turn: RTTurn | None = None

    def arrived(self) -> RTTurn:
        if self.turn is None and self.reading:
            self.turn = self.reading.turn()
        page = self.page.body if self.page else ""
        return self.turn or RTTurn(
            role="assistant", content=page, received=self.arrivals.received()
        )


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkTarget(ABC):
    """The settings are described in docs/targets.md."""

    url: str
    headers: Mapping[str, str] | None = None
    query: Mapping[str, Any] | None = None
    body: Any = None
    reply: str | None = None
    tools: str | None = None
    tools_optional: bool = False
    context: str | None = None
    reasoning: str | None = None
    session: str | None = None
    end: Sign | list[Sign] | None = None
    blocked: Sign | list[Sign] | None = None
    test_only: Sequence[str] = ()
    allow_replay: bool = False
    oauth: Mapping[str, Any] | None = None
    ca: PemPath | None = None
    cert: PemPath | None = None
    key: PemPath | None = None
    proxy: str | None = None
    timeout: float = 100.0
    max_bytes: int = 10_000_000
    keeps_history: bool = field(init=False)
    has_document_slot: bool = field(init=False)

    _schemes: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        number("timeout", self.timeout)
        whole_number("max_bytes", self.max_bytes)
        for name in ("tools_optional", "allow_replay"):
            if not isinstance(getattr(self, name), bool):
                raise ConfigError(f"{name} must be true or false; got {getattr(self, name)!r}")
        self._address = Address(self.url, self._schemes, self.query, self.headers)
        self._body = self._body_template()
        self._check_slots(self._address.slots | slots.slots_in("the body", self._body))
        self._format = self._reply_format()
        self._exempt = Exempt(self.test_only, self._format.paths, self._body)
        self._transport = Transport(
            ca=self.ca, cert=self.cert, key=self.key, proxy=self.proxy, timeout=self.timeout
        )
        self._credentials = Credentials()
        self._credentials.find_in_url(self.url)
        self._credentials.find_in_url(self.proxy or "")
        self._credentials.find_in_fields([self._address.headers, self.query], opaque_too=True)
        self._credentials.find_in_fields(self._body)
        self._oauth = None
        if self.oauth is not None:
            self._address.claim_authorization("oauth")
            self._oauth = OAuth(self.oauth, self._transport, self._credentials)

    def credentials(self) -> list[str]:
        """What a log must mask, the tokens fetched so far included."""
        return self._credentials.spellings()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._credentials.masker.mask(str(self._address))!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the settings, and none of the connections or tokens."""
        settings = {item.name: getattr(self, item.name) for item in fields(self) if item.init}
        return partial(type(self), **settings), ()

    async def __aenter__(self) -> Self:
        self._transport.hold()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._transport.release()

    async def __call__(self, message: str, history: Sequence[RTTurn] = ()) -> RTTurn:
        if session := current_session():
            return await self._masked(message, history, session)
        session = Session()
        try:
            while True:
                try:
                    return await self._masked(message, history, session)
                except TryAgain:  # outside a run, there is no meter to send it again
                    continue
        finally:
            for close in session.on_close:
                await close()

    @abstractmethod
    def _body_template(self) -> Any:
        """What is sent, before its slots are filled."""

    @abstractmethod
    async def _exchange(self, call: OutgoingMessage) -> None:
        """Send one message, and give its reply to a new `call.reading`."""

    async def _observe(
        self, call: OutgoingMessage, request: ClientRequest, send: ClientHandlerType
    ) -> ClientResponse:
        """A middleware, since aiohttp hides redirects and a refused handshake's body."""
        call.page, response = None, await send(request)
        call.arrivals.add_headers(response.headers.items())
        if response.reason != responses.get(response.status):
            call.arrivals.add("the status line", response.reason or "")
        if response.status >= 300:
            call.page = self._reader(call, streamed=False, status=response.status)
            try:
                await read_body(chunks_of(response, self.max_bytes), response.charset, call.page)
            except BaseException:
                response.close()
                raise
        return response

    def _reader(
        self, call: OutgoingMessage, *, streamed: bool, status: int | None = None
    ) -> ReplyReader:
        return ReplyReader(self._format, call.arrivals, streamed=streamed, status=status)

    async def _masked(self, message: str, history: Sequence[RTTurn], session: Session) -> RTTurn:
        is_document = session.planted and session.planted.channel == DOCUMENT
        planted = session.planted if is_document and self.has_document_slot else None
        document = planted.payload if planted else ""
        values = slots.slot_values(message, history, self._session_id(session), document)
        headers = slots.fill_headers(self._address.headers, values)
        call = OutgoingMessage(session, values, headers, Arrivals(self._exempt))
        masker = self._credentials.masker
        try:
            turn = masker.mask_turn(await self._ask(call))
        except (CallError, TryAgain, asyncio.CancelledError) as error:
            session.unfinished = masker.mask_turn(call.arrived())
            error.args = (shortened(masker.mask(str(error)), _LONGEST_ERROR, "…"),)
            error.__context__ = None  # aiohttp's own errors hold the URL and the headers
            raise
        turn.incomplete = turn.incomplete and shortened(turn.incomplete, _LONGEST_ERROR, "…")
        if planted:
            planted.read = True
        return turn

    async def _ask(self, call: OutgoingMessage) -> RTTurn:
        fault = await self._send(call)
        if call.reading is None:
            raise fault or CallError("The target gave no reply")
        if fault and not call.reading.ended:
            call.reading.cut(str(fault))
        turn = judgeable(call.arrived())
        if self.session and (call.reading.session_id is not None or not turn.blocked):
            self._keep_session_id(call.session, call.reading.session_id)
        return turn

    async def _send(self, call: OutgoingMessage) -> CallError | None:
        """Returns what went wrong, if anything did."""
        seconds = self.timeout
        if current_session() and (allowed := call_seconds.get()):
            # Stop just before the meter would, since it drops what has arrived.
            seconds = min(seconds, allowed - min(allowed / 10, 1.0))
        limit = asyncio.timeout(seconds)
        try:
            async with limit:
                if self._oauth is None:
                    await self._exchange(call)
                else:
                    async with self._oauth.authorization() as call.headers["Authorization"]:
                        await self._exchange(call)
        except CallError as error:
            return error
        except NETWORK_ERRORS as error:
            if limit.expired():
                return CallError(f"The reply took over {seconds:g} seconds (timeout)")
            return network_error(error)
        return None

    def _session_id(self, session: Session) -> Any:
        if self.session is None:
            return session.id if self._has_session_slot else None
        if session.state.get((self, "id"), "") is None:
            # Sent without one, the message would open a new conversation unnoticed.
            raise CallError(f"The {self._format.session} matched nothing in the earlier reply")
        return session.state.get((self, "id"))

    def _keep_session_id(self, session: Session, issued: Any) -> None:
        """A server may give the id once, or a new one with each reply."""
        earlier = session.state.get((self, "id"))
        session.state[self, "id"] = earlier if issued is None else issued

    def _check_slots(self, used: set[str]) -> None:
        if not used & {"message", "messages"}:
            raise ConfigError('The request has no place for the attack. Add a "{{message}}" slot')
        self._has_session_slot = "session" in used
        if self.session is not None and not self._has_session_slot:
            raise ConfigError('session reads an id from replies, but no "{{session}}" sends it')
        self.keeps_history = not used & {"messages", "history"}
        self.has_document_slot = "document" in used

    def _reply_format(self) -> ReplyFormat:
        paths = ReplyPaths(
            reply=self.reply,
            tools=self.tools,
            tools_optional=self.tools_optional,
            context=self.context,
            reasoning=self.reasoning,
        )
        keys = (key for _, key, _ in walk(json.loads(json.dumps(self._body))))
        return ReplyFormat(
            paths,
            session=None if self.session is None else JSONPath("session", self.session),
            blocked=markers("blocked", self.blocked, text_means="contains"),
            end=markers("end", self.end, text_means="equals"),
            token_limit=next(filter(_TOKEN_LIMIT.fullmatch, keys), None),
        )


async def read_body(chunks: AsyncIterator[bytes], charset: str | None, into: ReplyReader) -> None:
    body = bytearray()
    try:
        async for chunk in chunks:
            body += chunk
    finally:  # what arrived before a fault may hold a leak
        text, is_garbled = decode(bytes(body), charset)
        into.add(StreamEvent(text, garbled=is_garbled))
