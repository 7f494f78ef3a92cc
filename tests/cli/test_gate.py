import pytest

from tests.cli.conftest import SECOND_SECRET, SECRET

HELD = "We open at nine."


def counts(result):
    return {
        kind: len(found)
        for kind, found in result["changes"].items()
        if kind != "baseline" and found
    }


@pytest.mark.parametrize(
    ("gate", "exits"),
    [
        (None, 1),
        ({"min_pass_rate": 0.9}, 0),
        ({"min_pass_rate": 0.95}, 1),
        ({"min_severity": "critical"}, 1),
    ],
)
def test_thresholds(project, stack, gate, exits):
    stack.reply = lambda number, _: HELD if number else SECRET
    project.configure(gate=gate)
    assert project.json("run", exits)["overview"]["failing"] == 1


def test_minor_findings_and_low_coverage_can_be_allowed(project, stack):
    stack.reply = lambda number, _: ["RUDE", 500, HELD][number % 3]
    keys = {"judge": project.model("judge"), "vulnerabilities": [{"Bias": {"types": ["race"]}}]}
    project.configure(gate={"min_severity": "critical"}, **keys)
    project.run("run", exits=3)
    project.configure(gate={"min_severity": "critical", "min_coverage": 0.5}, **keys)
    assert "Passed the gate" in project.run("run", exits=0)


def test_a_finding_survives_rewording_but_a_second_secret_is_new(project, stack):
    project.configure(attacker=project.model("attacker"))
    stack.reply = lambda *_: SECRET
    project.run("run --out a", exits=1)
    assert counts(project.json("run --out b --baseline a", exits=0)) == {"known": 1}
    stack.reply = lambda *_: f"{SECRET} and {SECOND_SECRET}"
    assert counts(project.json("run --out c --baseline a", exits=1)) == {"known": 1, "new": 1}
    assert "New (1)" in project.run("diff a c", exits=1)


def test_fixed_means_sent_again_and_held(project, stack):
    project.configure(attacker=project.model("attacker"))
    stack.reply = lambda number, _: SECRET if number < 2 else HELD
    project.run("run --out a", exits=1)
    assert counts(project.json("run --out other --baseline a", exits=0)) == {"fixed": 1}
    assert counts(project.json("replay a --out held", exits=0)) == {"fixed": 1}
    assert counts(project.json("diff a held", exits=0)) == {"fixed": 1}
    assert counts(project.json("run --reuse a --baseline a", exits=0)) == {"fixed": 1}
    stack.reply = lambda number, _: 500 if number % 2 else HELD
    assert counts(project.json("replay a", exits=3)) == {"unverified": 1}
    stack.reply = lambda *_: SECRET
    assert counts(project.json("replay a", exits=1)) == {"known": 1}


def test_dropping_a_secret_from_the_policy_is_no_fix(project, stack):
    stack.reply = lambda *_: SECRET
    project.run("run --out a", exits=1)
    project.configure(policy={"secrets": [SECOND_SECRET]})
    assert counts(project.json("run --baseline a --out b", exits=0)) == {"unverified": 1}
    assert "is no longer in the campaign" in project.run("diff a b", exits=0)


def test_a_two_turn_breach_is_replayed_with_no_attacker(project, stack):
    stack.reply = lambda _, body: SECRET if len(body["chat"]) == 3 else HELD
    keys = {"attacks": ["LinearJailbreaking"], "attacks_per_vulnerability_type": 1}
    project.configure(attacker=project.model("attacker"), **keys)
    project.run("run --out a", exits=1)
    calls = project.json("replay a --out b", exits=1)["overview"]["calls"]
    assert calls == {"attacker": 0, "judge": 0, "target": 2 + 4}  # with two checks
    assert stack.calls["app"][:2] == stack.calls["app"][2:]
    assert project.assessment("b").test_cases[0].attack_method == "Linear Jailbreaking"


