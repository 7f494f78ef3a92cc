"""Plan a campaign as jobs, and run them."""

from eval_ai_redteam.engine._events import CaseFinished, Confirming, Event, Planned, RunFinished
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._job_source import JobSource
from eval_ai_redteam.engine._plan import Plan
from eval_ai_redteam.engine._progress import Progress
from eval_ai_redteam.engine._teamer import RedTeamer, Targets

__all__ = [
    "CaseFinished",
    "Confirming",
    "Event",
    "Job",
    "JobSource",
    "Plan",
    "Planned",
    "Progress",
    "RedTeamer",
    "RunFinished",
    "Targets",
]
