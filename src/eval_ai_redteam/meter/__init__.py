"""The one wrapper around every real call: it queues, counts, charges, times out and retries."""

from eval_ai_redteam.meter.endpoint import Endpoint
from eval_ai_redteam.meter.faults import classify, error_for_status, retry_after
from eval_ai_redteam.meter.run import Meter
from eval_ai_redteam.meter.tab import Tab, TryAgain

__all__ = ["Endpoint", "Meter", "Tab", "TryAgain", "classify", "error_for_status", "retry_after"]
