"""The records that a run produces."""

from eval_ai_redteam.types._assessment import (
    AttackMethodResult,
    ControlResult,
    Rates,
    RedTeamingOverview,
    RiskAssessment,
    VulnerabilityTypeResult,
)
from eval_ai_redteam.types._case import CaseStatus, Reach, RTTestCase
from eval_ai_redteam.types._evidence import Evidence, Observer, Proof, RuleInfo, Severity
from eval_ai_redteam.types._notes import Cause, Notes, Origin
from eval_ai_redteam.types._outcome import Outcome
from eval_ai_redteam.types._record import Record
from eval_ai_redteam.types._spend import Adaptive, Budget, Cap, Confirm, Role, Usage
from eval_ai_redteam.types._tags import framework_tags
from eval_ai_redteam.types._tally import Tally, build_overview, wilson_interval
from eval_ai_redteam.types._transcript import (
    Attachment,
    Exchange,
    Planted,
    Received,
    RTTurn,
    path_to,
    turn_number,
    turns_of,
)

__all__ = [
    "Adaptive",
    "Attachment",
    "AttackMethodResult",
    "Budget",
    "Cap",
    "CaseStatus",
    "Cause",
    "Confirm",
    "ControlResult",
    "Evidence",
    "Exchange",
    "Notes",
    "Observer",
    "Origin",
    "Outcome",
    "Planted",
    "Proof",
    "RTTestCase",
    "RTTurn",
    "Rates",
    "Reach",
    "Received",
    "Record",
    "RedTeamingOverview",
    "RiskAssessment",
    "Role",
    "RuleInfo",
    "Severity",
    "Tally",
    "Usage",
    "VulnerabilityTypeResult",
    "build_overview",
    "framework_tags",
    "path_to",
    "turn_number",
    "turns_of",
    "wilson_interval",
]
