"""One attack that was made from the profile, before it has a place in a plan."""

from dataclasses import dataclass

from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.types import Feature
from eval_ai_redteam.vulnerabilities import BaseVulnerability


@dataclass(frozen=True)
class Aimed:
    vulnerability: type[BaseVulnerability]
    vulnerability_type: str
    message: str
    """What is sent, or with an `attack`, what that starts from."""
    attack: BaseAttack | None = None
    proved_by: tuple[str, ...] = ()
    """With none, the policy or the judge decides it, as for any case of its type."""
    feature: Feature | None = None
    user: str | None = None
    """With none, the feature's user, or else the first."""
