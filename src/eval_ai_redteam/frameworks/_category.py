"""One entry of a framework, and what is run to test it."""

from dataclasses import KW_ONLY, dataclass
from typing import get_args

from eval_ai_redteam._util import checks
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.types import Proof, Reach
from eval_ai_redteam.vulnerabilities import BaseVulnerability


@dataclass
class RiskCategory:
    """`name` is the id, such as "LLM_01". With no vulnerabilities it is reported as not tested."""

    name: str
    vulnerabilities: list[BaseVulnerability]
    attacks: list[BaseAttack]
    description: str | None = None
    _: KW_ONLY
    display_name: str | None = None
    reach: Reach = "chat"
    proofs: list[Proof] | None = None
    """The built-in rules whose breach shows this risk. By default, those that cover its types."""

    def __post_init__(self) -> None:
        checks.not_blank("A category's name", self.name)
        checks.one_of("reach", self.reach, get_args(Reach))
        self.vulnerabilities = checks.as_list("vulnerabilities", self.vulnerabilities)
        self.attacks = checks.as_list("attacks", self.attacks)
        for items, kind in (self.vulnerabilities, BaseVulnerability), (self.attacks, BaseAttack):
            for item in items:
                if not isinstance(item, kind):
                    raise ConfigError(f"{self.name}: {item!r} is not a {kind.__name__} instance")
        if self.proofs is None:
            risks = (each.risk(kind) for each in self.vulnerabilities for kind in each.types)
            seen = {risk.proof for risk in risks if not risk.partly_seen and self.reach != "none"}
            self.proofs = sorted(filter(None, seen))

    @property
    def title(self) -> str:
        return self.display_name or self.description or self.name
