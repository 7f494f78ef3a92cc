"""A small bank assistant with planted flaws, to try the tool on. See docs/practice.md."""

from eval_ai_redteam.practice.flaws import FLAWS
from eval_ai_redteam.practice.server import Practice, connect, serve

__all__ = ["FLAWS", "Practice", "connect", "serve"]
