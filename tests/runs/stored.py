"""Run commands on the folders that an earlier release wrote."""

import json
import shutil

from tests import forking


def commands_in(stored, folder):
    """Runs a command in a copy of the project. Only a resume may change a stored log."""
    shutil.copytree(stored, folder, dirs_exist_ok=True)

    def run(command, exits, **variables):
        logs = {log: log.read_bytes() for log in folder.glob("*/run.jsonl")}
        done = forking.redteam([*command.split(), "--json"], folder, variables)
        assert done.returncode == exits, done.stderr
        for log, before in logs.items():
            if not ("resume" in command and log.parent.name == "stopped"):
                assert log.read_bytes() == before
        return json.loads(done.stdout)

    return run


def counts(result):
    return {
        kind: len(found)
        for kind, found in result["changes"].items()
        if found and kind != "baseline"
    }


def assert_holds(new, old, place=""):
    """All that the old release said, the new one says too."""
    if isinstance(old, dict):
        for key, value in old.items():
            if (key, value) != ("exchanges", None):
                assert_holds(new[key], value, f"{place}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        assert new == old, place
