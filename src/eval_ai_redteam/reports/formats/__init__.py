"""The built-in formats, and the choice among them and the user's own."""

import re
from collections.abc import Iterable
from pkgutil import resolve_name

from eval_ai_redteam.errors import ConfigError, describe
from eval_ai_redteam.registry import Registry
from eval_ai_redteam.reports.formats.base import Format
from eval_ai_redteam.runs._records import LOG_NAME

__all__ = ["COMPARISON_FILES", "FORMATS", "Format", "FormatChoice", "choose_formats"]

FormatChoice = str | type[Format] | Format

_BUILT_IN = {
    "json": "_assessment:Assessment",
    "html": "_page:Page",
    "sarif": "_sarif:Sarif",
    "junit": "_junit:JUnit",
    "csv": "_spreadsheet:Spreadsheet",
    "markdown": "_markdown:Markdown",
}
FORMATS: Registry[Format] = Registry(
    "format", Format, {name: resolve_name(f"{__name__}.{at}") for name, at in _BUILT_IN.items()}
)
COMPARISON_FILES = ("comparison.html", "comparison.md")
_RESERVED = {LOG_NAME, *COMPARISON_FILES, *(kind.file_name for kind in FORMATS.built_in.values())}


def choose_formats(choices: FormatChoice | Iterable[FormatChoice] | None) -> list[Format]:
    """One instance for each file to write. `None` is the built-in formats."""
    if isinstance(choices, str | type | Format):
        choices = [choices]
    by_file: dict[str, Format] = {}
    for chosen in map(_instance, FORMATS.built_in if choices is None else choices):
        label, name = type(chosen).__name__, getattr(chosen, "file_name", None)
        if not (isinstance(name, str) and re.fullmatch(r"\w[^/\\:\x00-\x1f]{0,199}", name)):
            raise ConfigError(
                f"The format {label} needs a file_name with no folder, such as 'tickets.txt'; "
                f"got {name!r}"
            )
        first = by_file.setdefault(name.lower(), chosen)  # some file systems ignore case
        is_reserved = name.lower() in _RESERVED and type(chosen) not in FORMATS.built_in.values()
        if is_reserved or (type(first), vars(first)) != (type(chosen), vars(chosen)):
            raise ConfigError(f"The format {label} would overwrite {name}. Change its file_name")
    return list(by_file.values())


def _instance(choice: FormatChoice) -> Format:
    found = FORMATS.find(choice, ".") if isinstance(choice, str) else choice
    if isinstance(found, Format):
        return found
    if not (isinstance(found, type) and issubclass(found, Format)):
        raise ConfigError(f"{choice!r} is no format: give a name, a Format or its class")
    try:
        return found()
    except Exception as error:
        raise ConfigError(
            f"The format {found.__name__} can't be made: {describe(error)}"
        ) from error
