import pytest

from eval_ai_redteam.reports import write_reports
from tests.reports.runs import HOSTILE, hostile_cases, written


@pytest.fixture
def hostile(tmp_path):
    """A run in which every text that is not ours is an attack on the report."""
    texts = {"target": HOSTILE, "purpose": HOSTILE, "models": {"judge": HOSTILE}}
    reviewed = written(tmp_path, hostile_cases(), stopped=HOSTILE, **texts)
    write_reports(reviewed)
    return reviewed
