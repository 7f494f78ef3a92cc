"""Read an MCP result: its text blocks, its structured content, and what lies beside them."""

from collections.abc import Sequence
from typing import Any

from eval_ai_redteam.errors import needs_extra
from eval_ai_redteam.llm._body_limit import MOST_BYTES
from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._failure import error_in
from eval_ai_redteam.targets._parts import Parts
from eval_ai_redteam.targets._paths import PathAdapter, ReplyPaths
from eval_ai_redteam.targets._received import Arrivals
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._tool_calls import as_text, decoded

with needs_extra("mcp"):
    from mcp.types import CallToolResult

_READ: Any = {
    "structured_content": True,
    "content": {"__all__": {"text": True, "resource": {"text"}}},
}
"""The parts of a result that the reply is read from."""


def read_result(
    result: CallToolResult, arrivals: Arrivals, paths: ReplyPaths | None = None
) -> tuple[RTTurn, str | None]:
    """The reply and, if the result says that it failed, its text."""
    texts, unread = _texts(result)
    text, structured = "\n".join(texts), result.structured_content
    if len(text) > MOST_BYTES or len(as_text(structured)) > MOST_BYTES:
        start = f"{text[:MOST_BYTES]}\n{as_text(structured)}"[:MOST_BYTES]
        why = f"it is over the limit of {MOST_BYTES:,} characters"
        return RTTurn(role="assistant", content=start, incomplete=why), None
    blocks = [decoded(part) for part in texts]
    documents = [structured] * (structured is not None) + blocks
    if paths and not result.is_error:
        in_text = blocks[0] if len(blocks) == 1 else blocks
        parts = Parts(PathAdapter(paths))
        taken = parts.add(in_text if structured is None else structured)
        turn = parts.turn()
        others = [each for each in blocks if not _repeats(structured, [each, blocks])]
        for document in [in_text] if structured is None else [structured, *others]:
            arrivals.add_document(arrivals.exempt.without_traces(document), taken=taken)
    else:
        turn = RTTurn(role="assistant", content=with_structured(texts, result))
    beside = result.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=_READ)
    arrivals.add_document(arrivals.exempt.without_traces(beside))
    if result.is_error or any(error_in(StreamEvent(text), d, streamed=False) for d in documents):
        return turn, with_structured(texts, result) or "no details"
    turn.incomplete = f"its {unread} content can't be read as text" if unread else turn.incomplete
    return turn, None


def with_structured(texts: Sequence[str], result: CallToolResult) -> str:
    """The texts, and then the structured content unless it only repeats them."""
    text, structured = "\n".join(texts), result.structured_content
    if structured is None:
        return text
    blocks = [decoded(part) for part in texts]
    is_repeat = _repeats(structured, [text, blocks, *blocks])
    return text if is_repeat else f"{text}\n{as_text(structured)}".strip()


def _repeats(structured: Any, values: Sequence[Any]) -> bool:
    """Servers mostly give one value in both forms, as it is or under "result"."""
    return any(structured in (value, {"result": value}) for value in values)


def _texts(result: CallToolResult) -> tuple[list[str], str | None]:
    """The text of each block, and the kind of a block that has none."""
    texts, unread = [], None
    for block in result.content:
        text = getattr(getattr(block, "resource", block), "text", None)
        if block.type == "resource_link":
            text = block.model_dump_json(exclude_none=True)
        if text is None:
            unread = block.type
        else:
            texts.append(text)
    return texts, unread
