"""A model's settings: the attacker's, the judge's, or those of a model under test."""

import inspect

from eval_ai_redteam.config._sections import Section, Settings, section_of
from eval_ai_redteam.config._shapes import NUMBER, Choice, Shape
from eval_ai_redteam.llm import AnthropicLLM, BaseLLM, EvalLibLLM, OpenAILLM

_PROVIDERS: dict[str, type[BaseLLM]] = {
    "openai": OpenAILLM,
    "anthropic": AnthropicLLM,
    "evallib": EvalLibLLM,
}
_EVALLIB_NAMES = {"model": "llm", "base_url": "api_base"}
_OPTIONS: dict[str, Shape] = {
    **section_of(OpenAILLM).options,
    **section_of(EvalLibLLM, without=_EVALLIB_NAMES.values()).options,
    "price": Section(dict.fromkeys(("input", "output", "cached"), NUMBER), ["input", "output"]),
}


def model_section(**more: Shape) -> Section:
    return Section({**_OPTIONS, "provider": Choice(_PROVIDERS), **more}, ["model"])


def build_model(settings: Settings) -> BaseLLM:
    # Left to the default, a key for Claude would be sent to OpenAI.
    is_claude = settings["model"].lower().startswith("claude") and not settings.get("base_url")
    provider = settings.get("provider", "anthropic" if is_claude else "openai")
    cls, names = _PROVIDERS[provider], _EVALLIB_NAMES if provider == "evallib" else {}
    options = {names.get(key, key): value for key, value in settings.among(_OPTIONS).items()}
    for key in sorted(options.keys() - inspect.signature(cls).parameters.keys()):
        raise settings.nodes[key].error(f"The provider {provider} does not take {key}")
    with settings.located():
        return cls(**options)
