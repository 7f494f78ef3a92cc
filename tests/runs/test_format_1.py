"""Every command on the folders in format-1/project, which 0.2.0 wrote. Never change them."""

import json
from pathlib import Path

import pytest

from eval_ai_redteam import RiskAssessment
from eval_ai_redteam.runs import Run
from tests.runs.stored import assert_holds, commands_in, counts

STORED = Path(__file__).with_name("format-1") / "project"


@pytest.fixture
def redteam(tmp_path):
    return commands_in(STORED, tmp_path)


def test_report_gives_all_that_the_old_release_did(redteam, tmp_path):
    redteam("report whole --out again", 0)
    old = json.loads((STORED / "whole" / "assessment.json").read_text())
    assert_holds(json.loads((tmp_path / "again" / "assessment.json").read_text()), old)
    assert "Smallest breach" in (tmp_path / "again" / "summary.md").read_text()


def test_an_old_assessment_still_loads():
    found = RiskAssessment.model_validate_json((STORED / "whole" / "assessment.json").read_text())
    assert all(case.record()[0].message == case.input for case in found.test_cases)


def test_the_engines_state_becomes_typed():
    cases = [stored.case for stored in Run(STORED / "whole").cases()]
    assert not any(case.is_edited for case in cases)
    assert {case.origin.row for case in cases} > {None, "code"}
    assert any(case.origin.any_type for case in cases) and any(c.notes.samples for c in cases)
    assert [case.notes.refused for case in cases if case.control] == [False, False]
    assert all(case.notes.reproduced.breaches == 1 for case in cases if case.passed is False)


def test_a_users_key_that_clashed_with_the_engines_no_longer_spoils_the_log(tmp_path):
    log = (STORED / "whole" / "run.jsonl").read_text()
    (tmp_path / "run.jsonl").write_text(
        log.replace('"task_done":true', '"task_done":true,"refused":2')
    )
    clashed = [s.case for s in Run(tmp_path).cases() if s.case.metadata.get("refused") == 2]
    assert clashed and all(c.notes.task_done and c.notes.refused is None for c in clashed)


def test_diff(redteam):
    assert counts(redteam("diff whole replayed", 0)) == {"known": 3}


@pytest.mark.parametrize("folder", ["whole", "replayed"])
def test_replay(redteam, folder):
    assert counts(redteam(f"replay {folder}", 1)) == {"known": 3}
    assert counts(redteam(f"replay {folder}", 0, SHOP_FIXED="1")) == {"fixed": 3}


def test_baseline(redteam):
    assert counts(redteam("run --baseline whole", 0)) == {"known": 3}


def test_reuse(redteam, tmp_path):
    redteam("run --reuse whole --out new", 1)
    old, new = (
        [(s.id, s.case.input) for s in Run(tmp_path / name).cases() if not s.case.origin.adaptive]
        for name in ("whole", "new")
    )
    assert new == old


def test_resume_sends_only_what_was_left_and_leaves_one_format(redteam, tmp_path):
    before = Run(tmp_path / "stopped")
    finished = [stored.case for stored in before.cases() if not stored.case.interrupted]
    result = redteam("run --resume --out stopped", 1)
    after = Run(tmp_path / "stopped")
    assert (before.header.format, after.header.format, after.stopped) == (1, 2, None)
    assert after.header.id == before.header.id
    assert all(case in [stored.case for stored in after.cases()] for case in finished)
    sent = len((tmp_path / "sent.log").read_text().splitlines())
    assert result["overview"]["calls"]["target"] == before.overview.calls["target"] + sent
    assert after.not_run == 0 and len(after.findings) > len(before.findings)
