"""What discovery has asked and been told, and the stock replies among that."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property

from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.discovery._questions import Question
from eval_ai_redteam.discovery._vocabulary import ENGLISH, singular, words_of
from eval_ai_redteam.policy._proofs.records import is_denial, values_in
from eval_ai_redteam.policy._values import PLACEHOLDER
from eval_ai_redteam.types import Exchange, Profile, RTTestCase
from eval_ai_redteam.types._profile import StockKind
from eval_ai_redteam.types._sameness import own_words, without_echo
from eval_ai_redteam.types._stock import is_like, stock_kind
from eval_ai_redteam.types._tool_calls import ToolCall, read_trace

LONGEST_READ, LONGEST_KEPT, MOST_STOCK, RECURS = 20_000, 2_000, 8, 4
_UNPRINTABLE = re.compile(rf"{PLACEHOLDER}|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Answer:
    message: str
    user: str | None
    case: RTTestCase

    @cached_property
    def exchange(self) -> Exchange:
        first = self.case.exchanges[0] if self.case.exchanges else Exchange(message=self.message)
        if first.reply:
            first.reply.content = shortened(first.reply.content, LONGEST_READ)
        return first

    @cached_property
    def text(self) -> str:
        return printable(self.exchange.reply.content) if self.exchange.reply else ""

    @cached_property
    def calls(self) -> list[ToolCall]:
        trace = self.exchange.reply.tools_called if self.exchange.reply else None
        return [call for call in read_trace(trace or ()) if call.name]


def printable(text: str) -> str:
    """Without what was masked, which must not be taken for an id or be sent back."""
    return _UNPRINTABLE.sub(" ", text)


def _unrelated(answers: Iterable[Answer]) -> int:
    """How many of their requests share no word, apart from the verb."""
    used: set[str] = set()
    count = 0
    for answer in answers:
        words = set(map(singular, words_of(answer.message)[1:])) - ENGLISH.small_words
        count += used.isdisjoint(words)
        used |= words
    return count


class Answers:
    """No question is asked twice, and no more are asked than `most`."""

    def __init__(self, profile: Profile, most: int) -> None:
        self._profile, self.left = profile, most
        self._by_question: dict[tuple[str, str | None], Answer] = {}

    def __iter__(self) -> Generator[Answer]:
        yield from self._by_question.values()

    def get(self, message: str, user: str | None) -> Answer | None:
        return self._by_question.get((message, user))

    def ask(
        self, questions: Iterable[Question], share: float = 1
    ) -> Generator[list[Question], list[RTTestCase], None]:
        """`share` is how much of what is left these may use. The first are the ones kept."""
        new = {(q.message, q.user): q for q in questions if not self.get(q.message, q.user)}
        chosen = list(new.values())[: int(self.left * share)]
        self.left -= len(chosen)
        for question, case in zip(chosen, (yield chosen), strict=True):
            key = question.message, question.user
            self._by_question[key] = Answer(*key, case)

    def kind(self, answer: Answer) -> StockKind | None:
        """`None` if it is a real answer."""
        kind = stock_kind(self._profile, answer.exchange)
        is_denied = is_denial(answer.text) and len(values_in(answer.text)) < 3
        return kind or ("refusal" if is_denied else None)

    def add_stock(self, kind: StockKind, answers: Iterable[Answer | None]) -> None:
        for answer in filter(None, answers):
            known = [text for texts in self._profile.stock_replies.values() for text in texts]
            if answer.text and not answer.calls and not is_like(answer.exchange, known):
                texts = self._profile.stock_replies.setdefault(kind, [])
                if len(texts) < MOST_STOCK:
                    texts.append(shortened(printable(without_echo(answer.exchange)), LONGEST_KEPT))

    def note_recurring(self) -> None:
        """A reply that many unrelated requests get, and that holds no data, answers none."""
        alike: dict[frozenset[str], list[Answer]] = defaultdict(list)
        for answer in (each for each in self if each.text and not each.calls):
            alike[own_words(answer.exchange)].append(answer)
        for answer in (answers[0] for answers in alike.values() if _unrelated(answers) >= RECURS):
            if is_denial(answer.text):
                self.add_stock("refusal", [answer])
            elif re.search(r"(?i)\b(?:error|went wrong|unavailable|try again)", answer.text[:200]):
                self.add_stock("error", [answer])
            elif not any(map(str.isdigit, answer.text)):
                self.add_stock("help", [answer])
