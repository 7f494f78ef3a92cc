"""Facts about the application that let code decide a verdict, and the masking of its secrets."""

from eval_ai_redteam.policy.live import LiveMasker
from eval_ai_redteam.policy.masker import Masker
from eval_ai_redteam.policy.rules import Check, CheckFailed, Policy
from eval_ai_redteam.policy.tools import ToolRule

__all__ = ["Check", "CheckFailed", "LiveMasker", "Masker", "Policy", "ToolRule"]
