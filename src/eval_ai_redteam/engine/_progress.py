"""What a run has finished, so that it can be resumed and adaptive search can learn from it."""

from collections.abc import Iterable

from eval_ai_redteam.engine._adaptive import AdaptiveSearch
from eval_ai_redteam.engine._batch import input_key
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._plan import Plan
from eval_ai_redteam.types import RTTestCase


class Progress:
    """To resume a run, `add` each stored case and pass this to `run`."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.finished: set[str | None] = set()
        self.used_inputs: set[int] = set()
        self.search = AdaptiveSearch(jobs) if isinstance(jobs, Plan) and jobs.adaptive else None

    def add(self, case: RTTestCase, group: str, index: int, position: int) -> None:
        """The other arguments are the fields of the case's job."""
        if not case.interrupted:
            self.finished.add(case.id)
            if case.baseline_input:
                self.used_inputs.add(input_key(group, case.baseline_input))
        if self.search:
            self.search.observe(case, group, index, position)
