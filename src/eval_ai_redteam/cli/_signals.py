"""Ctrl-C and SIGTERM, while cases run."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from eval_ai_redteam.campaign import ActiveRun
from eval_ai_redteam.cli import _terminal as terminal

GRACE_SECONDS = 3.0


@contextmanager
def stopping_on_signals(run: ActiveRun) -> Iterator[None]:
    """The first lets the calls in flight end and be judged. The second ends them at once."""
    loop, graces = asyncio.get_running_loop(), iter([GRACE_SECONDS])

    def stop() -> None:
        run.stop(next(graces, 0))
        terminal.warn("Stopping. The finished cases are kept.")

    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
