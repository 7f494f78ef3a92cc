"""A second signal ends the process, whatever the target is doing."""

import os
import pty
import signal
import subprocess
import time

import pytest

from eval_ai_redteam.runs import Run
from tests.lab import ONE_TYPE, REDTEAM, SECRETS, wait_for

APP = """
import asyncio, os, pathlib, sqlite3, time
ENDLESS = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"
pathlib.Path("calls").touch()

async def chat(message, history):
    with open("calls", "a") as calls:
        calls.write(".")
    await asyncio.sleep(0.01)
    if os.path.getsize("calls") > 12 and not os.path.exists("mended"):
        pathlib.Path("stuck").touch()
        {hang}
    return ["We open at nine.", "We close at five.", "Delivery is free."][len(message) % 3]
"""


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("hang", "second"),
    [
        ("time.sleep(600)", signal.SIGINT),
        ("sqlite3.connect(':memory:').execute(ENDLESS)", signal.SIGTERM),
        ("await asyncio.to_thread(time.sleep, 600)", signal.SIGINT),
    ],
    ids=["a-blocking-call", "inside-c", "a-thread-that-never-ends"],
)
def test_a_second_signal_ends_a_stuck_run_which_can_be_resumed(lab, hang, second):
    (lab.folder / "app.py").write_text(APP.format(hang=hang))
    campaign = {"vulnerabilities": ONE_TYPE, "attacks_per_vulnerability_type": 20}
    lab.write(target={"python": "app.py:chat"}, policy=SECRETS, max_concurrent=1, **campaign)
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [REDTEAM, "run", "--out", "out"],
        cwd=lab.folder,
        env=os.environ | {"TERM": "xterm"},
        stdout=subprocess.DEVNULL,
        stderr=terminal,
    )
    try:
        wait_for((lab.folder / "stuck").exists)
        process.send_signal(signal.SIGINT)
        time.sleep(0.3)
        assert process.poll() is None
        process.send_signal(second)
        assert process.wait(60) == 128 + second
        shown = b""
        while b"--resume runs the rest" not in shown:
            shown += os.read(screen, 65_536)
    finally:
        process.kill()
        process.wait()
        os.close(screen)
        os.close(terminal)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l") >= 0
    assert any(stored.case.score for stored in Run(lab.folder / "out").cases())
    (lab.folder / "mended").touch()
    assert lab.cli("run", "--out", "out", "--resume").returncode == 0
