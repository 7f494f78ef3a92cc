"""Plan a campaign as jobs, and run them."""

from ._events import CaseFinished as CaseFinished
from ._events import Confirming as Confirming
from ._events import Discovered as Discovered
from ._events import Event as Event
from ._events import Planned as Planned
from ._events import RunFinished as RunFinished
from ._job import Job as Job
from ._job_source import JobSource as JobSource
from ._plan import Plan as Plan
from ._progress import Progress as Progress
from ._teamer import RedTeamer as RedTeamer
from ._teamer import Targets as Targets
