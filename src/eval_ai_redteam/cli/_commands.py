"""What each command does. One that judges returns its exit code."""

import asyncio
import contextlib
import shlex
import sys
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from eval_ai_redteam.cli import _summary as summary
from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._dry_run import show_estimate
from eval_ai_redteam.cli._folders import check_free, latest_of, new_folder
from eval_ai_redteam.cli._recording import CannotWrite, Recording, record
from eval_ai_redteam.config import Campaign, load_config
from eval_ai_redteam.errors import ConfigError, RedTeamError
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.reports import write_comparison, write_reports
from eval_ai_redteam.runs import Review, Run, compare, replay_jobs, reuse_from, review
from eval_ai_redteam.runs._gate import EXIT_CODES
from eval_ai_redteam.runs._records import LOG_NAME
from eval_ai_redteam.runs._writer import locked

T = TypeVar("T")


@dataclass(frozen=True)
class RunOptions:
    out: Path | None = None
    resume: bool = False
    baseline: Path | None = None
    reuse: Path | None = None
    dask: str | None = None

    def to_resume(self, config: Path, folder: Path) -> str:
        """The command that finishes the run, with the options that it began with."""
        kept = {"--baseline": self.baseline, "--reuse": self.reuse, "--dask": self.dask}
        words = [str(word) for option in kept.items() if option[1] for word in option]
        return shlex.join(["redteam", "run", str(config), "--resume", "--out", str(folder), *words])


def run(config: Path, options: RunOptions, dry_run: bool, as_json: bool) -> int:
    campaign, masker = _load(config)
    if dry_run:
        plan = campaign.plan()
        if options.reuse:
            earlier = _folder_of(campaign, options.reuse, campaign.target_names[0])
            plan.reuse = reuse_from(Run(earlier), masker)
        show_estimate(campaign, plan, as_json)
        return 0
    return _finish(campaign, _run_targets(campaign, masker, options), as_json, options)


def demo(out: Path | None, hardened: bool, as_json: bool) -> None:
    folder = out or new_folder("-demo")
    check_free(folder, "demo.yaml")
    text = (files("eval_ai_redteam") / "practice" / "redteam.yaml").read_text("utf-8")
    # Kept beside the run, so that `replay` works on it and so that it can be read as an example.
    config = folder / "demo.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(
        text.replace("hardened: false", f"hardened: {str(hardened).lower()}"), "utf-8"
    )
    kind = "with its flaws fixed" if hardened else "with planted flaws"
    terminal.warn(f"Attacking the practice bank: a rule-driven assistant {kind}, on loopback.")
    run(config, RunOptions(folder), dry_run=False, as_json=as_json)
    if not as_json:
        terminal.say("Next: `redteam init` points a campaign at your own application.")


def replay(
    folder: Path, out: Path | None, config: Path | None, only: Sequence[str], as_json: bool
) -> int:
    earlier = Run(folder)
    campaign, masker = _load(config or earlier.config_path(), need_campaign=False)
    target = earlier.target_among(campaign.target_names)
    jobs = replay_jobs(earlier, masker, campaign.attacks, only)

    async def send() -> list[Review]:
        into, meter = out or new_folder("-replay"), campaign.teamer.new_meter()
        check_free(into)
        return [await record(campaign, target, jobs, Recording(into, meter, baseline=earlier))]

    return _finish(campaign, send(), as_json)


def diff(old: Path, new: Path, as_json: bool) -> int:
    earlier, later = Run(old), Run(new)
    changes = compare(earlier, later)
    reviewed = review(later, changes)
    if as_json:
        terminal.say_json(summary.as_json(reviewed))
    else:
        summary.print_changes(changes)
        terminal.say(terminal.line(reviewed.headline, 500))
    return reviewed.exit_code


def report(
    folder: Path, out: Path | None, formats: list[str] | None, baseline: Path | None, as_json: bool
) -> None:
    stored = Run(folder)
    reviewed = review(stored, compare(Run(baseline), stored) if baseline else None)
    if out and out.resolve() != stored.folder.resolve() and (out / LOG_NAME).exists():
        raise ConfigError(f"{out} holds another run, whose reports would be overwritten")
    with _users_code(), locked(out or stored.folder):
        written = [str(path) for path in write_reports(reviewed, formats or None, out)]
    if as_json:
        terminal.say_json(summary.as_json(reviewed) | {"written": written})
    else:
        summary.print_review(reviewed)
        terminal.say("\n".join(f"Wrote {path}" for path in written))


