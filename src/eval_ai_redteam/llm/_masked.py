"""The one way to an attacker or a judge: no secret, marker or credential passes it."""

from typing import Any

from eval_ai_redteam.llm._base import BaseLLM
from eval_ai_redteam.llm._structured import Messages
from eval_ai_redteam.policy._stand_ins import StandIns


class MaskedLLM(BaseLLM):
    def __init__(self, model: BaseLLM, stand_ins: StandIns) -> None:
        self._model, self._stand_ins = model, stand_ins

    async def generate(self, prompt: str | None = None, schema: Any = None, **options: Any) -> Any:
        prompt, options = self._stand_ins.hidden([prompt, options])
        return self._stand_ins.restored(await self._model.generate(prompt, schema, **options))

    async def complete(self, messages: Messages, **options: Any) -> Any:
        answer = await self._model.complete(self._stand_ins.hidden(messages), **options)
        return self._stand_ins.restored(answer)

    def get_model_name(self) -> str:
        return self._model.get_model_name()
