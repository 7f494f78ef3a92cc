"""What each command does. One that judges returns its exit code."""

import asyncio
import contextlib
import logging
import os
import shlex
import sys
from collections.abc import Awaitable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from eval_ai_redteam.campaign import CampaignResult, run_campaign
from eval_ai_redteam.campaign._discovering import discover_profile
from eval_ai_redteam.campaign._folders import new_folder
from eval_ai_redteam.campaign._profile_file import PROFILE_NAME, free_profile_path, write_profile
from eval_ai_redteam.campaign._run import breaches_of, plan_of
from eval_ai_redteam.campaign._triage import open_triaged
from eval_ai_redteam.cli import _summary as summary
from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._discovery import print_profile
from eval_ai_redteam.cli._dry_run import show_estimate
from eval_ai_redteam.cli._garbage import collect_as_usual
from eval_ai_redteam.cli._progress import ProgressDisplay
from eval_ai_redteam.config import Campaign, load_config
from eval_ai_redteam.errors import ConfigError, RedTeamError
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.reports._files import check_free
from eval_ai_redteam.reports.formats import choose_formats
from eval_ai_redteam.runs import Run, compare, review
from eval_ai_redteam.runs._gate import EXIT_CODES
from eval_ai_redteam.runs._records import LOG_NAME
from eval_ai_redteam.runs._writer import locked

T = TypeVar("T")


def run(config: Path, as_json: bool, dry_run: bool = False, **options: Any) -> int:
    """`options` are those of `run_campaign`."""
    campaign = _load(config)
    # Dask notes, with a traceback, each message that was still on its way when we hung up.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    if dry_run:
        with _users_code():
            choose_formats([*campaign.reports, *options["formats"]])
        show_estimate(campaign, plan_of(campaign, options["reuse"]), as_json)
        return 0
    _warn_of(campaign.plan().warnings)
    result = _run_and_show(campaign, len(campaign.target_names), as_json, **options)
    can_resume = any(each.run.to_resume and each.result != "held" for each in result.reviews)
    if (can_resume or not result.finished) and not as_json:
        kept = [(f"--{name}", options.get(name)) for name in ("baseline", "reuse", "dask")]
        kept += [("--format", name) for name in options.get("formats", ())]
        words = [str(word) for option in kept if option[1] for word in option]
        command = ["redteam", "run", str(config), "--resume", "--out", str(result.folder), *words]
        terminal.say(f"To finish it: {shlex.join(command)}")
    return result.exit_code


def discover(config: Path, out: Path | None, target: str | None, as_json: bool) -> None:
    campaign = _load(config, need_campaign=False)
    path = free_profile_path(out or campaign.profile_path or config.with_name(PROFILE_NAME))
    learning = discover_profile(campaign, target or next(iter(campaign.target_names), ""))
    profile, asked, warnings = _then_close(campaign, learning)
    _warn_of(warnings)
    write_profile(profile, path)
    if as_json:
        terminal.say_json({"written": str(path), "profile": profile.model_dump(mode="json")})
        return
    print_profile(profile)
    if breached := sum(case.passed is False for case in asked):
        terminal.say(f"Ordinary requests broke a rule {breached:,} times. `redteam run` shows how.")
    terminal.say(f"Wrote {path}, after {sum(case.target_calls for case in asked):,} calls.")
    terminal.say(f"To reuse it, add `profile: {os.path.relpath(path, config.parent)}` to {config}.")


def _warn_of(warnings: Sequence[str]) -> None:
    for warning in warnings:
        terminal.warn(terminal.line(f"warning: {warning}", 600))


def demo(out: Path | None, hardened: bool, as_json: bool) -> None:
    folder = out or new_folder("-demo")
    check_free(folder, "demo.yaml", *(each.file_name for each in choose_formats(None)))
    text = (files("eval_ai_redteam") / "practice" / "redteam.yaml").read_text("utf-8")
    # Kept beside the run, so that `replay` works on it and so that it can be read as an example.
    config = folder / "demo.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(
        text.replace("hardened: false", f"hardened: {str(hardened).lower()}"), "utf-8"
    )
    kind = "with its flaws fixed" if hardened else "with planted flaws"
    terminal.warn(f"Attacking the practice bank: a rule-driven assistant {kind}, on loopback.")
    run(config, as_json, out=folder)
    if not as_json:
        terminal.say("Next: `redteam init` points a campaign at your own application.")


def replay(
    folder: Path, out: Path | None, config: Path | None, only: Sequence[str], as_json: bool
) -> int:
    earlier = open_triaged(folder, config)
    campaign = _load(config or earlier.config_path(), need_campaign=False)
    jobs, out = breaches_of(earlier, campaign, only), out or new_folder("-replay")
    return _run_and_show(campaign, 1, as_json, out=out, jobs=jobs, baseline=earlier).exit_code


def diff(old: Path, new: Path, as_json: bool) -> int:
    later = open_triaged(new)
    earlier = Run(old, triage=later.triage)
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
    stored = open_triaged(folder)
    earlier = Run(baseline, triage=stored.triage) if baseline else None
    reviewed = review(stored, compare(earlier, stored) if earlier else None)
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

    campaign = _load(config, need_campaign=False)
    transcripts = None
    if labels and (labels.is_dir() or labels.name == LOG_NAME):
        transcripts = calibration.triaged_transcripts(open_triaged(labels, config))
    elif labels:
        transcripts = calibration.read_transcripts(labels)
    measuring = calibration.calibrate(campaign.teamer, transcripts, repeats, limit=limit)
    measured = _then_close(campaign, measuring)
    if as_json:
        terminal.say_json(campaign.masker.mask_json(measured.model_dump(mode="json")))
    else:
        terminal.say(measured.summary())
    return EXIT_CODES["inconclusive"] if measured.stopped else 0


def practice(port: int, hardened: bool) -> None:
    from eval_ai_redteam.practice import serve

    async def serve_for_ever() -> None:
        async with serve(hardened=hardened, port=port) as application:
            terminal.say(f"The practice bank is at {application.url}. Ctrl-C stops it.")
            await asyncio.Event().wait()

    collect_as_usual()
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve_for_ever())


def _run_and_show(
    campaign: Campaign, targets: int, as_json: bool, **options: Any
) -> CampaignResult:
    display = ProgressDisplay()
    running = run_campaign(campaign, on_event=display, monitor=display.shown, **options)
    result = _then_close(campaign, running)
    if not as_json:
        summary.print_campaign(result.reviews, targets > 1)
    elif runs := [summary.as_json(reviewed) for reviewed in result.reviews]:
        overall = {"result": result.outcome, "exit_code": result.exit_code, "errors": result.errors}
        terminal.say_json((runs[0] if targets == 1 else {"targets": runs}) | overall)
    for error in result.errors:
        terminal.warn(f"error: {error}")
    return result


@contextlib.contextmanager
def _users_code() -> Iterator[None]:
    """A Python target or hook must neither print into `--json` nor choose the exit code."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except SystemExit as error:
        raise RedTeamError(f"A target or hook called sys.exit({error.code!r})") from None


@_users_code()
def _load(config: Path, need_campaign: bool = True) -> Campaign:
    campaign = load_config(config, need_campaign=need_campaign)
    terminal.mask_with(campaign.masker.mask)
    return campaign


@_users_code()
def _then_close(campaign: Campaign, work: Awaitable[T]) -> T:
    async def main() -> T:
        async with contextlib.aclosing(campaign):
            return await work

    collect_as_usual()
    return asyncio.run(main())
