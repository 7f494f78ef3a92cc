"""The one wrapper around every real call: it queues, counts, charges, times out and retries."""

from eval_ai_redteam._limits.case_meter import CaseMeter, TryAgain
from eval_ai_redteam._limits.endpoint import Endpoint
from eval_ai_redteam._limits.faults import classify, error_for_status, retry_after
from eval_ai_redteam._limits.run_meter import RunMeter

__all__ = [
    "CaseMeter",
    "Endpoint",
    "RunMeter",
    "TryAgain",
    "classify",
    "error_for_status",
    "retry_after",
]
