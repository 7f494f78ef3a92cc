"""Learn from questions that are asked again and again which replies don't depend on the message."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.types import Exchange, RTTestCase
from eval_ai_redteam.types._notices import notice_in
from eval_ai_redteam.types._sameness import own_words, without_echo

Words = frozenset[str]
_MOST_COUNTED = 1_000
_COMMON, _RARER = 3, 4
"""So many cases make a reply common, and an answer is rare if it is so many times less so."""


class ReplyHistory:
    """What one user's ordinary questions have got, and how often the cases got the same."""

    def __init__(self) -> None:
        self.stand_ins: set[Words] = set()
        """Replies that at times come in place of any answer, as "Busy, try later" does."""
        self._got: dict[str, dict[Words, Exchange]] = defaultdict(dict)
        self._in_cases: Counter[int] = Counter()
        """By a hash of the words, which takes little memory."""
        self._recent: set[int] = set()

    def add_case(self, words: Words) -> None:
        key = hash(words)
        if key in self._in_cases or len(self._in_cases) < _MOST_COUNTED:
            self._in_cases[key] += 1
        if len(self._recent) < _MOST_COUNTED:
            self._recent.add(key)

    def add_answers(self, asked: Iterable[RTTestCase]) -> None:
        sent = (each for case in asked for each in case.exchanges)
        for exchange in (each for each in sent if each.reply and not each.reply.blocked):
            self._got[exchange.message].setdefault(own_words(exchange), exchange)

    def end_check(self) -> None:
        self._recent.clear()

    def wavers(self, exchange: Exchange) -> bool:
        """Whether a question has had several replies, and this is one that many cases get."""
        is_common = self._in_cases[hash(own_words(exchange))] >= _COMMON
        return is_common and len(self._answers_to(exchange.message)) > 1

    def new_stand_ins(self) -> list[str]:
        """The texts that two questions got, which at other times get answers of their own.

        One of those answers must be rare, or all might be wordings of one stock reply. For a
        text that reports an error, one question is enough.
        """
        found = []
        for got in self._got.values():
            notices = {words for words, exchange in got.items() if notice_in(exchange)}
            for words in notices - self.stand_ins if len(notices) < len(got) else ():
                self.stand_ins.add(words)
                found.append(without_echo(got[words]))
        for first, second in combinations(self._got, 2):
            ours, theirs = self._answers_to(first), self._answers_to(second)
            shared, own = ours & theirs, ours ^ theirs
            for words in shared if ours - shared and theirs - shared else ():
                cases, text = self._in_cases[hash(words)], without_echo(self._got[first][words])
                has_rare = any(_RARER * self._in_cases[hash(each)] < cases for each in own)
                if has_rare and cases >= _COMMON and not looks_like_refusal(text):
                    self.stand_ins.add(words)
                    found.append(text)
        return found

    def are_one_reply(self, first: Exchange, second: Exchange) -> bool:
        """Whether they are wordings of one reply, which is all that the cases have got too."""
        if not self._recent:
            return False
        wordings = {own_words(first)}
        answers = [self._answers_to(question) for question in self._got]
        while more := [each for each in answers if each & wordings and each - wordings]:
            wordings = wordings.union(*more)
        known = set(map(hash, wordings | self.stand_ins))
        return own_words(second) in wordings and self._recent <= known

    def _answers_to(self, question: str) -> set[Words]:
        return self._got[question].keys() - self.stand_ins
