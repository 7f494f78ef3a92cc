"""The `redteam` command."""

import sys

from eval_ai_redteam.cli._garbage import collecting_late
from eval_ai_redteam.errors import MissingExtra, needs_extra


@collecting_late()
def main() -> None:
    try:
        with needs_extra("cli"):
            from eval_ai_redteam.cli._app import run_app
    except MissingExtra as missing:
        sys.stderr.write(f"error: {missing}\n")
        sys.exit(2)
    run_app()
