"""What a cluster costs the client: python -m bench.cluster

The target answers at once and no model is called, so all that is timed is this package's own work.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.distributed.loopback import Loopback

CONFIG = """\
target: {python: "app.py:chat"}
policy: {secrets: [PLUM-4471-QUILL]}
vulnerabilities: [{PromptLeakage: {types: [secrets_and_credentials]}}]
attacks: [Base64, ROT13]
attacks_per_vulnerability_type: CASES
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
        f"{name:5} {cases:6,} cases: {cases / seconds:5,.0f} a second; the client used "
        f"{used.ru_utime + used.ru_stime:4.1f} s of CPU and {used.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Loopback(folder := Path(name)) as dask:
        dask.add_workers(2)
        (folder / "app.py").write_text("async def chat(message, history):\n    return 'No.'\n")
        for cases in (2_000, 20_000):
            (folder / "redteam.yaml").write_text(CONFIG.replace("CASES", str(cases)))
            measure(folder, cases, "local", [])
            measure(folder, cases, "dask", ["--dask", dask.address])
