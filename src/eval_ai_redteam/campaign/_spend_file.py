"""Keep a cap's total on disk, since calls that a killed run had in flight are in no case."""

import contextlib
import os
from pathlib import Path

from eval_ai_redteam._limits.ledger import Charge, Ledger
from eval_ai_redteam.errors import ConfigError


def keep_spend(ledger: Ledger, folder: Path, resume: bool) -> None:
    """The file has dollars, tokens and calls, and is written before each call starts."""
    path, flags = folder / ".spent", os.O_WRONLY | os.O_CREAT

    def write() -> None:
        line = " ".join(f"{amount:24.9f}" for amount in ledger.committed) + "\n"
        # In place and of one length, so it is never half there. The log reports a full disk.
        with contextlib.suppress(OSError), open(os.open(path, flags, 0o666), "wb", 0) as file:
            file.write(line.encode())

    if resume and path.exists():
        try:
            ledger.carry(Charge(*map(float, path.read_text().split())))
        except (ValueError, TypeError):
            raise ConfigError(f"{path} is damaged. Delete it to count only the cases") from None
    ledger.on_change = write
