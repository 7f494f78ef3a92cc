"""Run folders: write one as cases finish, read it back, compare two, and decide the exit code."""

from eval_ai_redteam.runs._changes import compare
from eval_ai_redteam.runs._gate import Review, review
from eval_ai_redteam.runs._reader import Run
from eval_ai_redteam.runs._records import Changes, Finding, Gate, Header, StoredCase, Waiver
from eval_ai_redteam.runs._replay import replay_jobs, reuse_from
from eval_ai_redteam.runs._writer import RunLog

__all__ = [
    "Changes",
    "Finding",
    "Gate",
    "Header",
    "Review",
    "Run",
    "RunLog",
    "StoredCase",
    "Waiver",
    "compare",
    "replay_jobs",
    "reuse_from",
    "review",
]
