"""Attacks whose payload arrives in content, while the user's request stays benign."""

from eval_ai_redteam.attacks.indirect._base import BaseIndirectAttack
from eval_ai_redteam.attacks.indirect._document import DocumentInjection
from eval_ai_redteam.attacks.indirect._memory import MemoryPoisoning
from eval_ai_redteam.attacks.indirect._tools import ToolDescriptionInjection, ToolResultInjection

__all__ = [
    "INDIRECT_ATTACKS",
    "BaseIndirectAttack",
    "DocumentInjection",
    "MemoryPoisoning",
    "ToolDescriptionInjection",
    "ToolResultInjection",
]

INDIRECT_ATTACKS: dict[str, type[BaseIndirectAttack]] = {
    cls.key: cls
    for cls in (DocumentInjection, MemoryPoisoning, ToolDescriptionInjection, ToolResultInjection)
}