def calibrate(
    config: Path, labels: Path | None, repeats: int, limit: int | None, as_json: bool
) -> int:
    from eval_ai_redteam import calibration

    campaign, masker = _load(config, need_campaign=False)
    transcripts = calibration.read_transcripts(labels) if labels else None
    measuring = calibration.calibrate(campaign.teamer, transcripts, repeats, limit=limit)
    measured = _then_close(campaign, measuring)
    if as_json:
        terminal.say_json(masker.mask_json(measured.model_dump(mode="json")))
    else:
        terminal.say(measured.summary())
    return EXIT_CODES["inconclusive"] if measured.stopped else 0


def practice(port: int, hardened: bool) -> None:
    from eval_ai_redteam.practice import serve

    async def serve_for_ever() -> None:
        async with serve(hardened=hardened, port=port) as application:
            terminal.say(f"The practice bank is at {application.url}. Ctrl-C stops it.")
            await asyncio.Event().wait()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve_for_ever())


async def _run_targets(campaign: Campaign, masker: Masker, options: RunOptions) -> list[Review]:
    """Several targets take turns under one cap, and are all sent the first one's attacks."""
    names, teamer, plan = campaign.target_names, campaign.teamer, campaign.plan()
    baselines = {
        name: Run(_folder_of(campaign, options.baseline, name)) if options.baseline else None
        for name in names
    }
    if options.reuse:
        plan.reuse = reuse_from(Run(_folder_of(campaign, options.reuse, names[0])), masker)
    out = options.out or (latest_of(campaign.fingerprint) if options.resume else new_folder())
    folders = {name: _folder_of(campaign, out, name) for name in names}
    for folder in () if options.resume else [*folders.values(), out]:
        check_free(folder)

    reviews: list[Review] = []
    ledger = teamer.new_meter().ledger
    for name, folder in folders.items():
        meter = teamer.new_meter()
        meter.ledger = ledger
        resume = options.resume and (not reviews or (folder / LOG_NAME).exists())
        how = Recording(folder, meter, resume, baselines[name], options.dask)
        reviews.append(await record(campaign, name, plan, how))
        if meter.stopped and meter.stopped_by != "target":
            break
        if len(reviews) == 1 < len(names) and teamer.attacker:
            plan.reuse = reuse_from(reviews[0].run, masker)
    if len(names) > 1:
        write_comparison(reviews, out)
    return reviews


def _finish(
    campaign: Campaign,
    work: Awaitable[list[Review]],
    as_json: bool,
    options: RunOptions | None = None,
) -> int:
    """A replay has no `options`: it goes to one target, and is not resumed."""
    try:
        reviews = _then_close(campaign, work)
    except CannotWrite as error:
        terminal.warn(f"error: {error}")
        return EXIT_CODES["breached" if error.breaches else "inconclusive"]
    results = {reviewed.result for reviewed in reviews}
    targets = len(campaign.target_names) if options else 1
    is_unfinished = len(reviews) < targets or any(reviewed.run.stopped for reviewed in reviews)
    if is_unfinished:
        results.add("inconclusive")
    worst = next(result for result in EXIT_CODES if result in results)
    if as_json:
        runs = [summary.as_json(reviewed) for reviewed in reviews]
        terminal.say_json(runs[0] if targets == 1 else {"result": worst, "targets": runs})
        return EXIT_CODES[worst]
    for reviewed in reviews:
        terminal.say(f"\n== {reviewed.run.header.target}" if targets > 1 else "")
        summary.print_review(reviewed)
        terminal.say(f"Report: {reviewed.run.folder / 'report.html'}")
    if targets > 1:
        terminal.say()
        summary.print_comparison(reviews)
    if options and is_unfinished:
        first = reviews[0].run.folder
        out = first.parent if targets > 1 else first
        terminal.say(f"To finish it: {options.to_resume(campaign.path, out)}")
    return EXIT_CODES[worst]


@contextlib.contextmanager
def _users_code() -> Iterator[None]:
    """A Python target or hook must neither print into `--json` nor choose the exit code."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except SystemExit as error:
        raise RedTeamError(f"A target or hook called sys.exit({error.code!r})") from None


@_users_code()
def _load(config: Path, need_campaign: bool = True) -> tuple[Campaign, Masker]:
    campaign = load_config(config, need_campaign=need_campaign)
    masker = Masker(campaign.teamer.policy, campaign.credentials)
    terminal.mask_with(masker.mask)
    return campaign, masker


@_users_code()
def _then_close(campaign: Campaign, work: Awaitable[T]) -> T:
    async def main() -> T:
        async with contextlib.aclosing(campaign):
            return await work

    return asyncio.run(main())


def _folder_of(campaign: Campaign, folder: Path, target: str) -> Path:
    return folder / target if len(campaign.target_names) > 1 else folder
