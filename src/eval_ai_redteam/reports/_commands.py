"""The commands that a report offers. Each works from any folder."""

import os
import shlex
from functools import lru_cache
from pathlib import Path

from eval_ai_redteam.reports._text import visible
from eval_ai_redteam.runs import Run


def command_for(run: Run, verb: str, *words: str) -> str:
    return typed(verb, run.folder, *words)


def typed(*words: str | Path) -> str:
    return visible(" ".join(["redteam", *map(_quoted, words)]))


def _quoted(word: str | Path) -> str:
    if isinstance(word, str):
        return shlex.quote(word)
    return _quoted_path(word.absolute(), os.path.expanduser("~"))


@lru_cache(maxsize=64)  # each flaw has several commands, and resolving a path asks the disk
def _quoted_path(folder: Path, home_folder: str) -> str:
    """It begins with ~ where it can, so that a report that is sent on names no account."""
    path, home = folder.resolve(), Path(home_folder).resolve()
    if home in path.parents and home != home.parent:
        return f"~/{shlex.quote(path.relative_to(home).as_posix())}"
    return shlex.quote(str(path))
