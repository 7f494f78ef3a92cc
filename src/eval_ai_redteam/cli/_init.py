"""`redteam init`."""

import io
import json
import os
import select
import sys
from pathlib import Path
from typing import Annotated

import typer

_PIPE_SECONDS = 1.0
_MOST_BYTES = 2_000_000


def init(
    curl: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="A curl command that sends your application a message, or - to read one from "
            "standard input. It is never run.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("redteam.yaml"),
    reply: Annotated[
        str | None, typer.Option(metavar="JSONPATH", help="Where the reply is, such as $.answer.")
    ] = None,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Don't send the one message that finds the reply.")
    ] = False,
) -> None:
    """Write a commented redteam.yaml, from a curl command if you give one."""
    import asyncio

    from eval_ai_redteam.cli import _terminal as terminal
    from eval_ai_redteam.cli._starter.draft import Draft
    from eval_ai_redteam.cli._starter.template import SCHEMA_NAME
    from eval_ai_redteam.config import json_schema
    from eval_ai_redteam.errors import CallError, ConfigError

    if os.path.lexists(out):
        raise ConfigError(f"{out} is already there. Move it, or choose another name with --out")
    command = (_standard_input(wait=curl == "-") if curl is None or curl == "-" else curl).strip()
    if curl is not None and not command:
        raise ConfigError("The curl command is empty")
    draft = Draft(command, reply)
    if command and not no_check:
        try:
            terminal.say(f"The application replied: {terminal.line(asyncio.run(draft.check()))}")
        except CallError as error:
            terminal.warn(f"The check failed: {terminal.line(str(error), 400)}")
            terminal.warn("Look over `target` in the file, and `reply` above all.")
    try:
        _create(out, draft.text())
        if not os.path.lexists(schema := out.with_name(SCHEMA_NAME)):
            _create(schema, json.dumps(json_schema()) + "\n")
    except OSError as error:
        raise ConfigError(f"{error.filename or out}: {error.strerror}") from None
    terminal.say(f"Wrote {out}.")
    if draft.variables.meanings:
        terminal.say("Credentials were left out of it. Set these environment variables:")
        for name, meaning in draft.variables.meanings.items():
            terminal.say(f"  {name}: {terminal.line(meaning)}")
    if not draft.has_sessions:
        terminal.say("No session or chat field was found. If there is one, give it {{session}}.")
    todo = "`purpose` and `policy`" if command else "`target`, `purpose` and `policy`"
    terminal.say(f"Next: fill in {todo}, then: redteam run {out}")


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "x", encoding="utf-8") as file:
        file.write(text)


def _standard_input(*, wait: bool) -> str:
    """Unless told to wait, it gives up on a pipe that is open but silent, as in CI."""
    if sys.stdin is None or (sys.stdin.isatty() and not wait):
        return ""
    data = b""
    while len(data) < _MOST_BYTES and (wait or _has_input()):
        if not (chunk := sys.stdin.buffer.read1(_MOST_BYTES)):  # type: ignore[union-attr]
            break
        data += chunk
    return data.decode(errors="replace")


def _has_input() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], _PIPE_SECONDS)[0])
    except io.UnsupportedOperation:  # held in memory, so it can't block
        return True
    except OSError:  # Windows can't ask a pipe, and needs `--curl -`
        return False
