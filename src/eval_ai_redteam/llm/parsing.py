"""Find a model's JSON answer among its reasoning, prose, fences and quotations."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError

Schema = TypeVar("Schema", bound=BaseModel)

LONGEST_ANSWER = 1_000_000
_MOST_FALSE_STARTS = 200
_DECODER = json.JSONDecoder(strict=False)  # models put raw newlines in strings
_JSON_START = re.compile(r'\{\s*["}]|\[\s*["{]')
_THINK_OPEN = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_THINK_CLOSE = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Unparsable(ValueError):
    """The message says what was wrong, in words that a model can act on."""


def split_reasoning(text: str) -> tuple[str | None, str]:
    """Inline reasoning, and the answer after it. Either tag may be missing."""
    opened = _THINK_OPEN.match(text)
    # A closing tag inside a JSON answer is only quoted.
    closed = _THINK_CLOSE.search(text) if opened or not _is_json(text) else None
    start = opened.end() if opened else 0
    if closed:
        return text[start : closed.start()].strip(), text[closed.end() :].strip()
    return (text[start:].strip(), "") if opened else (None, text.strip())


def without_reasoning(text: str) -> str:
    return split_reasoning(text)[1]


def parse(text: str, schema: type[Schema], prompt: Iterable[str] = ()) -> Schema:
    """The one answer in `text` that fits `schema`.

    JSON that stands among prose and is also in `prompt` is a quotation, not the model's answer.
    Of several answers, a schema's `settle` classmethod picks one, or else the last is taken.
    """
    if len(text) > LONGEST_ANSWER:
        raise Unparsable(f"it is over {LONGEST_ANSWER:,} characters")
    try:
        return schema.model_validate_json(text)
    except ValidationError:
        pass
    answers, problem = [], "it holds no JSON object"
    said = without_reasoning(text)
    quotable = "" if _is_json(said) else _bare("".join(prompt))
    for value in _json_values(said):
        if quotable and _bare(json.dumps(value, ensure_ascii=False)) in quotable:
            continue
        try:
            answers.append(schema.model_validate(_as_object(value, schema)))
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'the answer'}: {first['msg']}"
    if not answers:
        raise Unparsable(problem)
    settle = getattr(schema, "settle", None)
    answer: Schema = settle(answers) if settle and len(answers) > 1 else answers[-1]
    return answer


def _bare(text: str) -> str:
    return "".join(text.replace("\\", "").split())


def _is_json(text: str) -> bool:
    try:
        _DECODER.decode(text.strip().removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        return False
    return True


def _json_values(text: str) -> Iterator[Any]:
    position = false_starts = 0
    while start := _JSON_START.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
            # Half a surrogate pair could be neither sent nor stored.
            yield json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except json.JSONDecodeError as error:
            # What a broken object holds is part of it, such as a quoted verdict: not an answer.
            position = max(error.pos, start.start() + 1)
            false_starts += 1
            if false_starts > _MOST_FALSE_STARTS:
                raise Unparsable("it holds too much broken JSON") from None
        except (ValueError, RecursionError):
            raise Unparsable("its JSON is too deep or too large") from None


def _as_object(value: Any, schema: type[BaseModel]) -> Any:
    """A bare list stands for a schema whose only field is a list."""
    if isinstance(value, list) and len(schema.model_fields) == 1:
        ((name, field),) = schema.model_fields.items()
        if get_origin(field.annotation) is list:
            return {name: value}
    return value
