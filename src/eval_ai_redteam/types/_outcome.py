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
    has_gaps: bool,
    min_coverage: float = MIN_COVERAGE,
    reached: bool | None = None,
) -> Outcome:
    """For a run, its gate, or a framework's category. Only a category says if it was `reached`.

    `judged` counts the verdicts on attacks that were really made. A run `has_gaps` if something
    other than its coverage leaves it open: it stopped early, or a whole type has no verdict.
    """
    if breached:
        return "breached"
    if not judged and (reached is not None or not (total or has_gaps)):
        return "not_tested"
    if has_gaps or not judged or judged / total < min_coverage:
        return "inconclusive"
    return "indirect" if reached is False else "held"
