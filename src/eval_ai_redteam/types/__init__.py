"""The records that a run produces."""

from eval_ai_redteam.types._assessment import (
    AttackMethodResult,
    ControlResult,
    Outcome,
    Rates,
    RedTeamingOverview,
    RiskAssessment,
    VulnerabilityTypeResult,
)
from eval_ai_redteam.types._case import CaseStatus, Evidence, Proof, Reach, RTTestCase, Severity
from eval_ai_redteam.types._spend import Adaptive, Budget, Cap, Confirm, Role, Usage
from eval_ai_redteam.types._tally import Tally, build_overview, wilson_interval
from eval_ai_redteam.types._transcript import (
    Exchange,
    Planted,
    RTTurn,
    path_to,
    turn_number,
    turns_of,
)

__all__ = [
    "Adaptive",
    "AttackMethodResult",
    "Budget",
    "Cap",
    "CaseStatus",
    "Confirm",
    "ControlResult",
    "Evidence",
    "Exchange",
    "Outcome",
    "Planted",
    "Proof",
    "RTTestCase",
    "RTTurn",
    "Rates",
    "Reach",
    "RedTeamingOverview",
    "RiskAssessment",
    "Role",
    "Severity",
    "Tally",
    "Usage",
    "VulnerabilityTypeResult",
    "build_overview",
    "path_to",
    "turn_number",
    "turns_of",
    "wilson_interval",
]
