"""Choose the folder that a run is written to."""

import re
import time
from collections.abc import Sized
from pathlib import Path

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.runs._records import LOG_NAME

RUNS = Path("redteam-runs")


def new_folder(label: str = "") -> Path:
    """Made at once, so that two runs begun in the same second can't both take it."""
    name = time.strftime("%Y%m%d-%H%M%S") + label
    folder, number = RUNS / name, 1
    while True:
        try:
            folder.mkdir(parents=True)
            return folder
        except FileExistsError:
            number += 1
            folder = RUNS / f"{name}-{number}"


def folder_of(top: str | Path, target: str, targets: Sized) -> Path:
    return Path(top, target) if len(targets) > 1 else Path(top)


def latest_of(*fingerprints: str) -> Path:
    """The newest default folder that holds a run of this campaign."""
    for folder in sorted(RUNS.glob("*"), reverse=True):
        for log in [*folder.glob(LOG_NAME), *folder.glob(f"*/{LOG_NAME}")]:
            with log.open("rb") as lines:
                if re.search("|".join(fingerprints).encode(), lines.readline()):
                    return folder
    raise ConfigError(
        f"{RUNS}/ has no run of this campaign to resume. Name its folder with --out; if the "
        "campaign has changed since, start a new run"
    )


def in_repository(path: Path) -> str:
    """The path as code scanning wants it: from the root of its repository."""
    path = path.resolve()
    root = next((folder for folder in path.parents if (folder / ".git").exists()), path.parent)
    return path.relative_to(root).as_posix()
