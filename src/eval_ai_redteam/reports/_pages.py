"""Render a self-contained HTML page, which may run its own style and script and nothing else."""

import base64
import hashlib
import os
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from eval_ai_redteam.errors import needs_extra
from eval_ai_redteam.reports import _wording as wording
from eval_ai_redteam.reports._text import one_line

REPORT_NAME = "report.html"
_SCRIPTS = ("nodes", "copy", "files", "cases", "flaws", "address", "print")
"""In order: each may use those before it."""


def render(template: str, **context: object) -> Iterator[str]:
    with needs_extra("cli"):
        import jinja2
        from markupsafe import Markup

        from eval_ai_redteam.reports._template_cache import TemplateCache

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        bytecode_cache=TemplateCache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"line": one_line, "number": "{:,}".format, "spaced": wording.spaced}
    style, script = _source("style.css"), "\n".join(_source(f"script/{n}.js") for n in _SCRIPTS)
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    ours = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    environment.globals |= ours | {"wording": wording}
    return environment.get_template(template).generate(context)


def link_to_report(run_folder: Path, here: Path) -> str | None:
    """Relative, so that it still works when both folders are moved together."""
    report = run_folder / REPORT_NAME
    try:
        path = Path(os.path.relpath(report, here)).as_posix()
    except ValueError:  # it is on another drive
        return None
    return f"./{quote(path)}" if report.exists() else None


def _source(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
