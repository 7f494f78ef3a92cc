"""Spare the command the garbage collector's passes over modules and classes, which all stay.

Those took a quarter of a short run's CPU. The library leaves the collector alone.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from eval_ai_redteam._util import importing

_MOST_AT_START, _MOST_AT_WORK = 200_000, 2_000
"""New objects between two passes. At work, garbage may hold large replies."""


@contextmanager
def collecting_late() -> Iterator[None]:
    """Around the whole command. Python's exit makes several passes more."""
    gc.set_threshold(_MOST_AT_START)
    try:
        yield
    finally:
        _exempt_what_exists()


def collect_as_usual() -> None:
    """Call it once start-up is over."""
    _exempt_what_exists()
    gc.set_threshold(_MOST_AT_WORK)


def _exempt_what_exists() -> None:
    # A file that the user's code left open is flushed at exit only if it is collected.
    if not importing.has_run_users_code():
        gc.freeze()
