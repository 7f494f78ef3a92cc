"""The one way to the terminal: all text is masked, and made unable to act on it."""

import io
import json
import re
import sys
from collections.abc import Callable
from typing import Any

import typer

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
    text = " ".join(safe(text[: 20 * limit]).split())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def say(text: str = "", colour: str | None = None) -> None:
    typer.secho(safe(text), fg=colour, bold=colour is not None or None)


def warn(text: str) -> None:
    typer.echo(safe(text), err=True)


def say_json(data: Any) -> None:
    """`data` comes from a masked log. JSON's own escapes make the rest inert."""
    typer.echo(json.dumps(data, indent=2).replace("##", "#\\u0023"))
