"""Plan a campaign as jobs, and run them."""

from eval_ai_redteam.engine.events import CaseFinished, Event, Planned, RunFinished
from eval_ai_redteam.engine.generation import input_key
from eval_ai_redteam.engine.job import Job
from eval_ai_redteam.engine.plan import Plan
from eval_ai_redteam.engine.teamer import RedTeamer, Targets

__all__ = [
    "CaseFinished",
    "Event",
    "Job",
    "Plan",
    "Planned",
    "RedTeamer",
    "RunFinished",
    "Targets",
    "input_key",
]
