"""The credentials in a target's settings."""

from eval_ai_redteam.policy.credentials import Credentials

__all__ = ["Credentials"]
