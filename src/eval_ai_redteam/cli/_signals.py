"""Ctrl-C and SIGTERM, while cases run."""

import asyncio
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from eval_ai_redteam.campaign import ActiveRun
from eval_ai_redteam.cli import _terminal as terminal

GRACE_SECONDS = 3.0
SECONDS_FOR_CASES, SECONDS_FOR_REPORTS = 1.5, 5.0
"""How long each may take after a second signal."""
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR = b"\x1b[?25h\n"  # the progress bar hides it
_ENDED = b"Ended at once. The finished cases are kept, and --resume runs the rest.\n"

if hasattr(os, "register_at_fork"):  # a signal to a target's child process is not one to us
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))


@contextmanager
def stopping_on_signals(run: ActiveRun) -> Iterator[None]:
    """The first lets the calls in flight end and be judged. The second ends the process."""
    loop, graces = asyncio.get_running_loop(), [0, GRACE_SECONDS]

    def stop() -> None:
        run.stop(graces.pop() if graces else 0)
        terminal.warn("Stopping. The finished cases are kept.")

    before = {n: signal.signal(n, lambda *_: loop.call_soon_threadsafe(stop)) for n in _SIGNALS}
    # Python writes each signal's number here even while a target holds up the main thread.
    (numbers, wakeup), cases_ended = socket.socketpair(), threading.Event()
    wakeup.setblocking(False)
    wakeup_before = signal.set_wakeup_fd(wakeup.fileno())
    threading.Thread(target=_end_at_second, args=(numbers, cases_ended), daemon=True).start()
    try:
        yield
    finally:
        cases_ended.set()
        for number, handler in before.items():
            signal.signal(number, handler)
        if GRACE_SECONDS in graces:
            signal.set_wakeup_fd(wakeup_before)
            wakeup.close()
        else:  # the watch goes on, since a target can hold up the closing too
            wakeup.detach()


def _end_at_second(numbers: socket.socket, cases_ended: threading.Event) -> None:
    with numbers:
        ours = (byte[0] for byte in iter(lambda: numbers.recv(1), b"") if byte[0] in _SIGNALS)
        if not (next(ours, None) and (number := next(ours, None))):
            return
        if cases_ended.wait(SECONDS_FOR_CASES):
            time.sleep(SECONDS_FOR_REPORTS)
        with suppress(OSError):  # not through sys.stderr, whose lock the main thread may hold
            os.write(2, _SHOW_CURSOR + _ENDED if os.isatty(2) else _ENDED)
        os._exit(128 + number)
