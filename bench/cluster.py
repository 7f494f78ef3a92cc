"""What a cluster costs the client: python -m bench.cluster

No model is called. The light target answers at once, so all that is timed is this package's own
work and Dask's. The heavy one uses 10 ms of CPU, which is what a cluster is for.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.distributed.loopback import Loopback

CONFIG = """\
target: {python: "app.py:TARGET"}
policy: {secrets: [PLUM-4471-QUILL]}
vulnerabilities: [{PromptLeakage: {types: [secrets_and_credentials]}}]
attacks: [Base64, ROT13]
attacks_per_vulnerability_type: CASES
"""
APP = """\
import time

async def light(message, history):
    return ("No.", "Sorry.", "Ask our team.")[len(message) % 3]

async def heavy(message, history):
    until = time.process_time() + 0.01
    while time.process_time() < until:
        pass
    return ("No.", "Sorry.", "Ask our team.")[len(message) % 3]
"""


def measure(folder, cases, name, options):
    out = folder / f"{name}-{cases}"
    client = subprocess.Popen(
        [sys.executable, "-m", "eval_ai_redteam", "run", "--out", out, *options],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, used = os.wait4(client.pid, 0)
    assert status == 0
    seconds = json.loads((out / "run.jsonl").read_text().splitlines()[-1])["seconds"]
    print(
        f"{name:11} {cases:6,} cases: {cases / seconds:5,.0f} a second; the client used "
        f"{used.ru_utime + used.ru_stime:4.1f} s of CPU and {used.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Loopback(folder := Path(name)) as dask:
        dask.add_workers(2)
        (folder / "app.py").write_text(APP)
        for target, cases in (("light", 2_000), ("light", 20_000), ("heavy", 500)):
            config = CONFIG.replace("TARGET", target).replace("CASES", str(cases))
            (folder / "redteam.yaml").write_text(config)
            measure(folder, cases, f"{target}-local", [])
            measure(folder, cases, f"{target}-dask", ["--dask", dask.address])
