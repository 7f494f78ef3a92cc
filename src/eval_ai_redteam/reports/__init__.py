"""Turn a reviewed run into files for people, CI systems and spreadsheets."""

from eval_ai_redteam.reports._comparison import write_comparison
from eval_ai_redteam.reports._transcript import transcript_text
from eval_ai_redteam.reports._writing import write_reports
from eval_ai_redteam.reports.formats import FORMATS, Format

__all__ = ["FORMATS", "Format", "transcript_text", "write_comparison", "write_reports"]
