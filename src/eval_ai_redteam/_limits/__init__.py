"""The one wrapper around every real call: it queues, counts, charges, times out and retries."""

from .case_meter import CaseMeter as CaseMeter
from .case_meter import TryAgain as TryAgain
from .endpoint import Endpoint as Endpoint
from .faults import classify as classify
from .faults import error_for_status as error_for_status
from .faults import retry_after as retry_after
from .run_meter import RunMeter as RunMeter
