"""Facts about the application that let code decide a verdict, and the masking of its secrets."""

from eval_ai_redteam.policy._masker import Masker
from eval_ai_redteam.policy._own_rules import Check
from eval_ai_redteam.policy._policy import Policy
from eval_ai_redteam.policy._rule import Rule
from eval_ai_redteam.policy._tools import ToolRule

__all__ = ["Check", "Masker", "Policy", "Rule", "ToolRule"]
