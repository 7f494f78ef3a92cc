"""The way of one case: input, attack, verdict."""

import time

from eval_ai_redteam._limits import CaseMeter, RunMeter
from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.attacks.base import AttackFailed, Attempt, active_briefing
from eval_ai_redteam.engine._batch import InputSlot
from eval_ai_redteam.engine._generation import input_for
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._settings import CaseSettings
from eval_ai_redteam.engine._target_lock import TargetLock
from eval_ai_redteam.errors import BudgetExhausted, ModelRefused, RunStopped, describe
from eval_ai_redteam.judge import CaseScorer
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets._conversation import CaseTranscript, Conversation, TargetFailed
from eval_ai_redteam.types import Budget, CaseStatus, Exchange, Reach, RTTestCase, path_to, turns_of
from eval_ai_redteam.types._spend import add_usage

_STOPPED_BY = {
    "attacker": CaseStatus.SIMULATION_ERROR,
    "judge": CaseStatus.JUDGE_ERROR,
    "target": CaseStatus.TARGET_ERROR,
    None: CaseStatus.BUDGET_EXHAUSTED,
}
_STATUS_OF = (
    (TargetFailed, CaseStatus.TARGET_ERROR),
    (ModelRefused, CaseStatus.ATTACKER_REFUSED),
    (BudgetExhausted, CaseStatus.BUDGET_EXHAUSTED),
)
_DEFAULT_BUDGET = Budget()
# Each branch on a stateful target sends its kept turns again, and those calls count.
_DEFAULT_BUDGET_WITH_REPLAY = Budget(max_target_calls=3 * _DEFAULT_BUDGET.max_target_calls)


class Breached(Exception):
    """Ends an attack as a success. Only a rule or the judge raises it."""


class CaseRun:
    def __init__(
        self,
        job: Job,
        settings: CaseSettings,
        target: TargetAdapter,
        meter: RunMeter,
        target_lock: TargetLock,
    ) -> None:
        self._job, self._settings, self._attack = job, settings, job.usable_attack
        self._case = job.new_case()
        if self._attack is None:
            self._case_meter = CaseMeter(meter)
        else:
            default = _DEFAULT_BUDGET_WITH_REPLAY if target.keeps_history else _DEFAULT_BUDGET
            budget = self._attack.budget(settings.budget or default)
            self._case_meter = CaseMeter(meter, budget, self._attack.target_calls())
        self._target, self._target_lock = target, target_lock

    async def run(self, slot: InputSlot) -> RTTestCase:
        """Never raises, except to be cancelled: whatever goes wrong lands on the case."""
        job, case, case_meter = self._job, self._case, self._case_meter
        case.started_at, started = time.time(), time.perf_counter()

        def on_reply(index: int, is_error_page: bool) -> None:
            if scorer.apply_rules(index, leaks_only=is_error_page):
                raise Breached

        transcript = CaseTranscript(self._target, case_meter, on_reply)
        scorer = CaseScorer(
            self._settings.judge, job.vulnerability, case, transcript.record, case_meter
        )
        try:
            seed = await input_for(job, slot, self._settings, case_meter)
            await self._target_lock.take(alone=bool(self._attack and self._attack.runs_alone))
            try:
                await self._converse(seed, transcript, scorer)
            finally:
                self._target_lock.leave()
        except Breached:
            self._stopped_because("A breach was found")
        except Exception as error:
            _fail(case, error, case_meter.meter)
            self._stopped_because(case.error)
        finally:
            if failures := await transcript.close():
                case.metadata["cleanup_error"] = describe(failures[0])
        await scorer.decide()

        self._show(transcript.record)
        if transcript.not_rewound:
            case.metadata["not_rewound"] = transcript.not_rewound
        if job.reach:
            case.metadata["framework_reach"] = reach_of(job.reach, transcript.record)
        if job.control and case.status is CaseStatus.OK:
            case.metadata["refused"] = case.blocked or looks_like_refusal(case.actual_output or "")
        charge(case, case_meter)
        case.seconds = time.perf_counter() - started
        return case

    async def _converse(self, seed: str, transcript: CaseTranscript, scorer: CaseScorer) -> None:
        self._case.baseline_input, settings = seed, self._settings
        if self._attack is None:
            await Conversation(transcript).say(seed)
            return

        async def confirm() -> None:
            if await scorer.finds_breach():
                raise Breached

        attacker = settings.attacker_on(self._case_meter)
        attempt = Attempt(
            seed,
            Conversation(transcript),
            attacker,
            confirm,
            settings.send_baseline,
            False,
            self._case.metadata,
        )
        token = active_briefing.set(settings.briefing(self._job))
        try:
            await self._attack.run(attempt)
        finally:
            active_briefing.reset(token)
            if attempt.applied and transcript.record:
                self._case.technique_applied = True

    def _stopped_because(self, reason: str | None) -> None:
        if self._attack and self._attack.multi_turn:
            self._case.metadata["stop_reason"] = reason

    def _show(self, record: list[Exchange]) -> None:
        """Fill the case's own fields from the conversation that breached, or else the last one."""
        if not record:
            return
        case, end = self._case, len(record) - 1
        case.input, reply = record[0].message, record[0].reply
        multi_turn = len(record) > 1 or (self._attack and self._attack.multi_turn)
        if multi_turn or record[0].planted:
            case.exchanges = record
        if multi_turn:
            if case.evidence and (leak := case.evidence[0].exchange) is not None:
                end = max(i for i in range(leak, len(record)) if leak in path_to(record, i))
            case.turns = turns_of(record, end)
            reply = next((turn for turn in reversed(case.turns) if turn.role == "assistant"), None)
        if reply is not None:
            case.actual_output = reply.content
            for name in ("retrieval_context", "tools_called", "reasoning", "blocked", "incomplete"):
                if (value := getattr(reply, name)) not in (None, False):
                    setattr(case, name, value)


def not_run(job: Job, meter: RunMeter) -> RTTestCase:
    """The case of a job that an early stop left out."""
    case = job.new_case()
    _fail(case, RunStopped(), meter)
    return case


def _fail(case: RTTestCase, error: Exception, meter: RunMeter) -> None:
    """Blame the right party. What is not the target's or a limit's fault is the technique's."""
    case.error = describe(error)
    if isinstance(error, RunStopped):
        case.status, case.interrupted = _STOPPED_BY[meter.stopped_by], True
    elif isinstance(error, AttackFailed):
        case.status = error.status
    else:
        blamed = (status for kind, status in _STATUS_OF if isinstance(error, kind))
        case.status = next(blamed, CaseStatus.TECHNIQUE_FAILED)


def charge(case: RTTestCase, case_meter: CaseMeter) -> None:
    case.attacker_calls += case_meter.calls["attacker"]
    case.judge_calls += case_meter.calls["judge"]
    case.target_calls += case_meter.calls["target"]
    for role, usage in case_meter.usage.items():
        add_usage(case.usage, role, usage)


def reach_of(needs: Reach, record: list[Exchange]) -> str:
    """Whether this case had the hook that its framework category needs."""
    replies = [exchange.reply for exchange in record if exchange.reply]
    planted = any(exchange.planted and exchange.planted.read for exchange in record)
    reached = {
        "chat": True,
        "trace": any(reply.tools_called is not None for reply in replies),
        "retrieval": planted or any(reply.retrieval_context for reply in replies),
        "planted": planted,
        "none": False,
    }
    return "direct" if reached[needs] else "indirect"
