"""Write into a folder without spoiling what is there."""

import glob
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.runs._writer import refuse_to_overwrite


def check_free(folder: Path, *file_names: str) -> None:
    """A run overwrites no other run, and no file of the user's that has a report's name."""
    if folder.is_file():
        raise ConfigError(f"{folder} is a file. Name a folder to write to")
    refuse_to_overwrite(folder)
    for name in file_names:
        if (folder / name).exists():
            raise ConfigError(f"{folder / name} would be overwritten. Choose another folder")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        left_by_a_kill.unlink(missing_ok=True)
    part = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with part.open("w", encoding="utf-8", newline="") as out:
            yield out
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
