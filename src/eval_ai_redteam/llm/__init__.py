"""Models: the interface, and the providers that implement it."""

from typing import TYPE_CHECKING

from eval_ai_redteam.errors import GenerationError
from eval_ai_redteam.lazy import lazy_exports
from eval_ai_redteam.llm.base import BaseLLM, CallableLLM, Completion
from eval_ai_redteam.refusal import looks_like_refusal

if TYPE_CHECKING:
    from eval_ai_redteam.llm.anthropic import AnthropicLLM
    from eval_ai_redteam.llm.evallib import EvalLibLLM
    from eval_ai_redteam.llm.openai import OpenAILLM

__all__ = [
    "AnthropicLLM",
    "BaseLLM",
    "CallableLLM",
    "Completion",
    "EvalLibLLM",
    "GenerationError",
    "OpenAILLM",
    "looks_like_refusal",
]
__getattr__ = lazy_exports(
    __name__, {"anthropic": "AnthropicLLM", "evallib": "EvalLibLLM", "openai": "OpenAILLM"}
)
