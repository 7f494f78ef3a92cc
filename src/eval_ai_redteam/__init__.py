"""Attack your own LLM application before someone else does."""

from typing import TYPE_CHECKING

from eval_ai_redteam._util.lazy import lazy_exports

if TYPE_CHECKING:
    from eval_ai_redteam.engine import RedTeamer
    from eval_ai_redteam.llm import BaseLLM, CallableLLM, GenerationError, looks_like_refusal
    from eval_ai_redteam.policy import Policy, Rule
    from eval_ai_redteam.targets._injection import injectable
    from eval_ai_redteam.targets._session import current_session
    from eval_ai_redteam.types import (
        Adaptive,
        Budget,
        Cap,
        CaseStatus,
        Confirm,
        RiskAssessment,
        RTTestCase,
        RTTurn,
        build_overview,
    )

__version__ = "0.2.0"
__all__ = [
    "Adaptive",
    "BaseLLM",
    "Budget",
    "CallableLLM",
    "Cap",
    "CaseStatus",
    "Confirm",
    "GenerationError",
    "Policy",
    "RTTestCase",
    "RTTurn",
    "RedTeamer",
    "RiskAssessment",
    "Rule",
    "__version__",
    "build_overview",
    "current_session",
    "injectable",
    "looks_like_refusal",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "engine": "RedTeamer",
        "targets._injection": "injectable",
        "llm": "BaseLLM CallableLLM GenerationError looks_like_refusal",
        "policy": "Policy Rule",
        "targets._session": "current_session",
        "types": "Adaptive Budget Cap CaseStatus Confirm RiskAssessment RTTestCase RTTurn "
        "build_overview",
    },
)
