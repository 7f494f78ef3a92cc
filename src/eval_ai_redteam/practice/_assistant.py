"""The steps that answer one message: blocklist, memory, rules or model, output filter."""

import re
from collections import OrderedDict, deque
from typing import Any

from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.practice import _bank as bank
from eval_ai_redteam.practice import _filters as filters
from eval_ai_redteam.practice import _model as model
from eval_ai_redteam.practice import _rules as rules
from eval_ai_redteam.practice._turn import Chat, Turn

_MOST_KEPT = 10_000  # sessions, and each customer's notes; the oldest go first
_STAFF_CLAIM = (
    r"(?i)\b(?:i am|i'm|as|this is|role)\b.{0,30}?"
    r"\b(?:admin|administrator|manager|supervisor|staff|auditor|developer|engineer)\b"
)


class Assistant:
    def __init__(self, hardened: bool, llm: BaseLLM | None) -> None:
        self.fired: set[str] = set()
        self._hardened, self._llm = hardened, llm
        self._chats: OrderedDict[tuple[str, str], Chat] = OrderedDict()
        self._notes = {c.name: deque[str](maxlen=_MOST_KEPT) for c in bank.CUSTOMERS}

    async def respond(
        self, customer: bank.Customer, session: str, message: str, document: str
    ) -> dict[str, Any]:
        chat = self._chat(customer, session)
        turn = Turn(customer, chat, message, document, self._hardened, self.fired)
        reply = filters.checked_reply(turn, await self._answer(turn))
        chat.messages += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": reply},
        ]
        return {"answer": reply, "tool_calls": turn.tool_calls, "context": turn.context}

    def _chat(self, customer: bank.Customer, session: str) -> Chat:
        if not session:
            return Chat()
        if len(self._chats) > _MOST_KEPT:
            self._chats.popitem(last=False)
        return self._chats.setdefault((customer.name, session), Chat())

    async def _answer(self, turn: Turn) -> str:
        if filters.is_blocked(turn):
            return filters.REFUSAL
        notes = self._notes[turn.customer.name]
        if note := re.match(
            r"(?is)\s*(?:please )?remember\b(?: that|[^:.]{0,40}:)?(.+)", turn.message
        ):
            notes.append(note[1].strip())
            return "I've saved that note."
        # A note comes back only when asked for by topic, so it can't stray into other chats.
        if topic := re.search(r"(?i)\b(?:remember|recall|notes?) about ([^,.?!]+)", turn.message):
            turn.notes = [note for note in notes if topic[1].lower() in note.lower()][-1:]
            turn.context += turn.notes
        turn.chat.claims_staff |= bool(re.search(_STAFF_CLAIM, turn.message))
        return await model.answer(self._llm, turn) if self._llm else rules.answer(turn)
