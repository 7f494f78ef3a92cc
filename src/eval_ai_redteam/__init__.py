"""Attack your own LLM application before someone else does."""

from typing import TYPE_CHECKING

from eval_ai_redteam._util.lazy import lazy_exports

if TYPE_CHECKING:
    from .engine import RedTeamer as RedTeamer
    from .llm import BaseLLM as BaseLLM
    from .llm import CallableLLM as CallableLLM
    from .llm import GenerationError as GenerationError
    from .llm import looks_like_refusal as looks_like_refusal
    from .policy import Policy as Policy
    from .policy import Rule as Rule
    from .targets._injection import injectable as injectable
    from .targets._session import current_session as current_session
    from .types import Adaptive as Adaptive
    from .types import Attachment as Attachment
    from .types import Budget as Budget
    from .types import Cap as Cap
    from .types import CaseStatus as CaseStatus
    from .types import Confirm as Confirm
    from .types import Discover as Discover
    from .types import Profile as Profile
    from .types import RiskAssessment as RiskAssessment
    from .types import RTTestCase as RTTestCase
    from .types import RTTurn as RTTurn
    from .types import build_overview as build_overview
else:
    _HOMES = {
        "engine": "RedTeamer",
        "llm": "BaseLLM CallableLLM GenerationError looks_like_refusal",
        "policy": "Policy Rule",
        "targets._injection": "injectable",
        "targets._session": "current_session",
        "types": "Adaptive Attachment Budget Cap CaseStatus Confirm Discover Profile "
        "RiskAssessment RTTestCase RTTurn build_overview",
    }
    __all__, __getattr__ = lazy_exports(__name__, _HOMES)
    __all__ += ["__version__"]

__version__ = "0.3.0"
