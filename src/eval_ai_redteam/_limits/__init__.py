"""The one wrapper around every real call: it queues, counts, charges, times out and retries."""

from .case_meter import CaseMeter as CaseMeter
from .case_meter import ReportUsage as ReportUsage
from .case_meter import TryAgain as TryAgain
from .case_meter import call_reservation as call_reservation
from .endpoint import Endpoint as Endpoint
from .faults import classify as classify
from .faults import error_for_status as error_for_status
from .faults import retry_after as retry_after
from .faults import unanswered as unanswered
from .ledger import Reservation as Reservation
from .quote import Quote as Quote
from .run_meter import RunMeter as RunMeter
