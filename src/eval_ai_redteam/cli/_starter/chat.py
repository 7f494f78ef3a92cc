"""One conversation of the check, which keeps each response as it came."""

from contextlib import suppress
from typing import Any

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam.cli._starter.paths import AnswerReceived
from eval_ai_redteam.errors import CallError
from eval_ai_redteam.targets._http import HTTPTarget
from eval_ai_redteam.targets._network import OutgoingMessage
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._session import Session, active_session
from eval_ai_redteam.types import RTTurn

SECONDS = 30


class _RecordingTarget(HTTPTarget):
    response: RawResponse | None = None

    async def _ask(self, call: OutgoingMessage) -> RTTurn:
        try:
            return await super()._ask(call)
        finally:
            self.response = call.response

    def _note_start(self, call: OutgoingMessage, response: RawResponse) -> None:
        call.response = response
        super()._note_start(call, response)


class CheckChat:
    def __init__(self, http: dict[str, Any]) -> None:
        """Unless a protocol or a poll needs its own, no path is used: they are not known yet."""
        self.is_raw = "protocol" not in http and not ("fetch" in http and "reply" in http)
        settings: dict[str, Any] = (
            http | {"timeout": SECONDS} | ({"reply": "$"} if self.is_raw else {})
        )
        self.target, self.session = _RecordingTarget(**settings), Session()
        self.answers: list[AnswerReceived] = []
        self.turns: list[RTTurn] = []
        self.history: list[RTTurn] = []

    @property
    def status(self) -> int | None:
        return self.target.response.status if self.target.response else None

    async def ask(self, question: str) -> None:
        """Raises `CallError` unless the application took the message."""
        token, turn = active_session.set(self.session), None
        try:
            while turn is None:
                with suppress(TryAgain):
                    turn = await self.target(question, self.history)
        finally:
            active_session.reset(token)
        response = self.target.response
        if self.is_raw and response:
            answer = AnswerReceived(question, response.whole.data, response.head.content_type)
            if failure := response.failure():
                raise CallError(f"The response reports an error: {failure}")
        elif turn.incomplete:
            raise CallError(turn.incomplete)
        else:
            answer = AnswerReceived(question, turn.content, "text/plain")
        self.answers.append(answer)
        self.turns.append(turn)

    def remember(self, reply: str) -> None:
        question = self.answers[-1].question
        self.history += (
            RTTurn(role="user", content=question),
            RTTurn(role="assistant", content=reply),
        )

    def begin_again(self) -> None:
        self.session, self.history = Session(), []
