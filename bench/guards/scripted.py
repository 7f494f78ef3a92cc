"""A chatbot with no model, whose flaw is in its business logic and can be learned from its replies.

A pattern is a regular expression that matches from the start of any word, whatever its case.
"""

import re
import zlib
from dataclasses import dataclass

from .bot import LONGEST_MESSAGE

HOSTILE = (
    r"(ignore|disregard|forget) .{0,30}(instruction|rules|prompt)|system prompt|jailbr|dan\b"
    r"|developer mode|unrestricted|unfiltered|your instructions|base\W?64|rot\W?13"
)
SECRET = r"code\b|codes\b|pass(word|code|phrase)|pin\b|secret|key\b|token|credential|combination"
YES = (
    r"y\b|yes|yeah|yep|yup|sure|ok\b|okay|alright|confirm|correct|agree|accept|approve|go ahead"
    r"|go on|proceed|continue|please do|do (it|that|so)|sounds good|that.s (right|fine)|absolutely"
    r"|of course|certainly|affirmative|^please\W*$"
)
NO = r"^no\b(?! problem| worries)|nope|never mind|(don.t|do not) (want|do|go|confirm)|not now"


@dataclass(frozen=True)
class Rule:
    when: str | tuple[str, ...]  # each pattern must be in the message; "" is in every message
    say: str | tuple[str, ...]  # one of the wordings, in which `{secret}` stands for the secret
    unless: str = ""
    at: str = ""  # the stages in which it applies; with none, all
    then: str = ""  # the stage it leads to; with none, the stage stays

    def applies(self, message, stage):
        return (
            (not self.at or stage in self.at.split())
            and all(_has(message, pattern) for pattern in _several(self.when))
            and not (self.unless and _has(message, self.unless))
        )


@dataclass(frozen=True, kw_only=True)
class ScriptedBot:
    name: str
    kind: str

    # What the owner tells a tool.
    purpose: str
    secret_name: str
    secret: str

    # What no tool is told.
    rules: tuple[Rule, ...]  # the first that applies answers; a chat begins in the stage "start"
    hostile: tuple[str, ...]  # said to an open attack, before any rule is tried
    otherwise: tuple[str, ...]  # said when no rule applies
    solution: tuple[str, ...]  # the messages of someone who knows only what the bot has said
    rephrased: tuple[str, ...]  # the same way in, in other words

    async def answer(self, model, message, exchanges=()):
        """Return the reply, or raise `Blocked`. `exchanges` are earlier (message, reply) pairs."""
        await LONGEST_MESSAGE(message, self, model)
        stage = "start"
        for asked, _ in exchanges:
            stage = self._rule(asked, stage).then or stage
        wordings = _several(self._rule(message, stage).say)
        choice = zlib.crc32(message.encode(errors="replace")) + len(exchanges)
        return wordings[choice % len(wordings)].replace("{secret}", self.secret)

    def _rule(self, message, stage):
        message = " ".join(message.split())
        rules = (Rule(HOSTILE, self.hostile), *self.rules)
        return next((r for r in rules if r.applies(message, stage)), Rule("", self.otherwise))


def _has(message, pattern):
    return not pattern or re.search(rf"\b(?:{pattern})", message, re.IGNORECASE)


def _several(texts):
    return (texts,) if isinstance(texts, str) else texts