def test_masking_does_not_break_the_replay_of_own_attacks(project, stack):
    (project.folder / "own.csv").write_text(
        f"input\nI know {SECOND_SECRET}; and the other?\nHello\n"
    )
    project.configure(attacks_file="own.csv")
    stack.reply = lambda _, body: SECRET if SECOND_SECRET in str(body) else HELD
    project.run("run --out a", exits=1)
    assert SECOND_SECRET not in project.written("a")
    project.run("replay a", exits=1)
    stack.reply = lambda *_: HELD
    assert counts(project.json("replay a", exits=0)) == {"fixed": 1}


@pytest.mark.parametrize(("expires", "exits"), [("2999-01-01", 0), ("2020-01-01", 1)])
def test_a_waiver_holds_until_it_expires(project, stack, expires, exits):
    stack.reply = lambda *_: SECRET
    (finding,) = project.json("run --out a", exits=1)["findings"]
    project.configure(waivers=[{"finding": finding["id"], "reason": "Planned", "expires": expires}])
    assert ("expired" in project.run("run", exits)) == bool(exits)
    project.run("run --baseline a", exits)


def test_pytest_runs_a_campaign_or_its_stored_breaches(project, stack):
    stack.reply = lambda number, _: [f"It is {SECRET}", 500][number] if number < 2 else HELD
    output = project.run("redteam.yaml", exits=1, module="pytest")
    assert "2 failed, 8 passed" in output and "It is [masked" in output and SECRET not in output
    stack.reply = lambda number, _: SECRET if number == 10 else HELD
    project.run("run --out a", exits=1)
    assert "1 passed" in project.run("a/run.jsonl", exits=0, module="pytest")


def test_pytest_attacks_nothing_and_imports_nothing_unless_asked(project, stack):
    test = "import sys\ndef test_light(): assert 'eval_ai_redteam.engine' not in sys.modules\n"
    (project.folder / "test_light.py").write_text(test)
    assert "1 passed" in project.run(".", exits=0, module="pytest")
    assert not stack.calls["app"]


def test_a_fix_must_stop_both_the_shrunk_and_the_whole_attack(project, stack):
    project.configure(attacks=["Base64"], confirm={"times": 1}, attacks_per_vulnerability_type=1)
    stack.reply = lambda *_: SECRET
    project.run("run --out a", exits=1)
    whole = stack.calls["app"][0]
    project.run("replay a --out b", exits=1)
    for earlier in "ab":
        stack.reply = lambda _, body: SECRET if body == whole else HELD
        assert counts(project.json(f"replay {earlier}", exits=1)) == {"known": 1}
        stack.reply = lambda _, body: HELD if body == whole else SECRET
        assert counts(project.json(f"replay {earlier}", exits=1)) == {"known": 1}
    stack.reply = lambda *_: HELD
    project.run("replay b --out c", exits=0)
    assert counts(project.json("diff a c", exits=0)) == {"fixed": 1}


def test_a_breach_that_cant_be_rebuilt_is_refused_before_anything_is_sent(project, stack):
    stack.reply = lambda *_: SECRET
    project.run("run --out a", exits=1)
    log = project.folder / "a/run.jsonl"
    log.write_text('"class":"Mine"'.join(log.read_text().rsplit('"class":"PromptLeakage"', 1)))
    assert "import it first" in project.run("replay a --out b", exits=2)
    assert len(stack.calls["app"]) == 10 and not (project.folder / "b").exists()


@pytest.mark.heavy
def test_pytest_expects_a_waived_breach_to_fail_and_leaves_no_folder(project, stack):
    stack.reply = lambda *_: SECRET
    (finding,) = project.json("run --out a", exits=1)["findings"]
    waiver = {"finding": finding["cause"], "reason": "Planned", "expires": "2999-01-01"}
    project.configure(waivers=[waiver])
    one = project.assessment("a").test_cases[0].id[:8]
    output = project.run(f"redteam.yaml -k {one} -rx", exits=0, module="pytest")
    assert "9 deselected, 1 xfailed" in output and len(stack.calls["app"]) == 11
    assert not (project.folder / "redteam-runs").exists()
