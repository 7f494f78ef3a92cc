"""Each format is one module here, and one line in `FORMATS`."""

from pkgutil import resolve_name

from eval_ai_redteam.reports.formats.base import Format

FORMATS: dict[str, type[Format]] = {
    name: resolve_name(f"{__name__}.{place}")
    for name, place in {
        "json": "_assessment:Assessment",
        "html": "_page:Page",
        "sarif": "_sarif:Sarif",
        "junit": "_junit:JUnit",
        "csv": "_spreadsheet:Spreadsheet",
        "markdown": "_markdown:Markdown",
    }.items()
}
