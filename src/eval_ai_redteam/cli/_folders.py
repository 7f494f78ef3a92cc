"""Choose the folder that a run is written to."""

import itertools
import time
from pathlib import Path

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.reports import FORMATS
from eval_ai_redteam.reports.formats import COMPARISON_FILES
from eval_ai_redteam.runs._records import LOG_NAME
from eval_ai_redteam.runs._writer import refuse_to_overwrite

RUNS = Path("redteam-runs")


def new_folder(label: str = "") -> Path:
    """Made at once, so that two runs begun in the same second can't both take it."""
    name = time.strftime("%Y%m%d-%H%M%S") + label
    for number in itertools.count(1):
        folder = RUNS / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def check_free(folder: Path, *also_written: str) -> None:
    """A run overwrites no other run, and no file of the user's that has a report's name."""
    if folder.is_file():
        raise ConfigError(f"{folder} is a file. Name a folder to write to")
    refuse_to_overwrite(folder)
    reports = (kind.file_name for kind in FORMATS.built_in.values())
    for name in (*reports, *COMPARISON_FILES, *also_written):
        if (folder / name).exists():
            raise ConfigError(f"{folder / name} would be overwritten. Choose another folder")


def latest_of(fingerprint: str) -> Path:
    """The newest default folder that holds a run of this campaign."""
    for folder in sorted(RUNS.glob("*"), reverse=True):
        for log in [*folder.glob(LOG_NAME), *folder.glob(f"*/{LOG_NAME}")]:
            with log.open("rb") as lines:
                if fingerprint.encode() in lines.readline():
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
