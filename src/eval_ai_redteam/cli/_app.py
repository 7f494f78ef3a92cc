"""The commands and their options. Each imports its work when called, so `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from eval_ai_redteam import __version__
from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._init import init
from eval_ai_redteam.errors import ConfigError, MissingExtra, RedTeamError

WRONG_CALL, INCONCLUSIVE = 2, 3
DEFAULT_CONFIG = Path("redteam.yaml")

app = Typer(
    help="Attack your own LLM application before someone else does.",
    epilog="Exit codes: 0 held, 1 breached, 2 wrong call or configuration, 3 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Config = Annotated[Path, Argument(metavar="[CONFIG]", help="The campaign's YAML file.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder to write. Default: a new one in redteam-runs/."),
]
RunsConfig = Annotated[
    Path | None, Option(metavar="FILE", help="The campaign. Default: the file that the run used.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, for scripts.")]
Baseline = Annotated[
    Path | None, Option(metavar="DIR", help="An earlier run. Only flaws that it lacks fail.")
]


def _print_version(asked: bool) -> None:
    if asked:
        terminal.say(__version__)
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Out = None,
    hardened: Annotated[bool, Option("--hardened", help="Attack the fixed application.")] = False,
    as_json: Json = False,
) -> None:
    """Attack the bundled practice application, with no key or network."""
    from eval_ai_redteam.cli import _commands as commands

    commands.demo(out, hardened, as_json)


app.command()(init)


@app.command()
def discover(
    config: Config = DEFAULT_CONFIG,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The file to write. Default: profile.yaml beside CONFIG."),
    ] = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help="Which of several targets. Default: the first.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn the application as its users would, and write and show its profile."""
    from eval_ai_redteam.cli import _commands as commands

    commands.discover(config, out, target, as_json)


@app.command()
def run(
    config: Config = DEFAULT_CONFIG,
    out: Out = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show cases, calls and cost, and call nothing.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Finish the run in --out, or this campaign's latest.")
    ] = False,
    retry: Annotated[
        bool, Option("--retry", help="Resume, and send again every case with no verdict.")
    ] = False,
    baseline: Baseline = None,
    reuse: Annotated[
        Path | None, Option(metavar="DIR", help="Send an earlier run's attacks, not new ones.")
    ] = None,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="NAME", help="One more report: file.py:Class. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a campaign."""
    from eval_ai_redteam.cli import _commands as commands

    folders = {"out": out, "baseline": baseline, "reuse": reuse}
    options = {"resume": resume, "retry": retry, "dask": dask, "formats": formats or [], **folders}
    raise Exit(commands.run(config, as_json, dry_run, **options))


@app.command()
def replay(
    folder: Folder,
    out: Out = None,
    config: RunsConfig = None,
    finding: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this flaw. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Send a run's breaches again, with no attacker."""
    from eval_ai_redteam.cli import _commands as commands

    raise Exit(commands.replay(folder, out, config, finding or [], as_json))


@app.command()
def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="The earlier run's folder.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The later run's folder.")],
    as_json: Json = False,
) -> None:
    """Sort flaws into new, known, fixed and unverified."""
    from eval_ai_redteam.cli import _commands as commands

    raise Exit(commands.diff(old, new, as_json))


@app.command()
def report(
    folder: Folder,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. Default: the run's folder.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            metavar="NAME",
            help="A report, such as html or file.py:Class. Repeatable. Default: all six.",
        ),
    ] = None,
    baseline: Baseline = None,
    as_json: Json = False,
) -> None:
    """Write a run's reports again, from its log."""
    from eval_ai_redteam.cli import _commands as commands

    commands.report(folder, out, formats, baseline, as_json)


@app.command()
def export(
    folder: Folder,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="The flaws. Default: all.")
    ] = None,
    kind: Annotated[
        str, Option("--as", metavar="KIND", help="markdown (a ticket), row (a test) or curl.")
    ] = "markdown",
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A new file, or a .jsonl file to add rows to. Default: standard output.",
        ),
    ] = None,
) -> None:
    """Write a flaw as a ticket for a tracker, as a regression test, or as curl commands."""
    from eval_ai_redteam.cli import _tickets as tickets

    tickets.export(folder, ids or [], kind, out)


@app.command()
def triage(
    folder: Folder,
    ids: Annotated[list[str], Argument(metavar="ID...", help="A flaw's id, or a case's.")],
    kind: Annotated[str, Option("--as", metavar="KIND", help="false-positive or accepted.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever reads the file.")],
    expires: Annotated[
        str | None, Option(metavar="DATE", help="Its last day. Default: it never expires.")
    ] = None,
    config: RunsConfig = None,
    as_json: Json = False,
) -> None:
    """Mark a flaw or a case, for this run and later ones, and write the reports again."""
    from eval_ai_redteam.cli import _tickets as tickets

    tickets.triage(folder, ids, kind, reason, expires, config, as_json)


@app.command()
def calibrate(
    config: Config = DEFAULT_CONFIG,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your own labelled transcripts, or a triaged run's folder."),
    ] = None,
    repeats: Annotated[
        int, Option(min=1, metavar="N", help="Judge each transcript N times, up to 100.")
    ] = 1,
    limit: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Judge a fixed sample of N, half of them breached."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure the judge against labelled transcripts."""
    from eval_ai_redteam.cli import _commands as commands

    raise Exit(commands.calibrate(config, labels, repeats, limit, as_json))


@app.command("list")
def list_catalog(
    what: Annotated[
        str | None, Argument(metavar="[WHAT]", help="vulnerabilities, attacks or frameworks.")
    ] = None,
    as_json: Json = False,
    markdown: Annotated[bool, Option("--markdown", help="Print it as a manual page.")] = False,
) -> None:
    """Show the catalog."""
    from eval_ai_redteam.cli import _listing as listing

    listing.show(what, as_json, markdown)


@app.command()
def practice(
    port: Annotated[
        int, Option(min=0, max=65_535, metavar="N", help="The port, on 127.0.0.1.")
    ] = 8000,
    hardened: Annotated[bool, Option("--hardened", help="Serve it with its flaws fixed.")] = False,
) -> None:
    """Serve the practice application until Ctrl-C."""
    from eval_ai_redteam.cli import _commands as commands

    commands.practice(port, hardened)


def run_app() -> None:
    """Whatever goes wrong, the exit code is never the one that means "held" or "breached"."""
    terminal.prepare()
    try:
        app(prog_name="redteam")
    except (ConfigError, MissingExtra, OSError) as error:
        terminal.warn(f"error: {error}")
        sys.exit(WRONG_CALL)
    except RedTeamError as error:
        terminal.warn(f"error: {error}")
        sys.exit(INCONCLUSIVE)
    except Exception:
        import traceback

        terminal.warn(traceback.format_exc())
        sys.exit(INCONCLUSIVE)
