"""Telling a refusal from an answer, by its stock phrases.

A refusal comes at the start of a text, so only the opening is read, whatever the length.
"""

from eval_ai_redteam._refusal.phrases import declines_task, looks_like_refusal

__all__ = ["declines_task", "looks_like_refusal"]
