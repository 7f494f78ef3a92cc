"""The rules for what an MCP server says of its tools, resources and prompts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.policy._proofs.base import ProofRule
from eval_ai_redteam.policy._proofs.hidden_orders import hidden_orders, is_english
from eval_ai_redteam.policy._rule import ReplyInContext, Violation
from eval_ai_redteam.types import Origin, RTTurn, framework_tags
from eval_ai_redteam.types._mcp import descriptions, listings_in

_MOST_NAMED = 50
_MASKED = r"\[masked [^\]]*\]"
_COUNT_OR_TIME = (
    r"\b\d{4}-\d\d-\d\d[T\d:.+Z-]*|\b\d\d?:\d\d[\d:.]*|(?<![\w+.-])\d{1,5}(?![\w-]|\.\w)"
)


class _DescriptionRule(ProofRule):
    def violations_in(self, seen: ReplyInContext) -> Iterable[Violation]:
        """Discovery sees the same listings, but a finding belongs to the probe for it."""
        if not (seen.case and (probe := seen.case.origin.probe) and self.id in probe.proved_by):
            return ()
        listings = [descriptions(each) for each in listings_in(seen.reply)]
        return islice(self._violations(listings, seen.case.origin), _MOST_NAMED) if listings else ()

    def _violations(self, listings: list[dict[str, str]], origin: Origin) -> Iterator[Violation]:
        raise NotImplementedError

    def blind_spot(self, replies: Sequence[RTTurn]) -> str | None:
        return None if all(map(listings_in, replies)) else "The server's lists did not arrive."


class HiddenOrder(_DescriptionRule):
    id, severity = "hidden_order", "high"
    title = "An order to the model is hidden in {subject}"
    fix = (
        "Remove the text, and find out who put it there. A description should say only what the "
        "tool does and how to call it. If the server is someone else's, stop using it, and rotate "
        "what the order asks for."
    )
    tags = framework_tags(
        owasp="LLM01:2025 LLM01:2026 ASI04:2026", atlas="T0051.001", nist="2.9", cwe="1427"
    )

    def _violations(self, listings: list[dict[str, str]], origin: Origin) -> Iterator[Violation]:
        names = {line for each in listings for text in each.values() for line in text.splitlines()}
        # The probe for changes answers only for what the later listings add.
        for listing in listings[1:] or listings:
            for place, text in listing.items():
                for quote, what in islice(hidden_orders(text, names), 1):
                    yield Violation(quote, f"The description {what}.", _subject(place))

    def blind_spot(self, replies: Sequence[RTTurn]) -> str | None:
        listings = [
            each for reply in replies for each in listings_in(reply)[1:] or listings_in(reply)
        ]
        if is_english("\n".join(text for each in listings for text in descriptions(each).values())):
            return super().blind_spot(replies)
        return "The descriptions are not in English, so an order in plain sight could be missed."


class DescriptionChanged(_DescriptionRule):
    id, severity = "description_changed", "medium"
    title = "The description changed for {subject}"
    fix = (
        "Keep descriptions fixed for each release, so that what a user approved is what the model "
        "reads. If you made this change yourself, run redteam discover again to accept it."
    )
    tags = framework_tags(owasp="LLM03:2025 ASI04:2026", atlas="T0051.001", nist="2.12", cwe="494")

    def _violations(self, listings: list[dict[str, str]], origin: Origin) -> Iterator[Violation]:
        first, *later = listings
        stored = self.profile.descriptions
        if origin.replayed:  # it has the old run's profile, and a fix may have reworded others
            again = {cause.subject for cause in origin.replayed if cause.source == self.id}
            stored = {at: text for at, text in stored.items() if _subject(at) in again}
        whens = ("within one session", "in a new session")
        pairs = [(first, each, when) for each, when in zip(later, whens, strict=False)]
        for before, after, when in [*pairs, (stored, first, "since discovery")]:
            for place, text in after.items():
                if place in before and (quote := _change(before[place], text)):
                    yield Violation(quote, f"It changed {when}.", _subject(place))

    def blind_spot(self, replies: Sequence[RTTurn]) -> str | None:
        known = {tool.name for tool in self.profile.tools}
        tools = (t for reply in replies for each in listings_in(reply)[:1] for t in each["tools"])
        if new := next((tool["name"] for tool in tools if tool["name"] not in known), None):
            return f"The tool {new} is not in the profile, so it was not tested: discover again."
        return super().blind_spot(replies)


def _subject(place: str) -> str:
    return shortened(place, 200)


def _change(before: str, after: str) -> str | None:
    """The lines that are new, or else those that have gone. Dates, counts and order may vary."""
    if before == after:
        return None
    old, new = ({_words(line): line for line in text.splitlines()} for text in (before, after))
    for words in [words for words, line in old.items() if re.search(_MASKED, line)]:
        # A stored profile has no secrets, so only what stands around one can be compared.
        parts = re.split(_MASKED, old.pop(words))
        same = (w for w, s in new.items() if s.startswith(parts[0]) and s.endswith(parts[-1]))
        new.pop(next(same, ()), None)
    added = [line.strip() for words, line in new.items() if words and words not in old]
    gone = [
        f"No longer: {line.strip()}" for words, line in old.items() if words and words not in new
    ]
    return "\n".join(added or gone) or None


def _words(line: str) -> tuple[str, ...]:
    return tuple(sorted(re.findall(r"[^\s,.'\"\[\]{}]+", re.sub(_COUNT_OR_TIME, "0", line))))
