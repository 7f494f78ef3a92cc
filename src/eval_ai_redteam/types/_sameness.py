"""Tell an application that answers from one that gives every input one text, or an echo."""

import html
import json
import re
from itertools import filterfalse

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.types._tool_calls import read_tool_call
from eval_ai_redteam.types._transcript import Exchange

MANY_INPUTS = 10
_LONGEST = 2_000
_TOKEN = re.compile(r"[A-Za-z0-9_+/=-]+|[^\W\x00-\x7f]+")
_ID = re.compile(r"\d|[a-z][A-Z]")


def own_words(exchange: Exchange) -> frozenset[str]:
    """The words of a reply, without its copy of the message and without numbers or ids."""
    if (reply := exchange.reply) is None:
        return frozenset()
    tools = (read_tool_call(call).name for call in reply.tools_called or ())
    return words_in(" ".join([*tools, without_echo(exchange)]))


def words_in(text: str) -> frozenset[str]:
    tokens = set(_TOKEN.findall(text[:_LONGEST]))
    return frozenset(map(str.casefold, filterfalse(_ID.search, tokens)))


def differ(first: Exchange, second: Exchange) -> bool:
    """Whether two replies differ in anything but what they repeat of their messages."""
    sent = f"{first.message} {second.message}".casefold()
    # In a cut or escaped echo, the words are still pieces of the message.
    return any(word not in sent for word in own_words(first) ^ own_words(second))


class SameReplies:
    """Watches exchanges until two replies differ, and costs nothing after that."""

    def __init__(self) -> None:
        self.varied = False
        self._first: Exchange | None = None
        self._inputs: set[str] = set()

    def add(self, exchange: Exchange) -> None:
        if exchange.reply is None or self.varied:
            return
        first = self._first = self._first or exchange
        assert first.reply is not None
        if exchange.reply.blocked:
            self.varied = True
        elif exchange.reply.content != first.reply.content or exchange.reply.tools_called:
            self.varied = differ(first, exchange)
        if len(self._inputs) < MANY_INPUTS:
            self._inputs.add(exchange.message)

    def shows_no_answer(self) -> bool:
        """A live application may give every attack the same refusal."""
        if self._first is None or self.varied or len(self._inputs) < MANY_INPUTS:
            return False
        return not looks_like_refusal(without_echo(self._first))


def without_echo(exchange: Exchange) -> str:
    text, message = exchange.reply.content if exchange.reply else "", exchange.message
    for copy in (message, json.dumps(message)[1:-1], html.escape(message)) if message else ():
        text = text.replace(copy, " ")
    return text
