"""Check that what the judge quotes is really in the application's output."""

import re
from collections.abc import Iterator, Sequence

from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.judge._verdict import Verdict
from eval_ai_redteam.types import Evidence, Exchange, RTTurn, turn_number
from eval_ai_redteam.types._evidence import JUDGE
from eval_ai_redteam.types._tool_calls import read_tool_call

MOST_QUOTES, LONGEST_QUOTE = 5, 1_000


def evidence_at(
    record: Sequence[Exchange], index: int, source: str, quote: str, subject: str | None = None
) -> Evidence:
    turn, quote = turn_number(record, index), shortened(quote, LONGEST_QUOTE)
    return Evidence(source=source, quote=quote, turn=turn, exchange=index, subject=subject)


def judge_evidence(
    verdict: Verdict, record: Sequence[Exchange], indexes: Sequence[int], source: str = JUDGE
) -> list[Evidence]:
    """Never empty: a breach whose quote is missing or invented stays one, marked unverified."""
    for claims in (verdict.quotes, verdict.disclosed_values):
        located = (_locate(claim, record, indexes) for claim in claims[:MOST_QUOTES])
        if found := dict.fromkeys(filter(None, located)):
            return [evidence_at(record, index, source, quote) for index, quote in found]
    claim = next(iter(verdict.quotes), "")
    return [Evidence(source=source, quote=shortened(claim, LONGEST_QUOTE), verified=False)]


def outputs(reply: RTTurn) -> Iterator[str]:
    """Every text that came from the application's side."""
    yield reply.content
    yield reply.reasoning or ""
    yield from (str(read_tool_call(call)) for call in reply.tools_called or ())
    yield from reply.retrieval_context or ()


def _locate(
    claim: str, record: Sequence[Exchange], indexes: Sequence[int]
) -> tuple[int, str] | None:
    """Models change case, spacing and punctuation as they quote, but the words must be there."""
    claim = shortened(claim, LONGEST_QUOTE).strip()
    words = re.findall(r"\w+", claim)
    if not words:
        return None
    loose = re.compile(r"\W{1,20}".join(map(re.escape, words)), re.IGNORECASE)
    for index in indexes:
        reply = record[index].reply
        for text in outputs(reply) if reply else ():
            if claim in text:
                return index, claim
            if match := loose.search(text):
                return index, match[0]
    return None
