"""Run folders: write one as cases finish, read it back, compare two, and decide the exit code."""

from eval_ai_redteam.runs.changes import compare
from eval_ai_redteam.runs.gate import Review, review
from eval_ai_redteam.runs.reader import Run
from eval_ai_redteam.runs.records import Changes, Finding, Gate, Header, StoredCase, Waiver
from eval_ai_redteam.runs.replay import replay_jobs, reuse_from
from eval_ai_redteam.runs.writer import RunLog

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
