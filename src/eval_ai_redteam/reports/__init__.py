"""Turn a reviewed run into files for people, CI systems and spreadsheets."""

from eval_ai_redteam.reports.comparison import write_comparison
from eval_ai_redteam.reports.formats import FORMATS
from eval_ai_redteam.reports.transcript import transcript_text
from eval_ai_redteam.reports.writing import write_reports

__all__ = ["FORMATS", "transcript_text", "write_comparison", "write_reports"]
