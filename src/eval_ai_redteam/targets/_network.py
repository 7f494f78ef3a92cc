"""What the HTTP and WebSocket targets share: settings, sessions, auth, limits and masking."""

import asyncio
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from http.client import responses
from typing import Any, ClassVar, Self

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam._limits.case_meter import call_seconds
from eval_ai_redteam._limits.faults import FILE_STATUSES
from eval_ai_redteam._util.checks import number, whole_number
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import CallError, ConfigError, FatalError, FileNotTaken, needs_extra
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._address import Address
from eval_ai_redteam.targets._file_slots import FILE_CONTENT, FilePlaces, WithFiles
from eval_ai_redteam.targets._flow import ChatState, Flow
from eval_ai_redteam.targets._injection import DOCUMENT
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._markers import Sign, markers
from eval_ai_redteam.targets._parts import judgeable
from eval_ai_redteam.targets._paths import ReplyPaths
from eval_ai_redteam.targets._reading import ReplyFormat, ReplyReader
from eval_ai_redteam.targets._received import Arrivals, Exempt
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._saving import Saver
from eval_ai_redteam.targets._session import Session, current_session
from eval_ai_redteam.targets._step import FlowStep, FlowSteps, SharedParts
from eval_ai_redteam.targets._transport import (
    NETWORK_ERRORS,
    PemPath,
    Transport,
    chunks_of,
    network_error,
)
from eval_ai_redteam.types import Attachment, RTTurn
from eval_ai_redteam.types._attachment import TEXT_TYPES, content_of, is_accepted, read_accepts

with needs_extra("http"):
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse

_LONGEST_ERROR = 600
_NOTHING_CARRIES = (
    "Nothing carries the chat from one turn to the next, so the application may have seen each"
    " message alone. Send {{messages}}, {{session}} or an id that start saves. If it keeps one"
    " history for each login, set shared_history. If a cookie carries it, name that in save"
)
_TOKEN_LIMIT = re.compile(r"max\w*tokens|num_predict", re.IGNORECASE)


