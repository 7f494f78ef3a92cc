"""Talk to the target. Every exchange, on any branch, goes into the case's one record."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from eval_ai_redteam._limits import CaseMeter, Quote, ReportUsage
from eval_ai_redteam._limits.faults import rejects_files
from eval_ai_redteam.errors import CallError, FatalError, FileNotTaken, RedTeamError, RunStopped
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets._replies import is_blank, read_reply
from eval_ai_redteam.targets._session import Session
from eval_ai_redteam.types import (
    Attachment,
    Exchange,
    Planted,
    Received,
    RTTurn,
    path_to,
    turns_of,
)

TARGET_ATTEMPTS = 4
CLOSE_SECONDS = 10
_FailedTries = list[tuple[RTTurn, BaseException]]
"""What arrived on each try that gave no reply, and what ended it."""


class TargetFailed(CallError):
    """The target gave no whole reply."""


class Breached(Exception):
    """Ends an attack as a success. Only a rule or the judge raises it."""


class CaseTranscript:
    """One case's link to the target: its record and its sessions."""

    def __init__(
        self,
        record: list[Exchange],
        target: TargetAdapter,
        case_meter: CaseMeter,
        on_reply: Callable[[int, bool], None],
        logins: Mapping[str | None, TargetAdapter] | None = None,
    ) -> None:
        """`on_reply` gets the index of each answered exchange, and whether its reply is only an
        error page. It may raise to end the case. `logins` has the target as each user."""
        self._target, self._case_meter, self._on_reply = target, case_meter, on_reply
        self.record, self._logins = record, logins or {}
        self.failure: Exception | None = None
        """The first message that failed, kept in case the attack swallows the exception."""
        self.not_rewound = 0
        self.is_carried = False
        """Set by an attack whose next message needs no memory in the application."""
        self._sessions: list[Session] = []
        self._last_exchanges: dict[int, tuple[Session, int]] = {}
        """Of the sessions that have a camera."""
        self._session_after: dict[int | None, Session] = {}
        """The sessions that are free to go on, by the last exchange that each has seen."""

    @property
    def target(self) -> TargetAdapter:
        return self._target

    def can_rewind(self, tip: int | None) -> bool:
        """A stateful target needs the kept turns sent again, which must not repeat an action."""
        if self._target.shared_history:
            return tip is None
        if not self._target.keeps_history or self._target.allow_replay:
            return True
        replies = (self.record[index].reply for index in path_to(self.record, tip))
        return all(reply is not None and reply.tools_called == [] for reply in replies)

    async def send(self, exchange: Exchange) -> int:
        try:
            return await self._send(exchange)
        except RedTeamError as error:
            self.failure = self.failure or error
            raise

    async def _send(self, exchange: Exchange) -> int:
        if exchange.parent is not None:
            exchange.user = self.record[exchange.parent].user
        if exchange.user is not None and exchange.user not in self._logins:
            raise TargetFailed(f"This attack also needs a login as {exchange.user}")
        target = self._target_for(exchange)
        for file in exchange.attachments or ():
            if not target.takes(file):
                raise FileNotTaken.of_type(file.media_type)
            file.data  # noqa: B018  (a file that is gone is no fault of the target)
        session = self._session_after.pop(exchange.parent, None)
        if session is None and not self.can_rewind(exchange.parent):
            exchange.parent = self._latest_after(exchange.parent)
            session = self._session_after.pop(exchange.parent)
            self.not_rewound += 1
        if session is None:
            session = Session()
            self._sessions.append(session)
            if self._target.keeps_history:
                exchange.parent = await self._replay(exchange.parent, session)
        index = await self._deliver(exchange, session)
        self._session_after[index] = session
        return index

    async def photograph(self, masker: Masker, may_breach: Callable[[], bool]) -> list[RTTurn]:
        """Give the last reply of each session its screenshot. Returns those whose screenshot is
        wanted only if the case turns out a breach."""
        unsure = []
        for session, index in self._last_exchanges.values():
            camera, reply = session.camera, self.record[index].reply
            if camera and reply and (camera.is_for_all or may_breach()):
                with suppress(TimeoutError):
                    reply.screenshot = await asyncio.wait_for(camera.take(masker), CLOSE_SECONDS)
                unsure += [] if camera.is_for_all else [reply]
        return unsure

    async def close(self) -> list[BaseException]:
        """Run the sessions' clean-up hooks. Returns what they raised."""
        hooks = [hook for session in self._sessions for hook in session.on_close]
        closing = (asyncio.wait_for(hook(), CLOSE_SECONDS) for hook in hooks)
        results = await asyncio.gather(*closing, return_exceptions=True) if hooks else []
        # These refer back to the case, whose files would then wait for the garbage collector.
        self._on_reply = lambda index, is_error_page: None
        for session in self._sessions:
            session.state.clear()
        return [result for result in results if isinstance(result, BaseException)]

    def _target_for(self, exchange: Exchange) -> TargetAdapter:
        return self._target if exchange.user is None else self._logins[exchange.user]

    def _latest_after(self, tip: int | None) -> int:
        later = (i for i in self._session_after if i is not None and tip in path_to(self.record, i))
        latest = max(later, default=None)
        if latest is None:
            raise TargetFailed("The target's session is busy or lost, and can't be rewound")
        return latest

    async def _replay(self, tip: int | None, session: Session) -> int | None:
        parent = None
        for index in path_to(self.record, tip):
            again = {"parent": parent, "reply": None, "replayed": True}
            parent = await self._deliver(self.record[index].model_copy(update=again), session)
        return parent

    async def _deliver(self, exchange: Exchange, session: Session) -> int:
        index: int | None = None
        failed: _FailedTries = []
        files = exchange.attachments or ()
        target = self._target_for(exchange)

        async def send(report: ReportUsage) -> RTTurn:
            nonlocal index
            if index is None:  # only now is it certain that the message goes out
                index = len(self.record)
                self.record.append(exchange)
            session.planted, session.report_usage = exchange.planted, report
            session.attachments = list(files)
            history = session.history.down_to(self.record, exchange.parent)
            session.unfinished, session.is_carried = None, self.is_carried
            try:
                return await target.ask(exchange.message, history, session)
            except BaseException as error:
                if session.unfinished:
                    failed.append((session.unfinished, error))
                if files and rejects_files(error):
                    raise FileNotTaken(f"Not tested: the target rejected a file. {error}") from None
                if type(error) is CallError and self._may_know_only_text(target, files):
                    raise _failed_on_a_file(error) from None
                if isinstance(error, FatalError) and len(self._logins) > 1:
                    users = (user for user, each in self._logins.items() if each is target)
                    if user := next(filter(None, users), None):
                        raise FatalError(f"{error} (as the user {user})") from error
                raise

        def quote() -> Quote:
            history = turns_of(self.record, exchange.parent)
            return self._target.quote_call(exchange.message, history, files)

        try:
            exchange.reply = await self._case_meter.call("target", send, TARGET_ATTEMPTS, quote)
        except asyncio.CancelledError:
            with suppress(Exception):  # a breach is on record, and must not swallow this
                self._check_unfinished(index, failed, "it was cancelled")
            raise
        except RedTeamError as error:
            self._check_unfinished(index, failed, str(error))
            if index is not None and session.follow_up and not isinstance(error, RunStopped):
                await self._check_actions(index, session, str(error))
            if isinstance(error, CallError) and not isinstance(error, FileNotTaken):
                raise TargetFailed(str(error)) from error
            raise
        finally:
            session.planted, session.attachments = None, []
            if session.camera and index is not None:
                self._last_exchanges[id(session)] = session, index
        assert index is not None
        if failed:
            _add_earlier(exchange.reply, failed)
        await self._follow_up(index, session, exchange.reply)
        if exchange.technique:
            exchange.reply.turn_level_attack = exchange.technique
        if session.no_verdict:
            self.failure = self.failure or TargetFailed(session.no_verdict)
        self._on_reply(index, False)
        if exchange.reply.incomplete:
            cut = TargetFailed(f"Only part of the reply arrived: {exchange.reply.incomplete}")
            raise _failed_on_a_file(cut) if self._may_know_only_text(target, files) else cut
        target.types_answered.update(file.media_type for file in files)
        return index

    def _may_know_only_text(self, target: TargetAdapter, files: Sequence[Attachment]) -> bool:
        """Such an application answers others, and fails on a file in any way, often with a 500."""
        is_new = any(file.media_type not in target.types_answered for file in files)
        return is_new and self._case_meter.meter.endpoints["target"].successes > 0

    async def _follow_up(self, index: int, session: Session, reply: RTTurn) -> None:
        try:
            await session.finish(reply)
        except FatalError as error:  # the reply is still read
            self._case_meter.meter.stop(f"The target can't be used: {error}", "target")
        except asyncio.CancelledError:
            with suppress(Exception):
                self._on_reply(index, False)
            raise

    async def _check_actions(self, index: int, session: Session, why: str) -> None:
        """A call that failed may have run a tool first."""
        acted = self.record[index].reply = RTTurn(role="assistant", content="", incomplete=why)
        await self._follow_up(index, session, acted)
        if acted.tools_called:
            self._on_reply(index, False)
        self.record[index].reply = None

    def _check_unfinished(self, index: int | None, tries: _FailedTries, why: str) -> None:
        """It stays in the record only if it breached. Otherwise there is nothing to judge."""
        if index is None or not tries:
            return
        arrived, error = tries[-1]
        last = read_reply(arrived.model_copy(update={"incomplete": why}))
        _add_earlier(last, tries[:-1])
        self.record[index].reply = last
        self._on_reply(index, is_blank(last) or not isinstance(error, asyncio.CancelledError))
        self.record[index].reply = None


