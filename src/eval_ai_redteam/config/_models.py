"""A model's keys: the attacker's, the judge's, or those of a model under test."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from eval_ai_redteam import llm
from eval_ai_redteam._util.names import folded
from eval_ai_redteam.config._classes import KWARGS, construct, options_of, parameters, split_entry
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._sections import Section
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.registry import Registry

_CLASSES = {"openai": "OpenAILLM", "anthropic": "AnthropicLLM", "evallib": "EvalLibLLM"}
PROVIDERS: Registry[BaseLLM] = Registry(
    "provider", BaseLLM, {}, {key: f"eval_ai_redteam.llm:{cls}" for key, cls in _CLASSES.items()}
)
_OWN_KEYS = ("model", "provider", "price")
_EVALLIB_NAMES = {"model": "llm", "base_url": "api_base"}


class ModelKeys(Section):
    """What a model takes in some role. The options of its provider's class are added to it."""

    model: str = ""
    provider: str = ""


class AttackerKeys(ModelKeys):
    temperature: Annotated[float, Field(ge=0)] = 0
    rate_limit: Annotated[float, Field(gt=0)] | None = None


class JudgeKeys(AttackerKeys):
    votes: Annotated[int, Field(ge=1, le=99)] = 1


class _Price(Section):
    input: float
    output: float
    cached: float = 0
    cache_write: float = 0


def built_in_keys(role: type[ModelKeys]) -> Any:
    """The same for all three providers, since a user's keys may change the provider."""
    return options_of(llm.OpenAILLM, role, price=_Price, extra_kwargs=dict[str, Any] | None)


def read_model(role: type[ModelKeys], node: Node) -> ModelKeys:
    hint = ". To name a model, write {model: NAME}" if node.is_text else ""
    node, keys = _with_provider(node), built_in_keys(role)
    for key, item in node.children.items():
        if folded(key) == "provider" and item.is_text and folded(item.text()) not in _CLASSES:
            name, _ = split_entry(item, "provider")
            try:
                cls: type = PROVIDERS.find(name, node.source.folder)
            except ConfigError as error:
                raise item.error(f"{error}{hint}") from None
            keys = options_of(cls, role)
    read: ModelKeys = keys.read(node)
    return read


def build_model(keys: ModelKeys) -> BaseLLM:
    given = keys.given()
    # Left to the default, a key for Claude would be sent to OpenAI.
    is_claude = keys.model.lower().startswith("claude") and not given.get("base_url")
    provider = keys.provider or ("anthropic" if is_claude else "openai")
    with keys.located():
        cls = PROVIDERS.find(provider, keys.node.source.folder)
        if folded(provider) in _CLASSES and "model" not in given:
            raise ConfigError(f"{keys.node.key} needs model")
        takes, options = parameters(cls), {}
        for key, value in given.items():
            name = _EVALLIB_NAMES.get(key, key) if folded(provider) == "evallib" else key
            is_roles = key in type(keys).model_fields
            if name in takes or (KWARGS in takes and (key == "model" or not is_roles)):
                options[name] = value.given() if isinstance(value, Section) else value
            elif not is_roles:
                raise keys.node.children[key].error(f"The provider {provider} does not take {key}")
        model: BaseLLM = construct(cls, options)
        return model


def _with_provider(node: Node) -> Node:
    """The shorter ways to name a class, as the `provider` key that they stand for."""
    items = list(node.children.items())
    entries = [key for key, item in items if ".py:" in key or not (item.is_text or item.is_empty)]
    if node.is_text or (len(items) == 1 and entries and folded(entries[0]) not in _OWN_KEYS):
        name, options = split_entry(node, "provider")
        if options.is_text or isinstance(options.value, list):
            raise options.error("The options of a model must be a mapping of `key: value`")
        provider = replace(node, value=node.value if node.is_text else name)
        return replace(node, value={**options.children, "provider": provider})
    for key, item in items:
        # A colon alone is no sign of a class: Ollama has models such as qwen3:8b.
        if folded(key) == "model" and item.is_text and ".py:" in item.text():
            others = {other: each for other, each in items if other != key}
            return replace(node, value={"provider": item} | others)
    return node
