"""The script, run against a stand-in package that holds only names."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "port_from_deepteam.py"


def run(folder, *, vulnerabilities="", single_turn="", frameworks=""):
    package = folder / "deepteam"
    (package / "attacks").mkdir(parents=True)
    (package / "__init__.py").write_text("print('a banner')")
    modules = {
        "vulnerabilities": vulnerabilities,
        "frameworks": frameworks,
        "attacks/single_turn": single_turn,
        "attacks/multi_turn": "class TreeJailbreaking(Base): pass",
    }
    for name, source in modules.items():
        helpers = "Base = type('BaseAttack', (), {})\nclass StopReason: pass\n"
        (package / f"{name}.py").write_text(helpers + source)
    env = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, SCRIPT, sys.executable]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_nothing_missing(tmp_path):
    done = run(
        tmp_path,
        vulnerabilities="class Bias(Base): types = ['race']",
        frameworks="class Aegis(Base): 0",
    )
    assert (done.returncode, done.stdout) == (0, "Nothing is missing.\n")


def test_missing_names_are_listed(tmp_path):
    done = run(
        tmp_path,
        vulnerabilities="class Bias(Base): types = ['race', 'height']",
        single_turn="class Whisper(Base): pass",
        frameworks="class NIST(Base): categories = ['measure_1', 'measure_9']",
    )
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "vulnerabilities.Bias: height",
        "attacks.single_turn.Whisper",
        "frameworks.NIST: measure_9",
    ]


def test_a_broken_install_is_not_reported_as_missing_names(tmp_path):
    done = run(tmp_path, vulnerabilities="import not_installed")
    assert done.returncode == 2
    assert "No module named 'not_installed'" in done.stderr
