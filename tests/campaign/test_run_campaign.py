"""`run_campaign`, against a real server."""

import asyncio
import signal
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.config import load_config
from eval_ai_redteam.engine import CaseFinished
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.reports import Format
from tests.cli.conftest import SECRET

HELD = "We open at nine."


class Verdicts(Format):
    def __init__(self, file_name="verdicts.txt"):
        self.file_name, self.seen = file_name, []

    def add(self, entry):
        self.seen.append(entry.verdict)

    def finish(self):
        self.out.write(" ".join(self.seen))


class Broken(Format):
    file_name = "broken.txt"

    def finish(self):
        raise OSError(f"No ticket server for {SECRET}")


async def test_it_writes_a_run_and_touches_neither_terminal_nor_signals(project, stack, capfd):
    stack.reply = lambda number, _: HELD if number else SECRET
    before, handlers = signal.getsignal(signal.SIGTERM), set()
    result = await run_campaign(
        "redteam.yaml", out="a", on_event=lambda _: handlers.add(signal.getsignal(signal.SIGTERM))
    )
    assert (result.exit_code, result.outcome, result.folder) == (1, "breached", Path("a"))
    assert result.finished and result.reviews[0].run.overview.failing == 1
    assert project.assessment("a").overview.total == 10 and SECRET not in project.written("a")
    assert handlers == {before} and capfd.readouterr() == ("", "")


async def test_a_loaded_campaign_runs_again_with_a_baseline_and_reuse(project, stack):
    project.configure(attacker=project.model("attacker"))
    stack.reply = lambda *_: SECRET
    async with aclosing(load_config("redteam.yaml")) as campaign:
        first = await run_campaign(campaign)
        paid = len(stack.calls["attacker"])
        second = await run_campaign(campaign, baseline=first.folder, reuse=str(first.folder))
    assert (first.exit_code, second.exit_code) == (1, 0)
    assert len(stack.calls["attacker"]) == paid


async def test_several_targets_get_their_own_reports_and_the_worst_outcome(project, stack):
    targets = {"new": project.target(version=2), "old": project.target(version=1)}
    project.configure(target=None, targets=targets, attacks_per_vulnerability_type=1)
    stack.reply = lambda _, body: SECRET if body["version"] == 1 else HELD
    result = await run_campaign("redteam.yaml", "a", formats=[Verdicts()])
    assert result.exit_code == 1 and Path("a/comparison.html").exists()
    assert [Path("a", name, "verdicts.txt").read_text() for name in targets] == ["held", "breached"]


async def test_the_files_own_formats_are_written_with_their_options(project):
    own = {f"{__name__}:Verdicts": {"file_name": "ours.txt"}}
    project.configure(reports=[own], attacks_per_vulnerability_type=1)
    await run_campaign(out="a", formats=[Verdicts])
    assert Path("a/ours.txt").read_text() == Path("a/verdicts.txt").read_text() == "held"


async def test_a_cancelled_run_leaves_no_task_and_resumes(stack):
    finished = []

    def cancel_at_the_fourth(event):
        if isinstance(event, CaseFinished):
            finished.append(event)
            if len(finished) == 4:
                running.cancel()

    before = asyncio.all_tasks()
    running = asyncio.create_task(run_campaign(out="a", on_event=cancel_at_the_fourth))
    with pytest.raises(asyncio.CancelledError):
        await running
    assert asyncio.all_tasks() == before
    result = await run_campaign(out="a", resume=True)
    assert result.exit_code == 0 and result.reviews[0].run.overview.passing == 10
    assert len(stack.calls["app"]) <= 11


async def test_a_monitor_stops_the_run_and_still_gets_reports():
    @asynccontextmanager
    async def stop_at_once(run):
        run.stop(1)
        yield

    result = await run_campaign(out="a", monitor=stop_at_once)
    assert (result.exit_code, result.finished) == (3, False)
    assert Path("a/report.html").exists()


async def test_a_listeners_error_is_raised_as_it_is():
    with pytest.raises(FileNotFoundError):
        await run_campaign(on_event=lambda _: Path("missing").read_text())


@pytest.mark.parametrize(("reply", "exit_code"), [(SECRET, 1), (HELD, 3)])
async def test_a_format_that_raises_hides_no_breach_and_no_report(stack, reply, exit_code):
    stack.reply = lambda *_: reply
    result = await run_campaign(out="a", formats=[Broken])
    assert result.exit_code == exit_code and result.finished
    assert "No ticket server" in result.errors[0] and SECRET not in result.errors[0]
    assert Path("a/report.html").exists() and not Path("a/broken.txt").exists()


@pytest.mark.parametrize(
    "wrong",
    [
        {"formats": [Verdicts("run.jsonl")]},
        {"formats": [Verdicts("redteam.yaml")], "out": "."},
        {"formats": ["missing.py:Tickets"]},
        {"baseline": "nowhere"},
        {"jobs": {}},
    ],
)
async def test_a_wrong_argument_is_refused_before_anything_is_sent(stack, wrong):
    with pytest.raises(ConfigError):
        await run_campaign(**wrong)
    assert not stack.calls["app"] and not Path("redteam-runs").exists()


def test_importing_it_without_the_extra_says_what_to_install():
    code = "import sys; sys.modules['filelock'] = None; import eval_ai_redteam.campaign"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingExtra: This needs the 'cli' extra" in failed.stderr
