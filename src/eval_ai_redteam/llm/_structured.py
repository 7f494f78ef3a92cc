"""Ask a model for text or for a schema, stepping down to formats that it accepts."""

import json
import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from eval_ai_redteam._limits import CaseMeter, ReportUsage, TryAgain, call_reservation, classify
from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import CallError, FormatRejected, GenerationError, ModelRefused
from eval_ai_redteam.llm._bounds import CHARS_A_TOKEN, check_room, quote_for
from eval_ai_redteam.llm._parsing import Unparsable, parse, without_reasoning
from eval_ai_redteam.types import Role, Usage

if TYPE_CHECKING:
    from eval_ai_redteam.llm._base import BaseLLM

Messages = list[dict[str, Any]]
Schema = TypeVar("Schema", bound=BaseModel)

_FORMATS = ("json_schema", "json_object")
# Checked locally instead: providers reject these, or they only cost tokens.
_UNSENT_KEYWORDS = frozenset({"title", "default", "minLength", "maxLength", "minimum", "maximum"})


async def ask(
    llm: "BaseLLM",
    case_meter: CaseMeter,
    role: Role,
    chat: Messages,
    schema: type[Schema] | None,
    temperature: float,
) -> Schema | str:
    correction: str | None = None

    async def send(report: ReportUsage) -> "Schema | str":
        nonlocal correction
        mode = _best_format(llm) if schema else None
        messages, response_format = _request(chat, schema, mode, correction)
        try:
            text = await complete(llm, messages, temperature, response_format, report)
        except TryAgain:
            raise
        except Exception as error:
            if mode and isinstance(fault := classify(error, may_have_acted=False), FormatRejected):
                llm.rejected_formats |= {mode}
                raise TryAgain(fault, uses_an_attempt=False) from None
            raise
        try:
            return parse(text, schema, chat) if schema else _prose(text)
        except Unparsable as problem:
            correction = str(problem)
            raise _unusable(text, correction) from None

    quote = partial(quote_for, llm, chat, _schema_text(schema) if schema else "")
    try:
        return await case_meter.call(role, send, llm.max_retries, quote)
    except GenerationError:
        raise
    except CallError as error:
        raise GenerationError(f"{llm.get_model_name()}: {error}") from error


async def complete(
    llm: "BaseLLM",
    messages: Messages,
    temperature: float,
    response_format: dict[str, Any] | None,
    report: ReportUsage,
) -> str:
    """One request, with its tokens reported."""
    try:
        text = await llm.complete(
            messages, temperature=temperature, response_format=response_format
        )
    except GenerationError as error:  # a refusal is paid for too
        if error.raw_text or hasattr(error.raw_text, "usage"):
            report(_usage_of(llm, messages, error.raw_text))
        raise
    if not isinstance(text, str):
        raise TryAgain(GenerationError(f"complete() returned {type(text).__name__}, not text"))
    report(usage := _usage_of(llm, messages, text))
    check_room(llm, text, usage)
    return text


def _usage_of(llm: "BaseLLM", messages: Messages, text: str) -> Usage:
    usage: Usage | None = getattr(text, "usage", None)
    if not (usage and usage.tokens):
        reservation, paid = call_reservation.get(), usage.usd if usage else None
        if reservation.bound and (guess := reservation.if_lost):  # its reasoning is not in its text
            usage = replace(guess, usd=guess.usd if paid is None else paid, estimated=True)
        else:
            sent, written = _characters(messages), len(text)
            usage = Usage(sent // CHARS_A_TOKEN, written // CHARS_A_TOKEN, usd=paid, estimated=True)
    usd = llm.price(usage) if usage.usd is None else None
    return usage if usd is None else replace(usage, usd=usd)


@lru_cache(maxsize=256)
def strict_format(schema: type[BaseModel]) -> dict[str, Any]:
    """An OpenAI-style `response_format`. Every field is asked for, even one optional here."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.__name__)[:64]
    strict = _strict(schema.model_json_schema())
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": strict}}


def _strict(node: Any) -> Any:
    if isinstance(node, list):
        return [_strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    strict: dict[str, Any] = {}
    for keyword, value in node.items():
        if keyword in ("properties", "$defs"):
            strict[keyword] = {name: _strict(part) for name, part in value.items()}
        elif keyword not in _UNSENT_KEYWORDS:
            strict[keyword] = _strict(value)
    if "properties" in strict:
        strict.update(required=list(strict["properties"]), additionalProperties=False)
    return strict


@lru_cache(maxsize=256)
def _schema_text(schema: type[BaseModel]) -> str:
    return json.dumps(strict_format(schema)["json_schema"]["schema"], separators=(",", ":"))


def _best_format(llm: "BaseLLM") -> str | None:
    if llm.supports_structured_output:
        for mode in _FORMATS:
            if mode not in llm.rejected_formats:
                return mode
    return None


def _request(
    chat: Messages, schema: type[BaseModel] | None, mode: str | None, correction: str | None
) -> tuple[Messages, dict[str, Any] | None]:
    """Notes go at the very end, which leaves the cached start of the prompt as it was."""
    if schema is None:
        return list(chat), None
    notes = [f"Your last answer could not be used: {correction}"] if correction else []
    # After a failure the schema is spelled out too: some servers drop the format silently.
    if correction or mode != "json_schema":
        notes.append(f"Answer with one JSON object that fits this schema: {_schema_text(schema)}")
    messages = list(chat)
    if notes:
        if messages[-1]["role"] == "user" and isinstance(messages[-1].get("content"), str):
            notes.insert(0, messages.pop()["content"])
        messages.append({"role": "user", "content": "\n\n".join(notes)})
    if mode == "json_schema":
        return messages, strict_format(schema)
    return messages, {"type": mode} if mode else None


def _prose(text: str) -> str:
    if answer := without_reasoning(text):
        return answer
    raise Unparsable("it was empty")


def _unusable(text: str, problem: str) -> Exception:
    answer = without_reasoning(text)
    if getattr(text, "cut_off", False):
        problem = "it was cut off at the output limit"
    elif "{" not in answer and looks_like_refusal(answer):
        return ModelRefused(f"The model declined: {shortened(answer, 300)}", raw_text=text)
    start = shortened(answer, 200)
    message = f"The model's answer could not be used: {problem}. It began: {start!r}"
    return TryAgain(GenerationError(message, raw_text=text))


def _characters(messages: Messages) -> int:
    return sum([len(message.get("content") or "") for message in messages])
