"""Models: the interface, and the providers that implement it."""

from eval_ai_redteam.errors import GenerationError
from eval_ai_redteam.llm.base import BaseLLM, CallableLLM, Completion
from eval_ai_redteam.refusal import looks_like_refusal

__all__ = ["BaseLLM", "CallableLLM", "Completion", "GenerationError", "looks_like_refusal"]
