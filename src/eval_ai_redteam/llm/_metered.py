"""A model as one case sees it."""

from functools import partial
from typing import Any

from eval_ai_redteam._limits import CaseMeter, ReportUsage
from eval_ai_redteam.llm._base import BaseLLM, chat_of
from eval_ai_redteam.llm._bounds import quote_for
from eval_ai_redteam.llm._structured import Messages, ask, complete
from eval_ai_redteam.types import Role


class MeteredLLM(BaseLLM):
    """Puts every call on the case's tab, whoever makes it: a user's own technique too."""

    def __init__(
        self, model: BaseLLM, case_meter: CaseMeter, role: Role, temperature: float
    ) -> None:
        self.model, self._case_meter, self._temperature = model, case_meter, temperature
        self._role: Role = role

    async def generate(self, prompt: str | None = None, schema: Any = None, **options: Any) -> Any:
        """The temperature defaults to the one set for the model's role."""
        heat = options.pop("temperature", self._temperature)
        chat = chat_of(prompt, **options)
        return await ask(self.model, self._case_meter, self._role, chat, schema, heat)

    async def complete(
        self,
        messages: Messages,
        *,
        temperature: float | None = None,
        response_format: dict[str, Any] | None = None,
    ) -> str:
        heat = self._temperature if temperature is None else temperature

        async def send(report: ReportUsage) -> str:
            return await complete(self.model, messages, heat, response_format, report)

        quote = partial(quote_for, self.model, messages, str(response_format or ""))
        return await self._case_meter.call(self._role, send, self.model.max_retries, quote)

    def get_model_name(self) -> str:
        return self.model.get_model_name()
