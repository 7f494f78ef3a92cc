"""Plan a campaign as jobs, and run them."""

from eval_ai_redteam.engine.events import CaseFinished, Confirming, Event, Planned, RunFinished
from eval_ai_redteam.engine.job import Job
from eval_ai_redteam.engine.plan import Plan
from eval_ai_redteam.engine.progress import Progress
from eval_ai_redteam.engine.teamer import RedTeamer, Targets

__all__ = [
    "CaseFinished",
    "Confirming",
    "Event",
    "Job",
    "Plan",
    "Planned",
    "Progress",
    "RedTeamer",
    "RunFinished",
    "Targets",
]
