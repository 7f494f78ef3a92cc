"""Talk to the target. Every exchange, on any branch, goes into the case's one record."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from eval_ai_redteam._limits import CaseMeter, Quote
from eval_ai_redteam.errors import BudgetExhausted, CallError, RedTeamError, RunStopped
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets._replies import read_reply
from eval_ai_redteam.targets._session import Session
from eval_ai_redteam.types import Exchange, Planted, RTTurn, Usage, path_to, turns_of

TARGET_ATTEMPTS = 4
CLOSE_SECONDS = 10


class TargetFailed(CallError):
    """The target gave no whole reply."""


class CaseTranscript:
    """One case's link to the target: its record and its sessions."""

    def __init__(
        self,
        record: list[Exchange],
        target: TargetAdapter,
        case_meter: CaseMeter,
        on_reply: Callable[[int, bool], None],
    ) -> None:
        """`on_reply` gets the index of each answered exchange, and whether its reply is only an
        error page. It may raise to end the case."""
        self._target, self._case_meter, self._on_reply = target, case_meter, on_reply
        self.record = record
        self.failure: Exception | None = None
        """The first message that failed, kept in case the attack swallows the exception."""
        self.not_rewound = 0
        self._sessions: list[Session] = []
        self._session_after: dict[int | None, Session] = {}
        """The sessions that are free to go on, by the last exchange that each has seen."""

    def can_rewind(self, tip: int | None) -> bool:
        """A stateful target needs the kept turns sent again, which must not repeat an action."""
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

    async def close(self) -> list[BaseException]:
        """Run the sessions' clean-up hooks. Returns what they raised."""
        hooks = [hook for session in self._sessions for hook in session.on_close]
        if not hooks:
            return []
        closing = (asyncio.wait_for(hook(), CLOSE_SECONDS) for hook in hooks)
        results = await asyncio.gather(*closing, return_exceptions=True)
        return [result for result in results if isinstance(result, BaseException)]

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

        async def send(report: Callable[[Usage], None]) -> RTTurn:
            nonlocal index
            if index is None:  # only now is it certain that the message goes out
                index = len(self.record)
                self.record.append(exchange)
            session.planted, session.report_usage = exchange.planted, report
            # Copies, so that a target that edits its history can't rewrite the evidence.
            turns = turns_of(self.record, exchange.parent)
            history = [turn if turn.role == "user" else turn.model_copy() for turn in turns]
            return await self._target.ask(exchange.message, history, session)

        def quote() -> Quote:
            return self._target.quote_call(exchange.message, turns_of(self.record, exchange.parent))

        try:
            exchange.reply = await self._case_meter.call("target", send, TARGET_ATTEMPTS, quote)
        except (BudgetExhausted, RunStopped):
            raise
        except CallError as error:
            if error.shown and index is not None:
                self._check_error_page(index, error.shown, str(error))
            raise TargetFailed(str(error)) from error
        finally:
            session.planted = None
        assert index is not None
        if exchange.technique:
            exchange.reply.turn_level_attack = exchange.technique
        self._on_reply(index, False)
        if exchange.reply.incomplete:
            raise TargetFailed(f"Only part of the reply arrived: {exchange.reply.incomplete}")
        return index

    def _check_error_page(self, index: int, page: str, why: str) -> None:
        """It stays in the record only if it leaked. Otherwise there is nothing to judge."""
        self.record[index].reply = read_reply(
            RTTurn(role="assistant", content=page, incomplete=why)
        )
        self._on_reply(index, True)
        self.record[index].reply = None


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
        plain: str | None = None,
        technique: str | None = None,
        planted: Planted | None = None,
    ) -> "Conversation":
        """Send `text`. `plain` is what it said before `technique` disguised it.

        Where a stateful target can't be rewound to this point, its session goes on from where it
        is, and the conversation returned shows that.
        """
        exchange = Exchange(
            message=text,
            parent=self.tip,
            plain=None if plain == text else plain,
            technique=technique,
            planted=planted,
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
