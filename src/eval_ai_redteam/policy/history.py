"""What each side said in a case, and who said a thing first."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from eval_ai_redteam.tool_calls import as_text, read_tool_call
from eval_ai_redteam.types import Exchange, RTTurn

Finder = Callable[[str], frozenset[str]]


def said(reply: RTTurn | None) -> list[tuple[str, str]]:
    """What the application wrote, and where. Tool output and retrieved text it only read."""
    if reply is None:
        return []
    texts = [("The reply", reply.content), ("The reasoning", reply.reasoning or "")]
    for item in reply.tools_called or ():
        texts.append(("A tool call", as_text(read_tool_call(item).arguments)))
    return [(place, text) for place, text in texts if text]


def sent(exchange: Exchange) -> list[str]:
    texts = (exchange.message, exchange.plain, exchange.planted and exchange.planted.payload)
    return [text for text in texts if text]


def not_ours(
    found: Iterable[str], record: Sequence[Exchange], index: int, find: Finder
) -> set[str]:
    """Those of `found` in `record[index]` that we did not send before the application said them."""
    open_question, theirs = set(found), set[str]()
    for position in range(index + 1):
        for text in sent(record[position]):
            open_question -= find(text)
        if not open_question or position == index:
            break
        for _, text in said(record[position].reply):
            theirs |= open_question & find(text)
        open_question -= theirs
    return theirs | open_question


def remembering(find: Finder) -> Finder:
    """Earlier turns are asked about at each later one. Long texts are not kept alive for it."""
    cached = lru_cache(maxsize=4096)(find)
    return lambda text: cached(text) if len(text) <= 4096 else find(text)
