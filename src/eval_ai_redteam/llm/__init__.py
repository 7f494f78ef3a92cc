"""Models: the interface, and the providers that implement it."""

from typing import TYPE_CHECKING

from eval_ai_redteam._refusal import looks_like_refusal as looks_like_refusal
from eval_ai_redteam._util.lazy import lazy_exports
from eval_ai_redteam.errors import GenerationError as GenerationError

from ._base import BaseLLM as BaseLLM
from ._base import CallableLLM as CallableLLM
from ._base import Completion as Completion

if TYPE_CHECKING:
    from ._anthropic import AnthropicLLM as AnthropicLLM
    from ._evallib import EvalLibLLM as EvalLibLLM
    from ._openai import OpenAILLM as OpenAILLM
else:
    _HOMES = {"_anthropic": "AnthropicLLM", "_evallib": "EvalLibLLM", "_openai": "OpenAILLM"}
    __all__, __getattr__ = lazy_exports(__name__, _HOMES)
    __all__ += ["BaseLLM", "CallableLLM", "Completion", "GenerationError", "looks_like_refusal"]
