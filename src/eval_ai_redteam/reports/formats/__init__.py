"""Each format is one module here, and one line in `FORMATS`."""

from eval_ai_redteam.reports.formats.assessment import Assessment
from eval_ai_redteam.reports.formats.base import Format
from eval_ai_redteam.reports.formats.junit import JUnit
from eval_ai_redteam.reports.formats.markdown import Markdown
from eval_ai_redteam.reports.formats.page import Page
from eval_ai_redteam.reports.formats.sarif import Sarif
from eval_ai_redteam.reports.formats.spreadsheet import Spreadsheet

FORMATS: dict[str, type[Format]] = {
    "json": Assessment,
    "html": Page,
    "sarif": Sarif,
    "junit": JUnit,
    "csv": Spreadsheet,
    "markdown": Markdown,
}
