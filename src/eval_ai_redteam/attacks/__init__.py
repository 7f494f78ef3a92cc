"""Ways to deliver an adversarial input."""

from eval_ai_redteam.attacks.base import BaseAttack, Exploitability

__all__ = ["BaseAttack", "Exploitability"]
