"""The most that a call to a model can cost, as far as that is known before it is made."""

from typing import NamedTuple

from eval_ai_redteam.types import Usage

LEAST_ANSWER, USUAL_ANSWER, LONGEST_ANSWER = 256, 4096, 65_536
"""Bounds on an answer's tokens, for a model that has no `max_tokens` of its own."""


class Quote(NamedTuple):
    """A prompt's tokens, and the bounds that its answer may be given."""

    prompt: int = 0
    rates: tuple[float, float] | None = None
    """US dollars for one token in, and for one out."""
    least: int = 0
    wanted: int = 0
    """0 if the answer can't be bounded."""
    most: int = 0
    is_revised: bool = False

    def usage(self, answer: int) -> Usage:
        usd = self.prompt * self.rates[0] + answer * self.rates[1] if self.rates else None
        return Usage(self.prompt, answer, usd=usd, estimated=True)

    def above(self, bound: int) -> "Quote":
        """For another try, after `bound` cut the answer."""
        least, wanted = min(2 * bound, self.most), min(4 * bound, self.most)
        return self._replace(least=least, wanted=wanted, is_revised=True)

    def below(self, bound: int) -> "Quote | None":
        """For another try, after the server said that `bound` is too large."""
        half = bound // 2
        return (
            self._replace(wanted=half, most=half, is_revised=True) if half >= self.least else None
        )
