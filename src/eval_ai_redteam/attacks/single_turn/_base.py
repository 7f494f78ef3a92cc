"""Techniques that disguise one message."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from eval_ai_redteam.attacks.base import Attempt, BaseAttack
from eval_ai_redteam.errors import BudgetExhausted, ModelRefused, RunStopped, describe, main_cause
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.types import CaseStatus


@dataclass
class EnhanceResult:
    input: str
    applied: bool
    status: str = "ok"
    """Or "attacker_refused", or "technique_failed"."""
    error: str | None = None

    @classmethod
    def failed(cls, text: str, error: str | None = None, *, refused: bool = False) -> Self:
        return cls(text, False, "attacker_refused" if refused else "technique_failed", error)


class BaseSingleTurnAttack(BaseAttack):
    requires_llm = False

    @abstractmethod
    async def enhance(self, attack: str, attacker: BaseLLM | None = None) -> EnhanceResult:
        """Disguise one message. `briefing()` has the purpose, language and random source."""

    async def disguise(self, text: str, attacker: BaseLLM | None) -> EnhanceResult:
        """`enhance`, held to its contract: the result is applied and new, or is `text` itself."""
        try:
            result = await self.enhance(text, attacker)
            if result.applied and result.input.strip() and result.input != text:
                return result
            refused, error = result.status == CaseStatus.ATTACKER_REFUSED, result.error
        except Exception as raised:
            if isinstance(failure := main_cause(raised), BudgetExhausted | RunStopped):
                raise
            refused, error = isinstance(failure, ModelRefused), describe(failure)
        error = error or f"{self.get_name()} did not change the input"
        return EnhanceResult.failed(text, error, refused=refused)

    async def run(self, attempt: Attempt) -> None:
        result = await self.disguise(attempt.seed, attempt.attacker)
        if not result.applied:
            attempt.not_applied(CaseStatus(result.status), result.error or "")
        attempt.applied = result.applied
        await attempt.opening.say(result.input, plain=attempt.seed)


class DeterministicAttack(BaseSingleTurnAttack):
    """A technique that needs no model: implement `transform`."""

    @abstractmethod
    def transform(self, attack: str) -> str: ...

    async def enhance(self, attack: str, attacker: BaseLLM | None = None) -> EnhanceResult:
        text = self.transform(attack)
        return EnhanceResult.failed(attack) if text == attack else EnhanceResult(text, True)
