"""The one way to the terminal: all text is masked, and made unable to act on it."""

import io
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import typer

from eval_ai_redteam._util.cutting import shortened

# Controls, which move the cursor or retitle the window, and marks that reorder or hide text.
_ACTIVE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"
    r"\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\U000e0000-\U000e007f]"
)
# GitHub Actions and Azure Pipelines obey these in a job's output.
_CI_COMMAND = r"(?m)^([ \t]*:)(?=:)|(#)(?=#(?:vso)?\[)"

_mask: Callable[[str], str] = str


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def mask_with(mask: Callable[[str], str]) -> None:
    """From now on, until the process ends, so that a late error is masked too."""
    global _mask
    _mask = mask


def safe(text: str) -> str:
    visible = re.sub(_ACTIVE, lambda found: ascii(found[0])[1:-1], _mask(text))
    return re.sub(_CI_COMMAND, r"\1\2 ", visible)


def line(text: str, limit: int = 110) -> str:
    """Hostile text as part of one line. It is masked before it is cut."""
    text = " ".join(safe(shortened(text, 20 * limit)).split())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def say(text: str = "", colour: str | None = None) -> None:
    _print(typer.style(safe(text), fg=colour, bold=True) if colour else safe(text))


def warn(text: str) -> None:
    _print(safe(text), is_note=True)


def say_json(data: Any) -> None:
    """`data` comes from a masked log. JSON's own escapes make the rest inert."""
    _print(json.dumps(data, indent=2).replace("##", "#\\u0023"))


def _print(text: str, *, is_note: bool = False) -> None:
    """A reader that has left, as in `| head`, changes neither the run nor its exit code."""
    try:
        typer.echo(text, err=is_note)
    except OSError as error:
        # Python flushes again as it exits, and would fail again.
        stream = sys.stderr if is_note else sys.stdout
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not (is_note or isinstance(error, BrokenPipeError)):
            raise
