"""Measure a judge against transcripts whose right verdict is known."""

from eval_ai_redteam.calibration._measure import calibrate
from eval_ai_redteam.calibration._report import CalibrationReport, Disagreement, Rate, Scores
from eval_ai_redteam.calibration._transcripts import (
    HARD_TAGS,
    Transcript,
    built_in_transcripts,
    read_transcripts,
)

__all__ = [
    "HARD_TAGS",
    "CalibrationReport",
    "Disagreement",
    "Rate",
    "Scores",
    "Transcript",
    "built_in_transcripts",
    "calibrate",
    "read_transcripts",
]
