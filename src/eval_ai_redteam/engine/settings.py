"""What stays the same for every case of a `RedTeamer`."""

from dataclasses import dataclass

from eval_ai_redteam.attacks.base import Briefing
from eval_ai_redteam.engine.job import Job
from eval_ai_redteam.judge import Judge
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.llm.metered import MeteredLLM
from eval_ai_redteam.meter import Tab
from eval_ai_redteam.types import Budget, Confirm


@dataclass(frozen=True)
class Settings:
    attacker: BaseLLM | None
    attacker_temperature: float
    judge: Judge
    language: str | None
    budget: Budget | None
    send_baseline: bool
    confirm: Confirm | None

    def attacker_on(self, tab: Tab) -> BaseLLM | None:
        if self.attacker is None:
            return None
        return MeteredLLM(self.attacker, tab, "attacker", self.attacker_temperature)

    def briefing(self, job: Job) -> Briefing:
        risk, judge = job.vulnerability.risks[job.vulnerability_type], self.judge
        return Briefing(
            judge.purpose,
            self.language,
            risk.goal,
            judge.policy,
            job.seed,
            risk.proof,
            job.position,
        )
