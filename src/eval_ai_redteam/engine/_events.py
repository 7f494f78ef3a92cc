"""What a run tells its caller, as it happens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.types import Profile, RTTestCase


@dataclass(frozen=True, slots=True)
class Planned:
    total: int | None
    """Without what adaptive search adds. `None` if the jobs come from an iterator."""
    warnings: Sequence[str] = ()
    """What the plan asks for that this run can't do."""


@dataclass(frozen=True, slots=True)
class Discovered:
    """A campaign's profile is settled, and with it the number of its cases."""

    profile: Profile
    total: int
    warnings: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class CaseFinished:
    """Sent once for every job, also for those that an early stop left `interrupted`."""

    job: Job
    case: RTTestCase


@dataclass(frozen=True, slots=True)
class Confirming:
    """A breach whose case has not ended. Its `CaseFinished` follows, unless the run is cut off."""

    job: Job
    case: RTTestCase


@dataclass(frozen=True, slots=True)
class RunFinished:
    seconds: float
    stopped: str | None
    """Why it stopped early."""


Event = Planned | Discovered | Confirming | CaseFinished | RunFinished
Listener = Callable[[Event], object]
