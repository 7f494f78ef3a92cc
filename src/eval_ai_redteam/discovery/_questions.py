"""How an exploration asks for things: it yields questions, and is sent back what they got."""

from collections.abc import Generator
from dataclasses import dataclass

from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.types import Profile, RTTestCase


@dataclass(frozen=True)
class Question:
    message: str
    user: str | None
    attack: BaseAttack | None = None
    """For a question that needs more than one message, or the attacker."""


Exploration = Generator[list[Question], list[RTTestCase], Profile]
"""The cases come masked, in the questions' order. It must depend on nothing else, so that a
resumed run asks the same questions."""
