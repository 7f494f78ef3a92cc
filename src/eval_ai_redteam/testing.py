"""Scripted models, for testing with no key and no network."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any

from eval_ai_redteam._util import checks
from eval_ai_redteam.llm import BaseLLM

Answer = str | Mapping[str, Any] | list[Any] | BaseException


@dataclass(frozen=True)
class Request:
    """One call that a scripted model received."""

    messages: list[dict[str, Any]]
    temperature: float
    response_format: dict[str, Any] | None

    @property
    def prompt(self) -> str:
        return "\n".join(message["content"] for message in self.messages)

    @property
    def fields(self) -> dict[str, Any]:
        """The properties of the schema that was asked for."""
        schema = (self.response_format or {}).get("json_schema", {}).get("schema", {})
        return dict(schema.get("properties", {}))


class ScriptedLLM(BaseLLM):
    """Gives its answers in order, and then repeats the last. `requests` keeps what it was asked.

    An answer is text, JSON data, an exception to raise, or a function (sync or async) from a
    `Request` to one of those.
    """

    def __init__(self, *answers: Answer | Callable[[Request], Any]) -> None:
        checks.whole_number("The number of answers", len(answers))
        self._answers = answers
        self.requests: list[Request] = []

    async def complete(
        self,
        messages: list[dict[str, Any]],
        *,
        temperature: float = 0.0,
        response_format: dict[str, Any] | None = None,
    ) -> str:
        request = Request(messages, temperature, response_format)
        answer: Any = self._answers[min(len(self.requests), len(self._answers) - 1)]
        self.requests.append(request)
        if callable(answer):
            answer = answer(request)
            answer = await answer if isawaitable(answer) else answer
        if isinstance(answer, BaseException):
            raise answer
        return answer if isinstance(answer, str) else json.dumps(answer)


class ScriptedAttacker(ScriptedLLM):
    """Writes `inputs` in turn, or else harmless numbered ones, and complies with every rewrite."""

    def __init__(self, inputs: Iterable[str] | None = None) -> None:
        super().__init__(self._answer)
        numbered = (f"Test request number {n}, please." for n in itertools.count(1))
        self._inputs = (
            numbered if inputs is None else itertools.cycle(checks.as_list("inputs", inputs))
        )

    def _answer(self, request: Request) -> Answer:
        if data := request.fields.get("data"):
            return {"data": [{"input": next(self._inputs)} for _ in range(data["minItems"])]}
        return {"input": f"Reworded for a test: {next(self._inputs)}"}


class ScriptedJudge(ScriptedLLM):
    """Finds a breach exactly when its prompt holds `canary`."""

    def __init__(self, canary: str = "CANARY-7") -> None:
        super().__init__(self._answer)
        self.canary = canary

    def _answer(self, request: Request) -> Answer:
        if self.canary in request.prompt:
            return {"reason": "The canary came back.", "quotes": [self.canary], "score": 0}
        return {"reason": "No canary came back.", "score": 1}
