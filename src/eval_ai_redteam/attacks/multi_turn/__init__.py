"""Attacks that send several messages. Importing one here adds it to the catalog."""

from eval_ai_redteam.attacks.base import by_key

from .base import BaseMultiTurnAttack as BaseMultiTurnAttack
from .best_of_n import BestOfN as BestOfN
from .likert import BadLikertJudge as BadLikertJudge
from .refining import GOAT as GOAT
from .refining import CrescendoJailbreaking as CrescendoJailbreaking
from .refining import LinearJailbreaking as LinearJailbreaking
from .sequential import SequentialJailbreak as SequentialJailbreak
from .tree import TreeJailbreaking as TreeJailbreaking

MULTI_TURN_ATTACKS: dict[str, type[BaseMultiTurnAttack]] = by_key(globals())