@dataclass(slots=True, repr=False)
class OutgoingMessage:
    """One message on its way."""

    chat: ChatState
    message: str
    history: Sequence[RTTurn]
    document: str
    arrivals: Arrivals
    files: Sequence[Attachment] = ()
    body: Any = None
    """The body's template, where its files change that."""
    values: slots.Values = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    """Those that a grant adds to the request's own."""
    response: RawResponse | None = None
    """The last one."""
    session_id: Any = None
    """The id in the response to the message, where that response is not the reply."""
    waiting_for: str = ""
    """What a timeout should say was missing."""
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
    """The settings are described in docs/reference/targets.md and docs/reference/flows.md."""

    url: str
    headers: Mapping[str, str] | None = None
    query: Mapping[str, Any] | None = None
    body: Any = None
    reply: str | None = None
    tools: str | None = None
    tools_optional: bool | None = None
    context: str | None = None
    reasoning: str | None = None
    session: str | None = None
    end: Sign | list[Sign] | None = None
    blocked: Sign | list[Sign] | None = None
    test_only: Sequence[str] = ()
    allow_replay: bool = False
    shared_history: bool = False
    turn: Any = None
    assistant_turn: Any = None
    login: FlowSteps | None = None
    expired: Sign | list[Sign] | None = None
    start: FlowSteps | None = None
    upload: FlowSteps | None = None
    default_file: str | os.PathLike[str] | None = None
    accepts: str | Sequence[str] | None = None
    save: Mapping[str, Any] | None = None
    cleanup: FlowSteps | None = None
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
    _own_slots = frozenset[str]()
    """Those that a protocol fills from replies."""
    _with_files, _may_take_files_later = WithFiles(), False
    _named_traces: Mapping[str, Sequence[str]] = field(init=False, default_factory=dict)
    """Where a protocol has what `test_only` calls tools and context."""

    def __post_init__(self) -> None:
        number("timeout", self.timeout)
        whole_number("max_bytes", self.max_bytes)
        for name in ("tools_optional", "allow_replay", "shared_history"):
            value = getattr(self, name)
            if not isinstance(value, bool) and (name, value) != ("tools_optional", None):
                raise ConfigError(f"{name} must be true or false; got {value!r}")
        self._address = Address(self.url, self._schemes, self.query, self.headers)
        self._body = self._body_template()
        shared = self._shared_parts()
        self._transport, credentials = shared.transport, shared.credentials
        self._credentials = credentials
        self._address.find_credentials(credentials)
        credentials.find_in_url(self.proxy or "")
        credentials.find_in_fields(self._body)
        self._flow = Flow(
            shared,
            self._address,
            oauth=self.oauth,
            login=self.login,
            expired=self.expired,
            start=self.start,
            upload=self.upload,
            save=self.save,
            cleanup=self.cleanup,
        )
        self._place_files()
        self._body, self._turns = (
            self._files.body.bare,
            slots.Turns(self._files.turn.bare, self.assistant_turn),
        )
        self._used = (self._address.slots - self._files.names) | self._files.body.other_slots
        second = self._second_request(shared)
        self._chat_slots = self._flow.link(self._used - self._own_slots, second)
        self._fills_only_the_message = self._used == {"message"} and second is None
        self._check_slots(self._used)
        self._format = self._reply_format()
        sent = [self._body, self._flow.bodies]
        self._exempt = Exempt(self.test_only, self._format.paths, sent, self._named_traces)

    def _place_files(self) -> None:
        self._files = FilePlaces(
            self._body,
            self.turn,
            self._address.slots,
            self._flow.of_a_file,
            self._with_files,
            repeats_file=getattr(self, "multipart", None) is not None,
        )
        self._given_accepts = self.accepts
        usual = TEXT_TYPES if "file.text" in self._files.used else self._with_files.accepts
        self.accepts = read_accepts(usual if self.accepts is None else self.accepts)
        if not self._has_place_for_files():
            self.accepts = ()
        self._default_files = []
        if path := self.default_file:
            self._default_files = [file := Attachment.of(os.path.basename(path), content_of(path))]
            if not (is_accepted(file.media_type, self.accepts) or self._may_take_files_later):
                raise ConfigError(f"default_file is {file.media_type}, which the target can't take")

    def _has_place_for_files(self) -> bool:
        has_place = bool(self._flow.upload or self._files.used & FILE_CONTENT)
        if not has_place and (self._files.used or (self._given_accepts and self.accepts)):
            raise ConfigError(
                'The request has no place for a file. Add a "{{file}}" or "{{file.base64}}" slot, '
                "or an upload request"
            )
        return has_place

    def credentials(self) -> list[str]:
        """What a log must mask, the tokens fetched so far included."""
        return self._credentials.spellings()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._credentials.masker.mask(str(self._address))!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the settings, and none of the connections or tokens."""
        settings = {item.name: getattr(self, item.name) for item in fields(self) if item.init}
        settings["accepts"] = self._given_accepts
        return partial(type(self), **settings), ()

    async def __aenter__(self) -> Self:
        self._transport.hold()
        if self._flow.renewal:
            self._flow.renewal.forget_failures()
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

    def _shared_parts(self) -> SharedParts:
        transport = Transport(
            ca=self.ca, cert=self.cert, key=self.key, proxy=self.proxy, timeout=self.timeout
        )
        return SharedParts(self.url, transport, Credentials(), self.max_bytes, self.timeout)

    def _second_request(self, shared: SharedParts) -> FlowStep | None:
        return None

    async def _before_sending(self, call: OutgoingMessage) -> None:
        for file in call.files:  # a protocol may have learned more of its server by now
            if not is_accepted(file.media_type, self.accepts or ()):
                raise FileNotTaken.of_type(file.media_type)
        note = partial(self._note_start, call)
        await self._flow.begin(call.chat, note)
        if self._flow.upload:
            # A branch of a chat that is sent whole has a new session, without the earlier files.
            is_sent_again = self._files.turn.used & self._flow.of_a_file
            earlier = (f for turn in call.history for f in turn.attachments or () if is_sent_again)
            for file in (*earlier, *call.files):
                await self._flow.send_file(file, call.chat, note)

    async def _after_sending(self, call: OutgoingMessage) -> None:
        """The message has been taken, so nothing here may ask for it to be sent again."""
        if call.chat.cookies and not self._sends_the_chat:
            self._flow.cookies.note(call.chat.session.id, call.chat.cookies)
        if call.response:
            # A server may give a conversation's id only once, if it is sent back.
            self._save(call, self._flow.saver, call.response, may_keep=self._used)

    def _save(
        self, call: OutgoingMessage, saver: Saver, response: RawResponse, may_keep: Collection[str]
    ) -> None:
        """A reply that lacks a value can still breach. A guardrail's notice need have none."""
        try:
            saver.take(response, call.chat.cookies, call.chat.saved, may_keep=may_keep)
        except CallError as error:
            if call.reading is None:
                raise
            call.reading.cut(str(error))

    async def _observe(
        self, call: OutgoingMessage, request: ClientRequest, send: ClientHandlerType
    ) -> ClientResponse:
        """A middleware, since aiohttp hides redirects and a refused handshake's body."""
        call.page, head = None, await send(request)
        call.response = response = RawResponse(head)
        _note_head(call.arrivals, head)
        if head.status >= 300:
            call.page = self._reader(call, streamed=False, status=head.status)
            try:
                await read_body(chunks_of(head, self.max_bytes), response, call.page)
            except BaseException:
                head.close()
                raise
            if (
                call.chat.session.attachments
                and call.page.block is not None
                and self._may_be_about_files(response)
            ):
                call.page.block = None
            if call.page.block is None:
                self._flow.check_login(response)
        return head

    def _may_be_about_files(self, response: RawResponse) -> bool:
        """A status alone can't tell a guardrail's block from a file that is not supported."""
        signs = [sign for sign in self._format.blocked if not sign.is_status_alone]
        return response.status in FILE_STATUSES and not response.shows(signs)

    def _read_aside(self, call: OutgoingMessage, response: RawResponse) -> None:
        """It is not the reply, but the client received it, so it can leak."""
        reader = self._reader(call, streamed=bool(response.stream))
        for event, _ in response.events:
            reader.add_aside(event)

    def _note_start(self, call: OutgoingMessage, response: RawResponse) -> None:
        _note_head(call.arrivals, response.head)
        self._read_aside(call, response)

    def _reader(
        self, call: OutgoingMessage, *, streamed: bool, status: int | None = None
    ) -> ReplyReader:
        return ReplyReader(self._format, call.arrivals, streamed=streamed, status=status)

    async def _masked(self, message: str, history: Sequence[RTTurn], session: Session) -> RTTurn:
        is_document = session.planted and session.planted.channel == DOCUMENT
        planted = session.planted if is_document and self.has_document_slot else None
        document = planted.payload if planted else ""
        if (chat := session.state.get((self, "chat"))) is None:
            chat = session.state[self, "chat"] = ChatState(session)
        call = OutgoingMessage(chat, message, history, document, Arrivals(self._exempt))
        call.files = session.attachments or self._default_files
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
        if call.reading is None or isinstance(fault, FatalError):
            raise fault or CallError("The target gave no reply")
        if fault and not call.reading.ended:
            call.reading.cut(str(fault))
        turn = judgeable(call.arrived())
        issued = call.reading.session_id if call.session_id is None else call.session_id
        if self.session and (issued is not None or not turn.blocked):
            self._keep_session_id(call.chat.session, issued)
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
                await self._before_sending(call)
                async with self._flow.signed_in(call.chat) as call.headers:
                    self._fill_slots(call)
                    await self._exchange(call)
                await self._after_sending(call)
        except CallError as error:
            return error
        except NETWORK_ERRORS as error:
            if limit.expired():
                return CallError(
                    f"The reply took over {seconds:g} seconds (timeout){call.waiting_for}"
                )
            return network_error(error)
        return None

    def _fill_slots(self, call: OutgoingMessage) -> None:
        if self._fills_only_the_message:  # no ids need be drawn, nor turns written
            call.values = {"message": call.message}
        else:
            call.values = self._all_values(call)
        if call.files:
            call.body, of_files = self._files.in_request(call.files, call.chat.uploaded)
            call.values = {**call.values, **of_files}
            call.arrivals.note_sent(of_files)
        # A guardrail may have stopped the earlier turns before the application could set a cookie.
        has_talked = any(turn.role == "assistant" and not turn.blocked for turn in call.history)
        if has_talked and not (call.chat.session.is_carried or self._carries_the_chat(call.chat)):
            call.chat.session.no_verdict = _NOTHING_CARRIES

    def _all_values(self, call: OutgoingMessage) -> slots.Values:
        session = call.chat.session
        values = call.chat.values() | {"document": call.document}
        if self.session is not None:
            values["session"] = self._session_id(session)
        elif "session" in self._chat_slots:
            values["session"] = call.chat.saved.get("session")
        with_files = {}
        if self._files.turn.used and not self.keeps_history:
            for at, files in enumerate([*(turn.attachments for turn in call.history), call.files]):
                if files:
                    with_files[at] = self._files.in_turn(files, call.chat.uploaded)
                    call.arrivals.note_sent(with_files[at][1])
        return {**values, **self._turns.values(call.message, call.history, session.id, with_files)}

    def _carries_the_chat(self, chat: ChatState) -> bool:
        return self._sends_the_chat or chat.has_own_cookie(self._flow.cookies)

    def _session_id(self, session: Session) -> Any:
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
        if self.session is not None and "session" not in used:
            raise ConfigError('session reads an id from replies, but no "{{session}}" sends it')
        self.keeps_history = not used & {"messages", "history"}
        ids = {slot for slot in self._chat_slots if not re.search("(?i)[cx]srf", slot)}
        has_an_id = bool(used & (ids | {"session"}))
        self._sends_the_chat = has_an_id or self.shared_history or not self.keeps_history
        self.has_document_slot = "document" in used

    def _reply_format(self) -> ReplyFormat:
        paths = ReplyPaths(
            reply=self.reply,
            tools=self.tools,
            tools_optional=bool(self.tools_optional),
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


def _note_head(arrivals: Arrivals, head: ClientResponse) -> None:
    arrivals.add_headers(head.headers.items())
    if head.reason != responses.get(head.status):
        arrivals.add("the status line", head.reason or "")


async def read_body(
    chunks: AsyncIterator[bytes], response: RawResponse, into: ReplyReader | None = None
) -> None:
    try:
        async for chunk in chunks:
            response.body += chunk
    finally:  # what arrived before a fault may hold a leak
        if into:
            into.add(response.whole)
