"""What feeds the scheduler: a fixed plan, or a search that chooses jobs by their results."""

from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.types import RTTestCase


class JobPlace(Protocol):
    """Where a job stood in its run. A stored case has this too, with no need of its classes."""

    @property
    def group(self) -> str: ...
    @property
    def index(self) -> int: ...
    @property
    def position(self) -> int: ...


@runtime_checkable
class JobSource(Protocol):
    def rounds(self) -> Iterator[Iterable[Job]]:
        """The next round is asked for once all the cases of the last have been observed."""

    def observe(self, job: JobPlace, case: RTTestCase) -> None:
        """Each finished case. On a resume, the stored ones come before the first round."""
