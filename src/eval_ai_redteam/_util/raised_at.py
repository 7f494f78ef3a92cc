"""Find the line of a user's own code at which an exception was raised."""

import sysconfig
import traceback
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from eval_ai_redteam.errors import RedTeamError

_OURS = Path(__file__).parent.parent
_CALLERS = (_OURS / "targets" / "_adapter.py", _OURS / "targets" / "_function.py")
# An exception that is raised again and again, as a failed future's is, has ever more frames.
_path = lru_cache(maxsize=1024)(Path)


def raised_at(error: BaseException) -> str | None:
    """As "app.py:12, in chat": the innermost frame of the target's that is in no library."""
    while isinstance(error, RedTeamError) and error.__cause__:
        error = error.__cause__
    frames = [
        (_path(frame.f_code.co_filename), line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    foreign = [frame for frame in frames if not _is_ours_or_pythons(frame[0])]
    own = [frame for frame in foreign if not _is_installed(frame[0])]
    # An application may be installed too. Then its entry point is the one line known to be its own.
    own = own or [new for old, new in pairwise(frames) if old[0] in _CALLERS and new in foreign]
    if not own or isinstance(error, RedTeamError):
        return None
    path, line, function = own[-1]
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}:{line}, in {function}"


@lru_cache(maxsize=1024)
def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


@lru_cache(maxsize=1024)
def _is_ours_or_pythons(path: Path) -> bool:
    is_pythons = path.is_relative_to(sysconfig.get_path("stdlib")) and not _is_installed(path)
    return is_pythons or path.is_relative_to(_OURS) or path.suffix != ".py"
