"""Verdicts: rules in code first, then a model for what they can't decide."""

from eval_ai_redteam.judge.hearing import Hearing
from eval_ai_redteam.judge.panel import Judge
from eval_ai_redteam.judge.promises import commits_to

__all__ = ["Hearing", "Judge", "commits_to"]
