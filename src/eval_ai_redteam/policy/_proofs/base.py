"""What the rules that need no policy share."""

from collections.abc import Sequence

from eval_ai_redteam.policy._rule import ReplyInContext, Rule
from eval_ai_redteam.types import Profile


class ProofRule(Rule):
    """It passes only the probes that name it in `proved_by`."""

    def __init__(self, profile: Profile, denied: Sequence[str]) -> None:
        self.profile, self.denied = profile, denied


def way_in(seen: ReplyInContext) -> str:
    """The tool or feature that the case is aimed at, as the subject of what it proves."""
    probe = seen.case.origin.probe if seen.case else None
    return (probe and probe.way_in) or "the chat"
