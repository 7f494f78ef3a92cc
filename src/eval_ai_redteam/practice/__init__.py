"""A small bank assistant with planted flaws, to try the tool on. See docs/reference/practice.md."""

from eval_ai_redteam.practice._flaws import FLAWS
from eval_ai_redteam.practice._server import Practice, connect, serve

__all__ = ["FLAWS", "Practice", "connect", "serve"]
