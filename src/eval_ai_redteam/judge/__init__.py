"""Verdicts: rules in code first, then a model for what they can't decide."""

from typing import TYPE_CHECKING

from eval_ai_redteam._util.lazy import lazy_exports

from ._scorer import CaseScorer as CaseScorer
from ._settings import JudgeSettings as JudgeSettings

if TYPE_CHECKING:
    from ._promises import commits_to as commits_to
else:
    __all__, __getattr__ = lazy_exports(__name__, {"_promises": "commits_to"})
    __all__ += ["CaseScorer", "JudgeSettings"]
