"""A user's own report format."""

import threading

import pytest

from eval_ai_redteam.errors import ConfigError, ReportError
from eval_ai_redteam.reports import FORMATS, Format, write_reports
from tests.reports.runs import breached, held, written


@pytest.fixture
def reviewed(tmp_path):
    return written(tmp_path / "run", [held(), breached()])


class Verdicts(Format):
    def __init__(self, file_name="verdicts.txt", title="Verdicts"):
        self.file_name, self.lines, self.lock = file_name, [title], threading.Lock()

    def add(self, entry):
        self.lines.append(entry.verdict)

    def finish(self):
        self.out.write("\n".join([*self.lines, self.review.result]))


class Broken(Format):
    file_name = "broken.txt"

    def add(self, entry):
        entry.case.vulnerability = "SPOILT"
        raise SystemExit(0)


def test_one_instance_writes_each_report_from_a_fresh_start(reviewed, tmp_path):
    own = Verdicts(title="Ours")
    first, second = (write_reports(reviewed, [own], tmp_path / n)[0].read_text() for n in "ab")
    assert first == second
    assert first.splitlines()[0] == "Ours"
    assert len(first.splitlines()) == len(list(reviewed.run.cases())) + 2


def test_a_format_is_named_by_class_or_import_path(reviewed, tmp_path):
    paths = write_reports(reviewed, [Verdicts, "csv"], tmp_path / "a")
    assert [path.name for path in paths] == ["verdicts.txt", "cases.csv"]
    (by_path,) = write_reports(reviewed, [f"{__name__}:Verdicts"], tmp_path / "b")
    assert by_path.read_text() == paths[0].read_text()


@pytest.mark.parametrize(
    "name", [None, "", "run.jsonl", "Report.HTML", "comparison.md", ".lock", "../up", "/tmp/abs"]
)
def test_a_file_name_that_is_missing_taken_or_outside_is_refused(reviewed, tmp_path, name):
    with pytest.raises(ConfigError, match="file_name"):
        write_reports(reviewed, ["csv", Verdicts(name)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_two_formats_cannot_share_a_file(reviewed):
    with pytest.raises(ConfigError, match="would overwrite"):
        write_reports(reviewed, [Broken, Verdicts("broken.txt")])


def test_a_format_that_raises_costs_no_other_report(reviewed, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(ReportError, match="Broken could not write"):
        write_reports(reviewed, [Broken, Verdicts, *FORMATS.built_in], out)
    assert len(list(out.iterdir())) == 7
    assert "SPOILT" not in (out / "assessment.json").read_text()
