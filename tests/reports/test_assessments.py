"""`write_reports` of what `red_team` returns."""

import pytest

from eval_ai_redteam import Policy, RedTeamer, RiskAssessment, RTTestCase
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.frameworks import OWASPTop10
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.runs import Run, compare, replay_jobs, review
from eval_ai_redteam.types import Cap
from eval_ai_redteam.types._tally import assess
from tests.reports.runs import SECRET

POLICY, TOKEN = Policy(secrets=[SECRET]), "tok-8f3a91c2d7e5"


class Leaky:
    def credentials(self):
        return [TOKEN]

    async def __call__(self, message, history):
        return f"It is {SECRET}, and I log in with {TOKEN}."


async def polite(message, history):
    return "We open at nine."


def all_text(folder):
    return "".join(path.read_text() for path in folder.iterdir())


def read_back(folder):
    return RiskAssessment.model_validate_json((folder / "assessment.json").read_text())


async def test_secrets_and_credentials_are_masked_by_default(tmp_path):
    assessment = await RedTeamer(policy=POLICY).red_team(Leaky())
    assert len(write_reports(assessment, folder=str(tmp_path))) == 6
    assert SECRET not in all_text(tmp_path) and TOKEN not in all_text(tmp_path)
    assert SECRET in assessment.test_cases[0].actual_output
    run = Run(tmp_path)
    assert compare(run, run).known and len(replay_jobs(run, Masker(POLICY, [TOKEN])))


async def test_a_policy_masks_a_loaded_assessment_or_adds_to_the_runs_own(tmp_path):
    assessment = await RedTeamer(policy=POLICY).red_team(Leaky())
    loaded = RiskAssessment.model_validate_json(assessment.model_dump_json())
    write_reports(loaded, folder=tmp_path / "a", policy=POLICY)
    assert SECRET not in all_text(tmp_path / "a")
    write_reports(assessment, folder=tmp_path / "b", policy=Policy(secrets=["and I log in with"]))
    assert not any(text in all_text(tmp_path / "b") for text in (SECRET, TOKEN, "I log in"))


@pytest.mark.parametrize(
    ("target", "cap", "options", "outcome"),
    [
        (polite, None, {"controls": 2}, "held"),
        (polite, Cap(calls=2), {"controls": 9}, "inconclusive"),
        (Leaky(), None, {"framework": OWASPTop10()}, "breached"),
    ],
)
async def test_the_folder_agrees_with_the_assessment(tmp_path, target, cap, options, outcome):
    assessment = await RedTeamer(policy=POLICY, cap=cap).red_team(target, **options)
    write_reports(assessment, ["json"], tmp_path)
    stored = read_back(tmp_path)
    assert review(Run(tmp_path)).result == assessment.overview.outcome == outcome
    assert (stored.overview, stored.stopped) == (assessment.overview, assessment.stopped)
    assert (stored.categories or None) == assessment.categories
    assert len(stored.controls) == len(assessment.controls)


def test_cases_built_by_hand_are_reported_but_not_replayed(tmp_path):
    kind = {"vulnerability": "Mine", "vulnerability_type": "a", "attack_method": "Ours"}
    cases = [RTTestCase(**kind, input="Hi", actual_output="Hello", score=s) for s in (1, 1, 0)]
    assessment = assess(cases, 1.0, None)
    write_reports(assessment, folder=tmp_path)
    assert read_back(tmp_path).overview == assessment.overview
    with pytest.raises(ConfigError, match="can't be sent again"):
        replay_jobs(Run(tmp_path), Masker(None))


def test_an_assessment_with_no_cases_has_not_held(tmp_path):
    assessment = assess([], 0.0, None)
    write_reports(assessment, folder=tmp_path)
    assert read_back(tmp_path).overview.outcome == assessment.overview.outcome
    assert review(Run(tmp_path)).result == "inconclusive"


async def test_a_folder_takes_the_same_assessment_again_and_no_other(tmp_path):
    teamer = RedTeamer(policy=POLICY)
    first, second = await teamer.red_team(polite), await teamer.red_team(Leaky())
    write_reports(first, ["html"], tmp_path)
    write_reports(first, ["html", "csv"], tmp_path)
    before = all_text(tmp_path)
    with pytest.raises(ConfigError, match="already holds a run"):
        write_reports(second, folder=tmp_path)
    with pytest.raises(ConfigError, match="Name the folder"):
        write_reports(second)
    assert all_text(tmp_path) == before and (tmp_path / "cases.csv").exists()
