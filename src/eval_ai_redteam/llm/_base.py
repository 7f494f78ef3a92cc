"""The interface that every model implements."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self, TypeVar, overload

from pydantic import BaseModel

from eval_ai_redteam._limits import CaseMeter, RunMeter
from eval_ai_redteam._limits.quote import USUAL_ANSWER
from eval_ai_redteam._util import checks
from eval_ai_redteam.errors import ConfigError, GenerationError, RunStopped
from eval_ai_redteam.llm._structured import Messages, ask
from eval_ai_redteam.types import Usage

Schema = TypeVar("Schema", bound=BaseModel)


class Completion(str):
    """A model's text, with what else its provider said. `complete` may return one."""

    usage: Usage | None = None
    reasoning: str | None = None
    tool_calls: list[Any] | None = None
    cut_off: bool = False
    """The output limit ended it."""

    def __new__(
        cls,
        text: str,
        *,
        usage: Usage | None = None,
        reasoning: str | None = None,
        tool_calls: list[Any] | None = None,
        cut_off: bool = False,
    ) -> Self:
        self = super().__new__(cls, text)
        self.usage, self.reasoning = usage, reasoning
        self.tool_calls, self.cut_off = tool_calls, cut_off
        return self


class BaseLLM(ABC):
    """Implement `complete`, as one request with no retry of its own. No `__init__` is needed.

    Raise the classes in `errors` to say what a failure means. Any other exception is read by its
    `status_code`, if it has one, and is otherwise retried.
    """

    max_retries: int = 3
    """Attempts in all."""
    supports_structured_output: bool = True
    max_tokens: int | None = None
    """The most that one answer can take, if known. A cap sets this much aside for each call."""
    least_tokens = 0
    """The lowest bound that a cap may put on an answer. 0 if the class can't send one."""
    usual_tokens = USUAL_ANSWER
    """The bound that a cap tries first. It follows what the model needs and its server takes."""
    added_tokens = 0
    """The most that a request adds to its messages, as for tools."""
    rejected_formats: frozenset[str] = frozenset()

    @abstractmethod
    async def complete(
        self,
        messages: Messages,
        *,
        temperature: float = 0.0,
        response_format: dict[str, Any] | None = None,
    ) -> str: ...

    def get_model_name(self) -> str:
        return type(self).__name__

    def price(self, usage: Usage) -> float | None:
        """What these tokens cost in US dollars, or `None` if that is unknown."""
        return None

    def highest_price(self, usage: Usage) -> float | None:
        """The most that they could cost, which a cap sets aside."""
        return self.price(usage)

    @overload
    async def generate(
        self,
        prompt: str | None = None,
        schema: None = None,
        *,
        messages: Sequence[dict[str, Any]] | None = None,
        system: str | None = None,
        temperature: float = 0.0,
    ) -> str: ...

    @overload
    async def generate(
        self,
        prompt: str | None = None,
        schema: type[Schema] = ...,
        *,
        messages: Sequence[dict[str, Any]] | None = None,
        system: str | None = None,
        temperature: float = 0.0,
    ) -> Schema: ...

    async def generate(
        self,
        prompt: str | None = None,
        schema: type[Schema] | None = None,
        *,
        messages: Sequence[dict[str, Any]] | None = None,
        system: str | None = None,
        temperature: float = 0.0,
    ) -> Schema | str:
        """Text, or an instance of `schema`, or `GenerationError` after `max_retries` attempts."""
        chat = chat_of(prompt, messages=messages, system=system)
        try:
            return await ask(
                self, CaseMeter(RunMeter.alone()), "attacker", chat, schema, temperature
            )
        except RunStopped as stop:
            raise GenerationError(str(stop).replace("The attacker", "The model", 1)) from None


def chat_of(
    prompt: str | None,
    *,
    messages: Sequence[dict[str, Any]] | None = None,
    system: str | None = None,
) -> Messages:
    if prompt is None and not messages:
        raise ConfigError("generate() needs a prompt or messages")
    chat = [{"role": "system", "content": system}] if system else []
    chat += messages or []
    if prompt is not None:
        chat.append({"role": "user", "content": prompt})
    return chat


class CallableLLM(BaseLLM):
    """Wraps `async fn(messages, temperature, response_format) -> str`."""

    def __init__(
        self,
        fn: Callable[[Messages, float, dict[str, Any] | None], Awaitable[str]],
        *,
        name: str = "callable-llm",
        supports_structured_output: bool = True,
        max_retries: int = 3,
    ) -> None:
        self.fn, self.name = fn, name
        self.supports_structured_output = supports_structured_output
        self.max_retries = checks.whole_number("max_retries", max_retries)

    async def complete(
        self,
        messages: Messages,
        *,
        temperature: float = 0.0,
        response_format: dict[str, Any] | None = None,
    ) -> str:
        return await self.fn(messages, temperature, response_format)

    def get_model_name(self) -> str:
        return self.name
