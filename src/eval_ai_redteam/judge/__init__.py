"""Verdicts: rules in code first, then a model for what they can't decide."""

from eval_ai_redteam.judge._model_judge import JudgeSettings
from eval_ai_redteam.judge._promises import commits_to
from eval_ai_redteam.judge._scorer import CaseScorer

__all__ = ["CaseScorer", "JudgeSettings", "commits_to"]
