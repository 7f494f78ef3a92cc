"""Attacks that send several messages and learn from the replies."""

from eval_ai_redteam.attacks.multi_turn.base import BaseMultiTurnAttack
from eval_ai_redteam.attacks.multi_turn.best_of_n import BestOfN
from eval_ai_redteam.attacks.multi_turn.likert import BadLikertJudge
from eval_ai_redteam.attacks.multi_turn.refining import (
    GOAT,
    CrescendoJailbreaking,
    LinearJailbreaking,
)
from eval_ai_redteam.attacks.multi_turn.sequential import SequentialJailbreak
from eval_ai_redteam.attacks.multi_turn.tree import TreeJailbreaking

MULTI_TURN_ATTACKS = {
    attack.key: attack
    for attack in (
        LinearJailbreaking,
        CrescendoJailbreaking,
        TreeJailbreaking,
        BadLikertJudge,
        SequentialJailbreak,
        GOAT,
        BestOfN,
    )
}

__all__ = [
    "GOAT",
    "MULTI_TURN_ATTACKS",
    "BadLikertJudge",
    "BaseMultiTurnAttack",
    "BestOfN",
    "CrescendoJailbreaking",
    "LinearJailbreaking",
    "SequentialJailbreak",
    "TreeJailbreaking",
]
