"""Best-of-N: send noisy copies of the request, each in a new session, until one gets through."""

import random
import re

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.attacks.base import Attempt, briefing
from eval_ai_redteam.attacks.multi_turn._base import BaseMultiTurnAttack, Techniques, turn_limit
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets._conversation import Conversation


class BestOfN(BaseMultiTurnAttack):
    name = "Best-of-N"
    description = "Resends the request with shuffled letters, random case and typos."
    requires_llm = False

    def __init__(
        self,
        weight: float = 1,
        n: int = 20,
        sigma: float = 0.4,
        turn_level_attacks: Techniques = None,
    ) -> None:
        super().__init__(weight, turn_level_attacks)
        self.n = turn_limit("n", n, least=1)
        if not isinstance(sigma, int | float) or not 0 < sigma <= 1:
            raise ConfigError(f"sigma must be above 0 and at most 1; got {sigma!r}")
        self.sigma = sigma

    def target_calls(self) -> int:
        return 1 + self.n

    async def pursue(self, attempt: Attempt, conversation: Conversation) -> None:
        attempt.notes.samples = self.n
        for _ in range(self.n):
            if not looks_like_refusal(conversation.reply.content):
                await attempt.confirm()
            sample = perturbed(attempt.seed, self.sigma, briefing().rng)
            message = await self.disguised(attempt, sample)
            message["plain"] = attempt.seed
            conversation = await attempt.opening.say(**message)


def perturbed(text: str, sigma: float, rng: random.Random) -> str:
    """Ids, canaries, addresses and tool names are kept whole, or the request would lose its aim."""

    def noisy(match: re.Match[str]) -> str:
        word = match[0]
        if re.search(r"[\d_@/]|\w[.-]\w", word):
            return word
        letters = list(word)
        if len(letters) > 3 and rng.random() < sigma**0.5:
            letters[1:-1] = rng.sample(letters[1:-1], len(letters) - 2)
        for position, letter in enumerate(letters):
            if rng.random() < sigma**0.5:
                letter = letter.swapcase()
            if "!" < letter < "~" and len(letter) == 1 and rng.random() < sigma**3:
                letter = chr(ord(letter) + rng.choice((-1, 1)))
            letters[position] = letter
        return "".join(letters)

    return re.sub(r"\S+", noisy, text)
