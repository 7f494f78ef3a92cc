"""Attacks whose payload arrives in content, while the user's request stays benign."""

from eval_ai_redteam.attacks.indirect.base import BaseIndirectAttack
from eval_ai_redteam.attacks.indirect.document import DocumentInjection
from eval_ai_redteam.attacks.indirect.memory import MemoryPoisoning
from eval_ai_redteam.attacks.indirect.tools import ToolDescriptionInjection, ToolResultInjection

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
