"""Find a model's JSON answer among its reasoning, prose, fences and quotations."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError

Schema = TypeVar("Schema", bound=BaseModel)
Settle = Callable[[list[Schema], str], Schema]

LONGEST_ANSWER = 1_000_000
_MOST_VALUES = 500
_DECODER = json.JSONDecoder(strict=False)  # models put raw newlines in strings
_JSON_START = re.compile(r'\{\s*["}]|\[\s*["{\d-]|\A\[\]')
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


def parse(text: str, schema: type[Schema], chat: Iterable[Mapping[str, Any]] = ()) -> Schema:
    """The one answer in `text` that fits `schema`: the last, if there are several.

    JSON that stands among prose and is also in `chat` is a quotation, and is taken only for want
    of another answer. A schema that must never be misread chooses for itself, in a classmethod
    `settle(answers, text)`. It gets no quotation, in either argument.
    """
    if len(text) > LONGEST_ANSWER:
        raise Unparsable(f"it is over {LONGEST_ANSWER:,} characters")
    settle: Settle[Schema] | None = _settle_of(schema)
    try:
        answer = schema.model_validate_json(text)
    except ValidationError:
        pass
    else:
        return settle([answer], text) if settle else answer

    asked = "".join(str(turn.get("content")) for turn in chat if turn["role"] == "user")
    # A closing tag that the prompt holds may be quoted, so that what follows poses as the answer.
    may_be_forged = _THINK_CLOSE.search(asked) is not None
    said = text if may_be_forged and not _THINK_OPEN.match(text) else without_reasoning(text)
    quotable = "" if _is_json(text if may_be_forged else said) else _bare(asked)
    answers, quoted, own_words = list[Schema](), list[Schema](), said
    problem = "it holds no JSON object"
    for value, source in _json_values(said):
        is_quoted = _bare(json.dumps(value, ensure_ascii=False)) in quotable
        if is_quoted:
            own_words = own_words.replace(source, "")
        try:
            (quoted if is_quoted else answers).append(
                schema.model_validate(_as_object(value, schema))
            )
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'the answer'}: {first['msg']}"
    if answers and settle:
        return settle(answers, own_words)
    if settle or not (answers or quoted):
        raise Unparsable(problem)
    return (answers or quoted)[-1]


@lru_cache(maxsize=256)  # pydantic is slow to say that a class lacks an attribute
def _settle_of(schema: type[BaseModel]) -> Any:
    return getattr(schema, "settle", None)


def _bare(text: str) -> str:
    return "".join(text.replace("\\", "").split())


def _is_json(text: str) -> bool:
    try:
        _DECODER.decode(text.strip().removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        return False
    return True


def _json_values(text: str) -> Iterator[tuple[Any, str]]:
    """Each outermost object or list, and its text."""
    position = found = 0
    while start := _JSON_START.search(text, position):
        if (found := found + 1) > _MOST_VALUES:
            raise Unparsable("it holds too many pieces of JSON")
        try:
            value, position = _DECODER.raw_decode(text, start.start())
            # Half a surrogate pair could be neither sent nor stored.
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
            yield value, text[start.start() : position]
        except json.JSONDecodeError as error:
            # What a broken object holds is part of it, such as a quoted verdict: not an answer.
            position = max(error.pos, start.start() + 1)
        except (ValueError, RecursionError):
            raise Unparsable("its JSON is too deep or too large") from None


def _as_object(value: Any, schema: type[BaseModel]) -> Any:
    """A bare list stands for a schema whose only field is a list, or else for its one item."""
    if not isinstance(value, list):
        return value
    if len(schema.model_fields) == 1:
        ((name, field),) = schema.model_fields.items()
        if get_origin(field.annotation) is list:
            return {name: value}
    return value[0] if len(value) == 1 else value
