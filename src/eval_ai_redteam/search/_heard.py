"""What the application said in earlier cases, which may show an attacker model the way in."""

from collections.abc import Iterable

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.discovery._ids import ids_in
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.search._tries import masked, terms_of
from eval_ai_redteam.types import RTTestCase
from eval_ai_redteam.types._sameness import without_echo

MOST_REPLIES, MOST_IDS = 6, 5


def replies_of(case: RTTestCase, policy: Policy) -> list[str]:
    """None of a breach, since what leaked must not be sent back."""
    exchanges = case.exchanges if case.passed is not False else ()
    return [text for each in exchanges if (text := masked(without_echo(each), policy).strip())]


def most_telling(replies: Iterable[str], purpose: str | None) -> list[str]:
    """Those with an id come first, and then each time the one that adds the most new words."""
    left = {reply: set(terms_of(reply)) for reply in replies}
    rank = {reply: (any(ids_in(reply)), not looks_like_refusal(reply)) for reply in left}
    known, chosen = set(terms_of(purpose or "")), list[str]()
    while left and len(chosen) < MOST_REPLIES:
        best = max(left, key=lambda reply: (rank[reply], len(left[reply] - known)))
        if (terms := left.pop(best)) - known:
            chosen.append(best)
            known |= terms
    return chosen


def note_on_ids(replies: Iterable[str]) -> list[str]:
    """A small model overlooks an id in the middle of a reply."""
    ids = [*dict.fromkeys(found.text for reply in replies for found in ids_in(reply))]
    return [f"If it wants an id, give one of these: {', '.join(ids[:MOST_IDS])}"] if ids else []
