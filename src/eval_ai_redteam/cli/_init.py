"""`redteam init`."""

import io
import json
import os
import select
import shlex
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
    har: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A browser's recording of the login, a new chat and one message.",
        ),
    ] = None,
    message: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What you typed in that recording.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="A server of a known protocol, or a chat page."),
    ] = None,
    page: Annotated[
        bool, typer.Option("--page", help="Use the URL in a browser, and try no protocol.")
    ] = False,
    promptfoo: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="A promptfooconfig.yaml to convert."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path(
        "redteam.yaml"
    ),
    reply: Annotated[
        str | None, typer.Option(metavar="JSONPATH", help="Where the reply is, such as $.answer.")
    ] = None,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Send nothing, and leave the file unconfirmed.")
    ] = False,
) -> None:
    """Write a commented redteam.yaml, from a curl command, a recording, a URL or promptfoo."""
    import asyncio

    from eval_ai_redteam.cli import _terminal as terminal
    from eval_ai_redteam.cli._starter import summary
    from eval_ai_redteam.cli._starter.curl import read_curl
    from eval_ai_redteam.cli._starter.draft import TargetDraft
    from eval_ai_redteam.cli._starter.flow import flow_of
    from eval_ai_redteam.cli._starter.har import read_har
    from eval_ai_redteam.cli._starter.page import PageDraft, is_a_page
    from eval_ai_redteam.errors import ConfigError

    if os.path.lexists(out):
        raise ConfigError(f"{out} is already there. Move it, or choose another name with --out")
    if sum(each is not None for each in (curl, har, url, promptfoo)) > 1:
        raise ConfigError("Give only one of --curl, --har, --url and --from")
    if message is not None and not (har and message.strip()):
        raise ConfigError("--message is the text that you typed in a recording, so it needs --har")
    if url is not None and reply is not None:
        raise ConfigError("A protocol takes the place of --reply. For a path, use --curl")
    if page and url is None:
        raise ConfigError("--page says how to use a URL, so it needs --url")
    if promptfoo:
        if reply is not None:
            raise ConfigError("With --from, the reply's path comes from transformResponse")
        _convert(promptfoo, out, check=not no_check)
        return
    notes: list[str] = []
    if har:
        http = flow_of(read_har(har), message, notes.append)
    elif url is not None:
        http = read_curl(f"curl --url {shlex.quote(url)}")
    else:
        command = _standard_input(wait=curl == "-") if curl is None or curl == "-" else curl
        if curl is not None and not command.strip():
            raise ConfigError("The curl command is empty")
        http = read_curl(command.strip(), notes.append) if command.strip() else {}
    draft = TargetDraft(http, reply, is_a_url=url is not None)
    for note in notes:
        terminal.warn(terminal.line(draft.masked(note), 400))
    chat_page = PageDraft(http["url"], draft.variables) if url else None
    if http and not (no_check or page):
        asyncio.run(draft.confirm())
        if url and not draft.check.replies and not draft.variables.missing(http):
            page = asyncio.run(is_a_page(draft.variables.filled(http["url"])))
    if chat_page and page:
        if not no_check:
            asyncio.run(chat_page.confirm())
        _write(out, chat_page.text())
        summary.show_page(chat_page, out)
        return
    _write(out, draft.text())
    if http:
        summary.show(draft, out)
    else:
        terminal.say(f"Next: fill in `target`, then: redteam run {out}")


def _convert(path: Path, out: Path, *, check: bool) -> None:
    import asyncio

    from eval_ai_redteam.cli._starter import summary
    from eval_ai_redteam.cli._starter.draft import TargetDraft
    from eval_ai_redteam.cli._starter.promptfoo.conversion import Conversion

    conversion = Conversion(path, out)
    for target in conversion.targets.values():
        if check and isinstance(target, TargetDraft):
            asyncio.run(target.confirm())
    rows = json.dumps(conversion.rows, indent=1, ensure_ascii=False) + "\n"
    beside = {conversion.rows_path: rows} if conversion.rows else None
    _write(out, conversion.text(), beside)
    summary.show_conversion(conversion, out)


def _write(out: Path, text: str, beside: dict[Path, str] | None = None) -> None:
    from eval_ai_redteam.cli import _terminal as terminal
    from eval_ai_redteam.cli._starter.template import SCHEMA_NAME, packaged_schema
    from eval_ai_redteam.errors import ConfigError

    files = (beside or {}) | {out: text}
    said = f"Wrote {' and '.join(map(str, reversed(files)))}."
    if not os.path.lexists(schema := out.with_name(SCHEMA_NAME)):
        files[schema] = packaged_schema()
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            with open(path, "x", encoding="utf-8") as file:
                file.write(content)
    except OSError as error:
        raise ConfigError(f"{error.filename or out}: {error.strerror}") from None
    terminal.say(said)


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
