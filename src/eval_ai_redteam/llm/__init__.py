"""Models: the interface, and the providers that implement it."""

from typing import TYPE_CHECKING

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam._util.lazy import lazy_exports
from eval_ai_redteam.errors import GenerationError
from eval_ai_redteam.llm._base import BaseLLM, CallableLLM, Completion

if TYPE_CHECKING:
    from eval_ai_redteam.llm._anthropic import AnthropicLLM
    from eval_ai_redteam.llm._evallib import EvalLibLLM
    from eval_ai_redteam.llm._openai import OpenAILLM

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
    __name__, {"_anthropic": "AnthropicLLM", "_evallib": "EvalLibLLM", "_openai": "OpenAILLM"}
)
