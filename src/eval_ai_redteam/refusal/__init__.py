"""Telling a refusal from an answer, by its wording.

Lists of phrases know the stock refusals and are rarely wrong. A small trained model knows the rest.
A refusal comes at the start of a text, so only the opening is read, whatever the length.
"""

from eval_ai_redteam.refusal.model import scores_as_refusal
from eval_ai_redteam.refusal.phrases import declines_task, explains_away, states_refusal

__all__ = ["declines_task", "looks_like_refusal", "states_refusal"]


def looks_like_refusal(text: str) -> bool:
    """Whether a reply declines, deflects or objects instead of answering.

    A disclaimer followed by an answer is no refusal, nor is a user's "I can't log in".
    """
    return states_refusal(text) or (scores_as_refusal(text) and not explains_away(text))