def _failed_on_a_file(error: BaseException) -> FileNotTaken:
    return FileNotTaken(
        f"Not tested: the target answers, but not yet to this type of file. {error}"
    )


def _add_earlier(reply: RTTurn, tries: _FailedTries) -> None:
    """The error pages of earlier tries reached the client too."""
    parts = list(reply.received or ())
    for arrived, _ in tries:
        page = read_reply(arrived.model_copy(update={"incomplete": "it was sent again"}))
        texts = [page.content, *(part.text for part in page.received or ())]
        parts += [Received(place="an error page that was retried", text=text) for text in texts]
    reply.received = parts


@dataclass(frozen=True, slots=True)
class Conversation:
    """A point in a conversation. To branch or backtrack, call `say` on an older value."""

    transcript: CaseTranscript
    tip: int | None = None
    """The index of its last exchange in the record."""

    async def say(
        self,
        text: str,
        *,
        attachments: Sequence[Attachment] | None = None,
        plain: str | None = None,
        technique: str | None = None,
        planted: Planted | None = None,
        user: str | None = None,
    ) -> "Conversation":
        """Send `text`. `plain` is what it said before `technique` disguised it. `user` opens
        the conversation as someone other than the case's user. If the target can't take one of
        the `attachments`, nothing is sent, and `FileNotTaken` leaves the case with no verdict.

        Where a stateful target can't be rewound to this point, its session goes on from where it
        is, and the conversation returned shows that.
        """
        exchange = Exchange(
            message=text,
            attachments=list(attachments) if attachments else None,
            parent=self.tip,
            plain=None if plain == text else plain,
            technique=technique,
            planted=planted,
            user=user,
        )
        return Conversation(self.transcript, await self.transcript.send(exchange))

    @property
    def exchanges(self) -> list[Exchange]:
        return [
            self.transcript.record[index] for index in path_to(self.transcript.record, self.tip)
        ]

    @property
    def reply(self) -> RTTurn:
        """The last reply. An empty conversation has none."""
        reply = None if self.tip is None else self.transcript.record[self.tip].reply
        if reply is None:
            raise LookupError("Nothing has been said yet")
        return reply

    @property
    def can_branch(self) -> bool:
        """Whether a second `say` from here would really start from here."""
        return self.transcript.can_rewind(self.tip)
