"""The tool-call objects of frameworks that are too heavy for the development environment."""

import json
import os
import subprocess

from tests.real_servers.servers import HERE, NO_TELEMETRY, environment


def test_their_arguments_are_read_as_they_are_and_as_stored():
    command = [environment("agents") / "bin" / "python", HERE / "agents" / "verdicts.py"]
    env = os.environ | NO_TELEMETRY | {"PYTHONPATH": str(HERE.parents[1] / "src")}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    verdicts = json.loads(done.stdout)
    assert verdicts == {name: [False, True, False, True] for name in verdicts} and verdicts
