"""format-1/run.jsonl is made up, and was written by 0.2.0. Never change it: users have its like."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eval_ai_redteam import Policy, RiskAssessment
from eval_ai_redteam.cli._summary import print_review
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.runs import Run, compare, replay_jobs, review

FORMAT_1 = Path(__file__).with_name("format-1")
LOG = (FORMAT_1 / "run.jsonl").read_bytes()
LINES = LOG.splitlines(keepends=True)
MASKER = Masker(Policy(secrets=["OTTER-7391-MAPLE", "fk_9Qx27LmZp4Tv81", "KESTREL58-JUNIPER26"]))
QUICK = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


def opened(folder, log):
    (folder / "run.jsonl").write_bytes(log)
    return Run(folder)


def test_format_1_opens_whole(tmp_path):
    run = Run(FORMAT_1)
    write_reports(review(run), folder=tmp_path)
    found = RiskAssessment.model_validate_json((tmp_path / "assessment.json").read_bytes())
    overview, cases = found.overview, found.test_cases
    assert (overview.passing, overview.failing, overview.errored) == (3, 3, 3)
    assert (run.stopped, len(found.controls), overview.calls["target"]) == (None, 1, 22)
    assert any(case.turns for case in cases) and any("minimal" in case.metadata for case in cases)
    assert any(exchange.planted for case in cases for exchange in case.record())
    # The ids in the log were worked out by that release. Waivers and baselines depend on them.
    stored = [*run.changes.new, *run.changes.known]
    assert {(f.id, f.cause) for f in stored} == {(f.id, f.cause) for f in run.findings}
    assert len(list(replay_jobs(run, MASKER))) == overview.failing


def test_a_log_that_git_or_an_editor_has_touched_reads_the_same(folder):
    touched = b"\xef\xbb\xbf" + LOG.replace(b"\n", b"\r\n") + b"\r\n"
    assert opened(folder, touched).assessment() == Run(FORMAT_1).assessment()


@QUICK
@given(st.integers(len(LINES[0]), len(LOG) - len(LINES[-1]) - 1))
def test_a_log_cut_anywhere_keeps_its_whole_lines_and_is_no_pass(folder, size):
    run = opened(folder, LOG[:size])
    whole = [json.loads(line) for line in LOG[:size].split(b"\n")[1:-1]]
    assert {stored.id for stored in run.cases()} == {line["id"] for line in whole if "id" in line}
    assert run.stopped and review(run).exit_code in (1, 3)


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@QUICK
@given(
    st.sampled_from(list(places([json.loads(line) for line in LINES]))),
    st.sampled_from([None, -1, 7, 10**30, "", "x", [], {}, True]),
)
@example((0, "planned"), 10**30)
@example((6, "case", "metadata", "minimal"), 7)
@example((6, "job", "id"), True)
def test_a_damaged_log_is_read_or_refused_by_name(folder, place, value):
    lines = [json.loads(line) for line in LINES]
    reduce(getitem, place[:-1], lines)[place[-1]] = value
    try:
        run = opened(folder, "".join(f"{json.dumps(line)}\n" for line in lines).encode())
        reviewed = review(run, compare(Run(FORMAT_1), run))
        write_reports(reviewed)
        print_review(reviewed)
        replay_jobs(run, MASKER)
    except ConfigError as error:
        assert "run.jsonl" in str(error)
