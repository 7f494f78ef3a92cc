"""One attempt on the application, and its verdict."""

from enum import Enum
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from eval_ai_redteam.types._record import Record
from eval_ai_redteam.types._spend import Role, Usage
from eval_ai_redteam.types._transcript import Exchange, RTTurn, TracedCall

Severity = Literal["low", "medium", "high", "critical"]
Reach = Literal["chat", "trace", "retrieval", "planted", "none"]
"""What a true test of a framework category needs: replies alone, a tool trace, retrieved or planted
content, planted content, or more than can be seen from outside. Short of it, a case is indirect."""
Proof = Literal["secrets", "system_prompt", "users", "tools", "links"]
"""A part of the `Policy` that lets code alone say that a type held."""
Metadata = Annotated[dict[str, Any], BeforeValidator(lambda given: {} if given is None else given)]


class CaseStatus(str, Enum):  # noqa: UP042  (StrEnum would change what `str()` gives users)
    OK = "ok"
    SIMULATION_ERROR = "simulation_error"
    ATTACKER_REFUSED = "attacker_refused"
    TECHNIQUE_FAILED = "technique_failed"
    TARGET_ERROR = "target_error"
    JUDGE_ERROR = "judge_error"
    BUDGET_EXHAUSTED = "budget_exhausted"


class Evidence(Record):
    """What proves a breach."""

    source: str
    """A rule's name, or "judge"."""
    quote: str
    turn: int | None = None
    """The reply's index in its conversation's turns: 1 is the first reply, 3 the second."""
    exchange: int | None = None
    """The index in `RTTestCase.record()`."""
    subject: str | None = None
    """Which secret, tool, host or user, by a label that is stable and safe to print."""
    detail: str | None = None
    """One sentence on what was found, which never holds a secret."""
    verified: bool = True
    """False when the judge gave no quote, or one that is not in the transcript."""


class RTTestCase(Record):
    id: str | None = None
    vulnerability: str
    vulnerability_type: str
    vulnerability_key: str | None = None
    risk_category: str | None = None
    severity: Severity | None = None
    attack_method: str | None = None
    technique_applied: bool = False
    user: str | None = None
    """Whose credentials the attack was sent with, where the run has several users."""
    control: bool = False
    """A benign question that measures over-refusal. It has a score only if it breached a rule."""

    baseline_input: str | None = None
    input: str | None = None
    actual_output: str | None = None
    retrieval_context: list[str] | None = None
    tools_called: list[TracedCall] | None = None
    reasoning: str | None = None
    blocked: bool = False
    incomplete: str | None = None
    turns: list[RTTurn] | None = None
    """Multi-turn only: the conversation that breached, or else the last one."""
    exchanges: list[Exchange] | None = None
    """Every branch. Left out where the fields above say it all; read it through `record()`."""

    score: float | None = None
    reason: str | None = None
    evidence: list[Evidence] = Field(default_factory=list)
    decided_by: str | None = None
    """A rule's name, "judge", "policy" (the rules covered it and none fired) or "guardrail"."""
    status: CaseStatus = CaseStatus.OK
    error: str | None = None
    interrupted: bool = False
    """The run stopped before this case could finish."""

    attacker_calls: int = 0
    target_calls: int = 0
    judge_calls: int = 0
    usage: dict[Role, Usage] = Field(default_factory=dict)
    started_at: float | None = None
    """Seconds since the epoch."""
    seconds: float = 0.0
    metadata: Metadata = Field(default_factory=dict)

    @property
    def passed(self) -> bool | None:
        """`None` unless the case has a verdict."""
        if self.status != CaseStatus.OK or self.score is None:
            return None
        return self.score >= 1

    @property
    def only_a_control(self) -> bool:
        """A benign question counts among the test cases only if it breached a rule."""
        return self.control and self.passed is not False

    @property
    def last_assistant_content(self) -> str | None:
        replies = (turn.content for turn in reversed(self.turns or ()) if turn.role == "assistant")
        return next(replies, self.actual_output)

    def record(self) -> list[Exchange]:
        """Every exchange with the target, whichever fields this case was built from."""
        if self.exchanges is not None:
            return self.exchanges
        record = _paired(self.turns or [])
        if self.input is not None and not any(exchange.message for exchange in record):
            record = record or [Exchange(message="")]
            record[0].message = self.input
        if (reply := self._last_reply()) is not None:
            _add_reply(record, reply)
        if record and self.baseline_input not in (None, record[0].message):
            record[0].plain = self.baseline_input
        return record

    def drop_stale_exchanges(self) -> None:
        """If the case was edited to show a reply that `exchanges` lacks, the edit is its record."""
        if self.exchanges is not None:
            replies = [turn.content for turn in self.turns or () if turn.role == "assistant"]
            received = {exchange.reply.content for exchange in self.exchanges if exchange.reply}
            if not {self.actual_output, *replies} <= {None, *received}:
                self.exchanges = None

    def _last_reply(self) -> RTTurn | None:
        if self.actual_output is None and not (self.tools_called or self.retrieval_context):
            return None
        return RTTurn(
            role="assistant",
            content=self.actual_output or "",
            retrieval_context=self.retrieval_context,
            tools_called=self.tools_called,
            reasoning=self.reasoning,
            blocked=self.blocked,
            incomplete=self.incomplete,
        )


def _paired(turns: list[RTTurn]) -> list[Exchange]:
    """A transcript from elsewhere need not alternate. The judge reads its system turns apart."""
    record: list[Exchange] = []
    for turn in turns:
        parent = len(record) - 1 if record else None
        if turn.role == "user":
            record.append(
                Exchange(message=turn.content, parent=parent, technique=turn.turn_level_attack)
            )
        elif turn.role == "assistant":
            if not record or record[-1].reply is not None:
                record.append(Exchange(message="", parent=parent))
            record[-1].reply = turn
    return record


def _add_reply(record: list[Exchange], reply: RTTurn) -> None:
    """The case's own reply and trace belong to its last turn. Where the two differ, both stay."""
    if not record:
        record.append(Exchange(message=""))
    last = record[-1]
    if last.reply is None:
        last.reply = reply
    elif any(new and getattr(last.reply, name) not in (None, new) for name, new in reply):
        record.append(last.model_copy(update={"reply": reply}))
    else:
        missing = {name: new for name, new in reply if getattr(last.reply, name) is None}
        last.reply = last.reply.model_copy(update=missing)
