"""Commands on the folders in format-2, which 0.3.0 wrote. Never change them."""

import json
from pathlib import Path

import pytest

from eval_ai_redteam.runs import Run
from tests.runs.stored import assert_holds, commands_in, counts

STORED = Path(__file__).with_name("format-2")


@pytest.fixture
def redteam(tmp_path):
    return commands_in(STORED, tmp_path)


def test_report_gives_all_that_the_release_did(redteam, tmp_path):
    redteam("report whole --out again", 0)
    old = json.loads((STORED / "whole" / "assessment.json").read_text())
    assert_holds(json.loads((tmp_path / "again" / "assessment.json").read_text()), old)


def test_replay_sends_the_stored_files_payloads_and_turns(redteam):
    assert counts(redteam("replay whole", 1)) == {"known": 4}
    # Once fixed, the shop no longer shows that it has read a file.
    assert counts(redteam("replay whole", 3, SHOP_FIXED="1")) == {"fixed": 3, "unverified": 1}


def test_resume_keeps_what_was_done_and_finds_the_rest(redteam, tmp_path):
    before = Run(tmp_path / "stopped")
    finished = [stored.case for stored in before.cases() if not stored.case.interrupted]
    redteam("run --resume --out stopped", 1)
    after = Run(tmp_path / "stopped")
    assert (after.header.id, after.stopped, after.not_run) == (before.header.id, None, 0)
    assert finished and all(case in [each.case for each in after.cases()] for case in finished)
    assert counts(redteam("diff whole stopped", 3)) == {"known": 4}  # one case has no verdict
