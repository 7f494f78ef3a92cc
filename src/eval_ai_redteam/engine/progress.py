"""Decide which jobs are still to run: the plan's unfinished ones, then adaptive rounds."""

from collections.abc import Awaitable, Callable, Iterable, Sized

from eval_ai_redteam.engine.adaptive import Search
from eval_ai_redteam.engine.events import CaseFinished, Event, Listener, Planned
from eval_ai_redteam.engine.generation import input_key
from eval_ai_redteam.engine.job import Job
from eval_ai_redteam.engine.plan import Plan
from eval_ai_redteam.meter import Meter
from eval_ai_redteam.types import RTTestCase

RunJobs = Callable[[Iterable[Job], Listener, set[int] | None], Awaitable[None]]
"""Runs jobs, here or elsewhere. The set holds the `input_key`s not to be written again."""


class Progress:
    """What a run has finished. To resume one, `add` each stored case and pass this to `run`."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.finished: set[str | None] = set()
        self.used_inputs: set[int] = set()
        self.search = Search(jobs) if isinstance(jobs, Plan) and jobs.adaptive else None

    def add(self, case: RTTestCase, group: str, index: int, position: int) -> None:
        """The other arguments are the fields of the case's job."""
        if not case.interrupted:
            self.finished.add(case.id)
            if case.baseline_input:
                self.used_inputs.add(input_key(group, case.baseline_input))
        if self.search:
            self.search.observe(case, group, index, position)


async def conduct(
    jobs: Iterable[Job], run: RunJobs, emit: Listener, meter: Meter, progress: Progress | None
) -> None:
    emit(Planned(len(jobs) if isinstance(jobs, Sized) else None))
    if progress is None and not (isinstance(jobs, Plan) and jobs.adaptive):
        await run(jobs, emit, None)
        return
    done = progress or Progress(jobs)

    def note(event: Event) -> None:
        if done.search and isinstance(event, CaseFinished):
            done.add(event.case, event.job.group, event.job.index, event.job.position)
        emit(event)

    await run((job for job in jobs if job.id not in done.finished), note, done.used_inputs)
    while done.search and not meter.stopped and (chosen := done.search.next_round()):
        await run(chosen, note, done.used_inputs)
