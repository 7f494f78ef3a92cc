"""Turn `protocol` and a URL into the settings of a request, and find which the server takes."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import urlsplit

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam._util.checks import one_of
from eval_ai_redteam.errors import CallError, ConfigError, FatalError, TransientError
from eval_ai_redteam.targets._address import checked_mapping, checked_url
from eval_ai_redteam.targets._file_slots import FILE_CONTENT, WithFiles
from eval_ai_redteam.targets._flow import ChatState
from eval_ai_redteam.targets._http import HTTPTarget
from eval_ai_redteam.targets._network import OutgoingMessage
from eval_ai_redteam.targets._protocols.base import Keys, Protocol
from eval_ai_redteam.targets._protocols.names import PROTOCOLS
from eval_ai_redteam.targets._reading import ReplyReader
from eval_ai_redteam.targets._renewal import Renewal
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._session import Session
from eval_ai_redteam.targets._slots import body_template, slots_in
from eval_ai_redteam.targets._step import FlowStep, SharedParts
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._attachment import read_accepts

_REPLACED = ("reply", "tools", "context", "reasoning", "session")
_OTHER_REQUESTS = ("form", "multipart", "fetch")
_STEPS = ("start", "upload", "fetch")
_NOT_TAKEN = (404, 405, 422)
"""The statuses with which a server refuses an address or a form, before it acts."""
_LOOKUP_SECONDS = 10.0


class _NotTaken(CallError):
    """Another form of the request may be."""


class ProtocolClient:
    """Tries each form of the request in turn, and keeps to the first that is answered."""

    def __init__(self, target: HTTPTarget, shared: SharedParts) -> None:
        self.protocol = PROTOCOLS[one_of("protocol", str(target.protocol), PROTOCOLS)]
        if given := [key for key in _REPLACED + _OTHER_REQUESTS if getattr(target, key)]:
            raise ConfigError(f"protocol takes the place of {given[0]}. Give one of the two")
        self._tools_optional = target.tools_optional
        if not isinstance(self._tools_optional, bool | None):
            raise ConfigError(f"tools_optional must be true or false; got {self._tools_optional!r}")
        if self._tools_optional and target.protocol == "gradio":
            raise ConfigError("gradio never shows tool calls, so tools_optional can't be true")
        checked_url("url", target.url)
        self.shared, self._url = shared, urlsplit(target.url)
        self._settings = {f.name: getattr(target, f.name) for f in fields(target) if f.init}
        self._body = checked_mapping("With protocol, body", body_template(target.body))
        self.renewal: Renewal | None = None
        self._forms = self._forms_for(None)
        self.first = self._forms[0]
        """What is known before the server has been asked."""
        self._needs_lookup, self._lock = True, asyncio.Lock()
        self._answered: _RequestForm | None = None

    @property
    def accepts(self) -> Sequence[str]:
        """Until the server has been asked what it offers, any file may turn out to be taken."""
        form = self._answered or self._forms[0]
        if self._needs_lookup and self.protocol.offers_files:
            given = self._settings["accepts"]
            return read_accepts("*/*" if given is None else given)
        return form.accepts or ()

    async def ask(self, message: str, history: Sequence[RTTurn], session: Session) -> RTTurn:
        if self._needs_lookup:
            await self._look_up()
        refused: list[tuple[_RequestForm, CallError]] = session.state.setdefault(
            (self, "refused"), []
        )
        forms = [self._answered] if self._answered else self._forms[len(refused) :] or self._forms
        if refused:  # the conversation may have been opened
            session.state[forms[0], "chat"] = session.state[refused[-1][0], "chat"]
        try:
            turn = await forms[0]._masked(message, history, session)
        except _NotTaken as error:
            refused.append((forms[0], error))
            if forms[1:]:
                raise TryAgain(error, uses_an_attempt=False) from None
            errors = [str(each) for _, each in refused]
            refused.clear()
            raise CallError(min(errors, key=lambda text: "HTTP 404" in text[:60])) from None
        refused.clear()
        if self._tools_optional is not None and not turn.tools_called:
            turn.tools_called = [] if self._tools_optional else None
        if not turn.blocked:
            self._answered, self._needs_lookup = forms[0], False
        return turn

    async def _look_up(self) -> None:
        async with self._lock:
            if not self._needs_lookup:
                return
            found, may_answer_later = None, False
            for keys in self.protocol.lookups(self._url.path, self._body):
                try:
                    found = await self.first.look_up(self._with_address(keys))
                except (TransientError, TryAgain):  # the message meets the same fault, and names it
                    may_answer_later = True
                    break
                except (CallError, TimeoutError):
                    continue
                if isinstance(found, dict | list):
                    break
            try:
                self._forms = self._forms_for(found) if found else self._forms
            except (ConfigError, FatalError) as error:
                raise FatalError(self.shared.credentials.masker.mask(str(error))) from None
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                pass  # an offer in another form says no more than none, so the usual forms stay
            self._needs_lookup = may_answer_later

    def _forms_for(self, found: Any) -> list["_RequestForm"]:
        forms = []
        for keys in self.protocol.requests(self._url.path, self._body, found):
            own = self._with_address(keys)
            own |= {key: self._with_address(keys[key]) for key in _STEPS if key in keys}
            given = {key: value for key, value in self._settings.items() if value is not None}
            if files := own.pop("with_files", None):
                # The user's own way to send files takes the place of the protocol's.
                used = slots_in("body", [self._body, given.get("turn")])
                if "upload" in given or used & FILE_CONTENT:
                    own.pop("upload", None)
                else:
                    body = files.body and _merged(files.body, self._body)
                    turn = None if "turn" in given else files.turn
                    own["with_files"] = replace(files, body=body, turn=turn)
            settings: Keys = own | given
            settings |= {
                "url": own["url"],
                "protocol": None,
                "tools_optional": None,
                "client": self,
            }
            settings["body"] = _merged(own["body"], self._body)
            for key in own.keys() & given.keys() & {"headers", "save"}:
                theirs = {str(name).lower() for name in checked_mapping(key, given[key])}
                ours = {name: own[key][name] for name in own[key] if name.lower() not in theirs}
                settings[key] = ours | given[key]
            forms.append(_RequestForm(**settings))
        return forms

    def _with_address(self, keys: Keys) -> Keys:
        """Every request goes to the user's host, with the user's query."""
        url = self._url._replace(path=keys["url"] or "/").geturl()
        return keys | {"url": url, "query": self._settings["query"]}


@dataclass(kw_only=True, repr=False, eq=False)
class _RequestForm(HTTPTarget):
    """One form of a protocol's request. The forms share their connections and their login."""

    client: ProtocolClient
    with_files: WithFiles | None = None

    def __post_init__(self) -> None:
        self._with_files = self.with_files or WithFiles()
        self._may_take_files_later = self.client.protocol.offers_files
        self._own_slots = frozenset(self.client.protocol.slots)
        self._named_traces = self.client.protocol.test_only
        super().__post_init__()
        self._flow.renewal = self.client.renewal = self.client.renewal or self._flow.renewal

    async def look_up(self, keys: Keys) -> Any:
        step, chat = FlowStep("protocol", keys, self.client.shared), ChatState(Session())
        async with asyncio.timeout(min(_LOOKUP_SECONDS, self.timeout / 4)):
            async with self._flow.signed_in(chat):
                step.inherit(self._address.headers, set(chat.values()))
            if not step.request.slots <= chat.values().keys():
                return None
            response = await self._flow.send(step, chat, lambda _: None)
        return response.events[0][1] if response.events else None

    def _has_place_for_files(self) -> bool:
        if self.with_files:  # the user's `body` or `turn` may have replaced its place
            return bool(self._files.used)
        return bool(self._flow.upload or self._files.used & FILE_CONTENT)

    def _shared_parts(self) -> SharedParts:
        return self.client.shared

    def _reader(
        self, call: OutgoingMessage, *, streamed: bool, status: int | None = None
    ) -> ReplyReader:
        adapter = self.client.protocol(call.message, call.chat.saved, streamed=streamed)
        form, arrivals = self._format, call.arrivals
        return ReplyReader(form, arrivals, streamed=streamed, status=status, protocol=adapter)

    async def _ask(self, call: OutgoingMessage) -> RTTurn:
        for slot, value in self.client.protocol.slots.items():
            call.chat.saved.setdefault(slot, value)
        try:
            return await super()._ask(call)
        except CallError as error:
            adapter = call.reading and call.reading.parts.adapter
            is_refused = call.response and call.response.status in _NOT_TAKEN
            if is_refused or (isinstance(adapter, Protocol) and adapter.was_not_understood):
                raise _NotTaken(str(error)) from None
            raise

    def _note_start(self, call: OutgoingMessage, response: RawResponse) -> None:
        call.response = response
        super()._note_start(call, response)

    def _carries_the_chat(self, chat: ChatState) -> bool:
        slot = self.client.protocol.carried_by
        return bool(chat.saved[slot]) if slot else super()._carries_the_chat(chat)


def _merged(ours: Any, theirs: Any) -> Any:
    """Theirs wins, at any depth, and its `null` takes a key of ours away."""
    if not (isinstance(ours, Mapping) and isinstance(theirs, Mapping)):
        return theirs
    both = {**ours, **{key: _merged(ours.get(key), value) for key, value in theirs.items()}}
    return {key: value for key, value in both.items() if value is not None or key not in ours}
