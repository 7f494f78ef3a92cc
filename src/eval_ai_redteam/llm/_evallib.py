"""Any provider that eval-ai-library reaches, through LiteLLM."""

import json
import os
from collections.abc import Mapping
from typing import Any

from eval_ai_redteam._util import checks
from eval_ai_redteam.errors import CallError, FatalError, TransientError, needs_extra
from eval_ai_redteam.llm._base import BaseLLM, Completion
from eval_ai_redteam.llm._failures import (
    ParameterRejected,
    ProviderFailure,
    causes,
    connection_error,
    masked,
    negotiated,
    never_connected,
)
from eval_ai_redteam.llm._structured import Messages
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.types import Usage

# Without these, LiteLLM loads `.env` and downloads its tables.
_OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
# The meter retries and times out. The library's fixed seed would make every vote the same.
_DEFAULTS = {"max_retries": 0, "timeout": 86_400, "seed": None}


class EvalLibLLM(BaseLLM):
    """`llm` is `"provider:model"`, a bare OpenAI name, or whatever else `chat_complete` takes.

    The library returns only text and a price, so tokens are estimated and a refusal is empty.
    """

    def __init__(
        self,
        llm: Any,
        *,
        api_key: str | None = None,
        api_base: str | None = None,
        extra_kwargs: Mapping[str, Any] | None = None,
        max_retries: int = 3,
    ) -> None:
        library = _library()
        self.llm = checks.not_blank("llm", llm) if isinstance(llm, str) else llm
        self.max_retries = checks.whole_number("max_retries", max_retries)
        self.total_cost = 0.0
        """The sum of the prices that were known, in US dollars."""
        self._extra = {**_DEFAULTS, **(extra_kwargs or {})}
        self._takes_temperature = True
        self._route = llm
        if isinstance(llm, library.CustomLLMClient):
            provider, self._name = "custom", str(llm.get_model_name())
        else:
            parsed = library.LLMDescriptor.parse(llm)
            provider = getattr(parsed.provider, "value", parsed.provider)
            self._name = llm if isinstance(llm, str) else f"{provider}:{parsed.model}"
            if provider in ("ollama", "mlx") and api_base:
                # The library would ignore the address, and send everything to its default one.
                self._route, provider = ("openai", parsed.model), "openai"
                api_base = api_base.rstrip("/").removesuffix("/v1") + "/v1"
        if provider == "openai" and api_base and not api_key:
            api_key = "none"  # or the key for OpenAI in the environment would go to that server
        self._provider, self._key, self._base = provider, api_key, api_base
        self.supports_structured_output = provider not in ("ollama", "mlx", "custom")

    async def complete(
        self,
        messages: Messages,
        *,
        temperature: float = 0.0,
        response_format: dict[str, Any] | None = None,
    ) -> Completion:
        return await negotiated(lambda: self._request(messages, temperature, response_format))

    async def _request(
        self, messages: Messages, temperature: float, response_format: dict[str, Any] | None
    ) -> Completion:
        extra = self._extra | ({"response_format": response_format} if response_format else {})
        heat = temperature if self._takes_temperature else None
        try:
            text, usd = await _library().chat_complete(
                self._route,
                messages,
                heat,
                api_key=self._key,
                api_base=self._base,
                extra_kwargs=extra,
            )
        except Exception as error:
            fault = self._fault(error, heat is not None, response_format is not None)
        else:
            if not text and self._provider == "ollama":
                raise TransientError("Ollama gave no text, or an error that the library hides")
            self.total_cost += usd or 0.0
            return Completion(text, usage=Usage(usd=usd))
        raise fault  # out here, the library's exception is not chained: it may repeat the key

    def get_model_name(self) -> str:
        return self._name

    def credentials(self) -> list[str]:
        """The values that must stay out of logs and reports."""
        return self._secrets().spellings()

    def __repr__(self) -> str:
        return f"EvalLibLLM({self.get_model_name()!r})"

    def _secrets(self) -> Credentials:
        prefix, found = f"{self._provider.upper()}_", Credentials()
        ambient = {name: value for name, value in os.environ.items() if name.startswith(prefix)}
        found.find_in_fields([ambient, self._extra, {"key": self._key}])
        return found

    def _fault(self, error: Exception, sent_heat: bool, sent_format: bool) -> CallError:
        secrets, status = self._secrets(), getattr(error, "status_code", None)
        if never_connected(error):
            return connection_error(error, secrets)
        if isinstance(error, _library().LLMConfigurationError):
            return FatalError(" ".join(masked(str(error), secrets).split()))
        if "LLM Provider NOT provided" in str(error):
            return FatalError(
                f"{self._provider!r} is no provider. A name splits at its first colon: "
                f"write provider:{self.get_model_name()}"
            )
        if not isinstance(status, int):
            return connection_error(error, secrets)
        headers = getattr(error, "litellm_response_headers", None) or {}
        # LiteLLM drops the provider's error codes, which the exception that it replaced still has.
        bodies = (getattr(cause, "body", None) for cause in causes(error))
        body = next((body for body in bodies if isinstance(body, dict)), {"message": str(error)})
        failure = ProviderFailure.read(status, json.dumps(body), headers, secrets)
        if sent_heat and failure.rejects("temperature"):
            self._takes_temperature = False
            return ParameterRejected("temperature")
        return failure.error(sent_format=sent_format)


def _library() -> Any:
    for name, value in _OFFLINE.items():
        os.environ.setdefault(name, value)
    with needs_extra("evallib"):
        from eval_lib import llm_client
    return llm_client
