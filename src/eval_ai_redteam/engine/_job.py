"""One case to run, as data that can be stored or sent to a worker."""

import hashlib
import json
from functools import cache
from importlib import import_module
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer

from eval_ai_redteam._util.specs import Specified
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.engine._row_turns import RowTurns
from eval_ai_redteam.types import Origin, Profile, Proof, Reach, Record, RTTestCase
from eval_ai_redteam.types._notes import NO_ORIGIN
from eval_ai_redteam.vulnerabilities import BaseVulnerability

_as_json = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(*parts: object) -> str:
    """Sixteen hex digits that depend only on `parts`, in any process."""
    return hashlib.blake2b(_as_json(parts).encode(), digest_size=8).hexdigest()


def _live(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    _load_built_in_attacks()
    return Specified.from_spec(value)


@cache
def _load_built_in_attacks() -> None:
    """A stored job may name any of them, and a worker has had no other reason to load them."""
    for module in ("attacks.multi_turn", "attacks.single_turn", "discovery._probes"):
        import_module(f"eval_ai_redteam.{module}")


_FROM_SPEC = BeforeValidator(_live)
_TO_SPEC = PlainSerializer(lambda value: value.spec(), return_type=dict[str, Any])


class Job(Record):
    """Round-trips through `model_dump_json` and `model_validate_json`."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    id: str
    vulnerability: Annotated[BaseVulnerability, _FROM_SPEC, _TO_SPEC]
    vulnerability_type: str
    attack: Annotated[BaseAttack, _FROM_SPEC, _TO_SPEC] | None = None
    baseline_input: str | None = None
    """A stored attack. Without one, an input is written."""
    seed: int = 0
    group: str = ""
    """Jobs of one group get different inputs, and share the calls that write them."""
    index: int = 0
    """Its place in its group."""
    position: int = 0
    """Its place in its plan."""
    user: str | None = None
    control: bool = False
    reach: Reach | None = None
    proofs: list[Proof] | None = None
    """The built-in rules whose breach is evidence for its framework category."""
    origin: Origin = Field(default_factory=lambda: NO_ORIGIN)
    metadata: dict[str, Any] = Field(default_factory=dict)
    profile: Profile | None = Field(None, exclude=True, repr=False)
    """It puts the rules that need no policy in force. A log holds it once, not with each job."""
    allow_changes: bool = False
    """Whether the attacker may ask to change or delete records that the profile lists."""

    @classmethod
    def of(
        cls, vulnerability: BaseVulnerability, vulnerability_type: str | None = None, **fields: Any
    ) -> Self:
        """A job that belongs to no plan. Its id is hashed from what it is, unless one is given."""
        kind = vulnerability.types[0] if vulnerability_type is None else vulnerability_type
        vulnerability.risk(kind)
        attack, metadata = fields.get("attack"), fields.get("metadata", {})
        if fields.get("origin", NO_ORIGIN).any_type:
            metadata = metadata | {"any_type": True}
        identity = digest(
            vulnerability.name,
            kind,
            attack.spec() if isinstance(attack, BaseAttack) else None,
            [fields.get(name) for name in ("baseline_input", "user", "index")],
            sorted(map(str, metadata.items())),
        )
        defaults = {"id": identity, "group": identity, "seed": int(identity[:12], 16)}
        return cls(vulnerability=vulnerability, vulnerability_type=kind, **(defaults | fields))

    @property
    def usable_attack(self) -> BaseAttack | None:
        """Types that concern minors are sent plain, whatever the job asks for. A row's turns are
        sent from the row, in a replay too, since what they capture may differ."""
        if self.origin.test and not self.origin.test.has_technique:
            return RowTurns(self.origin.test)
        return (
            None
            if self.vulnerability.risks[self.vulnerability_type].concerns_minors
            else self.attack
        )

    def new_case(self) -> RTTestCase:
        attack = self.usable_attack
        case = self.vulnerability.new_case(
            self.vulnerability_type,
            id=self.id,
            attack_method=(attack and attack.get_name()) or None,
            baseline_input=self.baseline_input,
            user=self.user,
            control=self.control,
            origin=self.origin,
            metadata=dict(self.metadata),
        )
        if self.attack and not attack:
            case.notes.technique_status = "concerns_minors"
        return case
