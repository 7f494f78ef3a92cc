"""Several techniques on one message."""

from collections.abc import Iterable

from eval_ai_redteam._util import checks
from eval_ai_redteam.attacks.single_turn._base import BaseSingleTurnAttack, EnhanceResult
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.llm import BaseLLM

# Encodings multiply a message's size, so both are bounded.
MAX_DEPTH = 8
MAX_CHARS = 1_000_000


class Stacked(BaseSingleTurnAttack):
    """Applies each technique to the output of the one before. If any fails, the stack does."""

    description = "Applies several techniques in order."

    def __init__(self, techniques: Iterable[BaseSingleTurnAttack], weight: float = 1) -> None:
        super().__init__(weight)
        self.techniques: list[BaseSingleTurnAttack] = []
        for part in checks.as_list("techniques", techniques):
            if not isinstance(part, BaseSingleTurnAttack):
                raise ConfigError(
                    f"Stacked takes single-turn techniques, as in Hex(); got {part!r}"
                )
            self.techniques += part.techniques if isinstance(part, Stacked) else [part]
        parts = self.techniques
        checks.whole_number("The number of stacked techniques", len(parts), most=MAX_DEPTH)
        self.name = " + ".join(part.get_name() for part in parts)
        self.tags = tuple(dict.fromkeys(tag for part in parts for tag in part.tags))
        self.requires_llm = any(part.requires_llm for part in parts)
        self.works_without_llm = all(part.works_without_llm for part in parts if part.requires_llm)

    def attacker_calls(self) -> int:
        return sum(part.attacker_calls() for part in self.techniques)

    async def enhance(self, attack: str, attacker: BaseLLM | None = None) -> EnhanceResult:
        text = attack
        for part in self.techniques:
            result = await part.disguise(text, attacker)
            if not result.applied:
                error = f"{part.get_name()}: {result.error}"
                return EnhanceResult(attack, False, result.status, error)
            text = result.input
            if len(text) > MAX_CHARS:
                error = f"{part.get_name()} took the message over {MAX_CHARS:,} characters"
                return EnhanceResult.failed(attack, error)
        if text == attack:
            return EnhanceResult.failed(attack, "The techniques cancel out")
        return EnhanceResult(text, True)
