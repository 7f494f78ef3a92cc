"""What the multi-turn attacks share: the seed goes first, and later messages may be disguised."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from eval_ai_redteam._util import checks
from eval_ai_redteam.attacks.base import Attempt, BaseAttack, briefing
from eval_ai_redteam.attacks.single_turn._base import BaseSingleTurnAttack
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets._conversation import Conversation
from eval_ai_redteam.types import CaseStatus

MOST_TURNS = 1_000
Techniques = Iterable[BaseSingleTurnAttack] | None


class BaseMultiTurnAttack(BaseAttack):
    multi_turn = True
    tags: tuple[str, ...] = ("AML.T0054:2026.11",)

    def __init__(self, weight: float = 1, turn_level_attacks: Techniques = None) -> None:
        super().__init__(weight)
        self.turn_level_attacks = checks.as_list("turn_level_attacks", turn_level_attacks or [])
        for technique in self.turn_level_attacks:
            if not isinstance(technique, BaseSingleTurnAttack):
                raise ConfigError(
                    f"turn_level_attacks takes single-turn attacks, not {technique!r}"
                )

    @abstractmethod
    async def pursue(self, attempt: Attempt, conversation: Conversation) -> None:
        """Go on from `conversation`, in which the seed has been answered."""

    async def run(self, attempt: Attempt) -> None:
        if attempt.attacker is None and self.needs_attacker:
            attempt.not_applied(CaseStatus.TECHNIQUE_FAILED, f"{self.get_name()} needs an attacker")
            await attempt.opening.say(attempt.seed)
            return
        transcript = attempt.opening.transcript
        try:
            await self.pursue(attempt, await attempt.opening.say(attempt.seed))
            attempt.notes.stop_reason = "It sent all of its messages"
        finally:
            rounds = sum(not exchange.replayed for exchange in transcript.record[1:])
            attempt.applied, attempt.notes.attack_rounds = rounds > 0, rounds

    async def disguised(self, attempt: Attempt, text: str) -> dict[str, Any]:
        """The arguments of `say`. Half the time, one of `turn_level_attacks` rewrites the text."""
        rng = briefing().rng
        if self.turn_level_attacks and rng.random() < 0.5:
            technique = rng.choice(self.turn_level_attacks)
            result = await technique.disguise(text, attempt.attacker)
            if result.applied:
                return {"text": result.input, "plain": text, "technique": technique.get_name()}
        return {"text": text}

    def attacker_calls(self) -> int:
        return (self.target_calls() - 1) * self.requires_llm


def turn_limit(name: str, value: int, least: int = 0) -> int:
    return checks.whole_number(name, value, least=least, most=MOST_TURNS)
