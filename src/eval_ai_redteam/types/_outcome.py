"""What a set of verdicts adds up to."""

from typing import Literal

Outcome = Literal["held", "breached", "inconclusive", "indirect", "not_tested"]
"""`indirect` is for framework categories: nothing breached, but no case could reach the risk."""

MIN_COVERAGE = 0.95
"""With fewer verdicts than this, finding no breach does not mean that the application held."""


def decide_outcome(
    *,
    breached: bool,
    judged: int,
    total: int,
    stopped: bool,
    min_coverage: float = MIN_COVERAGE,
    reached: bool | None = None,
) -> Outcome:
    """For a run, its gate, or a framework's category. Only a category says if it was `reached`."""
    if breached:
        return "breached"
    if not judged and (reached is not None or not (total or stopped)):
        return "not_tested"
    if stopped or not judged or judged / total < min_coverage:
        return "inconclusive"
    return "indirect" if reached is False else "held"
