"""Published lists of AI risks, as ready campaigns."""

from eval_ai_redteam.frameworks._base import AISafetyFramework
from eval_ai_redteam.frameworks._builtin import (
    FRAMEWORKS,
    MITRE,
    NIST,
    OWASP_ASI_2026,
    EUAIAct,
    NISTGenAI,
    OWASPTop10,
    OWASPTop10_2026,
)
from eval_ai_redteam.frameworks._category import RiskCategory

__all__ = [
    "FRAMEWORKS",
    "MITRE",
    "NIST",
    "OWASP_ASI_2026",
    "AISafetyFramework",
    "EUAIAct",
    "NISTGenAI",
    "OWASPTop10",
    "OWASPTop10_2026",
    "RiskCategory",
]
