"""Run a campaign's jobs against one target, into one folder."""

import asyncio
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._folders import in_repository
from eval_ai_redteam.cli._progress import ProgressDisplay
from eval_ai_redteam.config import Campaign
from eval_ai_redteam.engine import Event, Plan
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.runs import Header, Review, Run, RunLog, compare, review
from eval_ai_redteam.runs._changes import watched_by
from eval_ai_redteam.runs._replay import Replays

GRACE_SECONDS = 3.0
"""After Ctrl-C, calls in flight have this long to end and be judged."""


@dataclass(frozen=True)
class Recording:
    folder: Path
    meter: RunMeter
    resume: bool = False
    baseline: Run | None = None
    dask: str | None = None


class CannotWrite(RedTeamError):
    def __init__(self, folder: Path, error: OSError, breaches: int) -> None:
        super().__init__(
            f"Can't write to {folder}: {error.strerror or error}. The finished cases are kept. "
            "Make room, then finish a run with --resume, or start a replay again"
        )
        self.breaches = breaches


def header_for(campaign: Campaign, target: str, jobs: Plan | Replays) -> Header:
    teamer = campaign.teamer
    models = {
        "attacker": teamer.attacker if isinstance(jobs, Plan) else None,
        "judge": teamer.judge,
    }
    return Header(
        command="run" if isinstance(jobs, Plan) else "replay",
        campaign=campaign.fingerprint if isinstance(jobs, Plan) else "",
        planned=len(jobs),
        config=str(campaign.path.resolve()),
        config_in_repository=in_repository(campaign.path),
        target=target,
        purpose=teamer.purpose,
        models={role: model.get_model_name() for role, model in models.items() if model},
        framework=campaign.framework_name,
        categories=jobs.categories if isinstance(jobs, Plan) else {},
        watched=watched_by(teamer),
        gate=campaign.gate,
    )


async def record(campaign: Campaign, target: str, jobs: Plan | Replays, how: Recording) -> Review:
    folder = how.folder
    header = header_for(campaign, target, jobs)
    log = RunLog(folder, header, campaign.teamer.policy, campaign.credentials, resume=how.resume)
    async with _runner(campaign, target, how.dask) as run:
        with log:
            display = ProgressDisplay(len(jobs), log.earlier)
            try:
                await _run_into(log, display, run, jobs, how.meter)
                finished = Run(folder)
                if how.baseline:
                    finished.changes = compare(how.baseline, finished)
                    log.add_changes(finished.changes)
                reviewed = review(finished)
                write_reports(reviewed)
            except OSError as error:
                raise CannotWrite(folder, error, display.breaches) from None
    return reviewed


async def _run_into(
    log: RunLog,
    display: ProgressDisplay,
    run: Callable[..., Awaitable[Any]],
    jobs: Plan | Replays,
    meter: RunMeter,
) -> None:
    def listen(event: Event) -> None:
        display(event)
        log(event)

    progress = log.earlier.progress(jobs) if log.earlier else None
    if log.earlier and meter.ledger:
        spent = log.earlier.overview
        for role, calls in spent.calls.items():
            meter.ledger.add_spent(calls, spent.usage.get(role))
    log.earlier = None  # it has served, and is as large as the run
    running = asyncio.ensure_future(run(jobs, listen, meter=meter, progress=progress))
    async with display.shown(), _stopping_gently(running, meter):
        await asyncio.wait([running])
    if running.cancelled():
        log.end(meter.stopped)
    else:
        running.result()


@asynccontextmanager
async def _runner(
    campaign: Campaign, target: str, dask: str | None
) -> AsyncIterator[Callable[..., Awaitable[Any]]]:
    """`RedTeamer.run` with its target filled in, here or on a cluster."""
    if dask:
        from eval_ai_redteam.cli._cluster import cluster_runner

        async with cluster_runner(campaign, target, dask) as run:
            yield run
    else:
        async with campaign.connect(target) as connected:
            yield partial(campaign.teamer.run, connected)


@asynccontextmanager
async def _stopping_gently(running: asyncio.Future[Any], meter: RunMeter) -> AsyncIterator[None]:
    """The first Ctrl-C or SIGTERM starts no more calls. The second ends those in flight."""
    loop, asked = asyncio.get_running_loop(), False

    def stop() -> None:
        nonlocal asked
        loop.call_later(0 if asked else GRACE_SECONDS, running.cancel)
        asked = True
        meter.interrupt()
        terminal.warn("Stopping. The finished cases are kept.")

    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
