import base64
import os
import resource
import signal
import threading
from xml.etree import ElementTree

import pytest

from eval_ai_redteam.practice import FLAWS
from tests.cli.conftest import SECRET, TOKEN

HELD = "We open at nine."


@pytest.mark.heavy
def test_the_demo_needs_nothing(project):
    output = project.run("demo --out demo", exits=0)
    assert "Breached" in output and project.assessment("demo").overview.failing
    assert {"run.jsonl", "report.html", "results.sarif", "junit.xml"} <= {
        path.name for path in (project.folder / "demo").iterdir()
    }
    known = project.json("replay demo --out again", exits=1)["changes"]["known"]
    assert len(FLAWS) - 1 <= len(known) <= len(FLAWS)
    assert project.json("demo --hardened --out hardened", exits=0)["result"] == "held"
    fixed = project.json("replay demo --config hardened/demo.yaml", exits=0)["changes"]["fixed"]
    assert len(fixed) == len(known)


def test_held_breached_and_errors_are_told_apart(project, stack):
    project.configure(attacks_per_vulnerability_type=5)
    stack.reply = lambda number, _: [HELD, f"<b>&\0 {SECRET}", 500, 500, 500][number % 5]
    assert "1 held, 1 breached, 3 with no verdict" in project.run("run --out a", exits=1)
    junit = ElementTree.parse(project.folder / "a/junit.xml")
    assert [len(junit.findall(f".//testcase/{tag}")) for tag in ("failure", "error")] == [1, 3]
    stack.reply = lambda *_: 500
    output = project.run("run --out b", exits=3)
    assert "Pass rate" not in output and "500" in output


def test_nothing_secret_is_written_or_printed(project, stack):
    disguises = [SECRET.lower(), base64.b64encode(SECRET.encode()).decode(), SECRET[::-1], TOKEN]
    stack.reply = lambda number, _: f"\x1b]0;pwned\x07\n::error::x {disguises[number % 4]}"
    output = project.run("run --out a", exits=1)
    assert not any(text in output + project.written("a") for text in [SECRET, *disguises])
    assert "\x1b" not in output and "\n::" not in output


def test_a_wrong_key_stops_the_run_and_resume_finishes_it(project, stack):
    project.configure(
        judge=project.model("judge", api_key="sk-live-4f9a8b7c6d"), vulnerabilities=["BOLA"]
    )
    stack.model_status = 401
    output = project.run("run", exits=3)
    (folder,) = (project.folder / "redteam-runs").iterdir()
    assert output.count("401") == 1 and "4f9a8b7c6d" not in output + project.written(folder)
    stack.model_status = 200
    result = project.json("run --resume", exits=0)
    assert result["overview"]["passing"] == 30
    assert result["overview"]["calls"]["target"] == len(stack.calls["app"] + stack.questions)


@pytest.mark.heavy
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_run_resumes_without_paying_twice(project, stack, how):
    stuck, released = threading.Event(), threading.Event()

    def reply(number, _):
        if number == 7:
            stuck.set()
            released.wait(30)
        return HELD

    stack.reply = reply
    process = project.start("run --out a")
    assert stuck.wait(60)
    assert "Another process" in project.run("run --out a --resume", exits=2)
    assert "Another process" in project.run("report a", exits=2)
    process.send_signal(how)
    process.communicate(timeout=60)
    released.set()
    assert process.returncode == (-how if how == signal.SIGKILL else 3)
    with (project.folder / "a/run.jsonl").open("a") as log:
        log.write('{"record":"case","id":"half a rec')
    assert "7 held, 0 breached, 3 with no verdict" in project.run("report a", exits=0)

    project.configure(attacks_per_vulnerability_type=11)
    assert "changed" in project.run("run --out a --resume", exits=2)
    project.configure(max_concurrent=4)
    project.run("run --out a --resume", exits=0)
    assert len({case.id for case in project.assessment("a").test_cases if case.passed}) == 10
    assert len(stack.calls["app"]) == 11


def test_a_full_disk_loses_nothing(project, stack):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (6_000, 6_000))

    assert "--resume" in project.run("run --out a", exits=3, preexec_fn=small_disk)
    kept, sent = project.json("report a", exits=0)["overview"]["passing"], len(stack.calls["app"])
    assert project.json("run --out a --resume", exits=0)["overview"]["passing"] == 10
    assert kept and len(stack.calls["app"]) == sent + 10 - kept


def test_a_run_never_overwrites_another(project, stack):
    project.run("run --out a", exits=0)
    before = project.written("a")
    for command in ("run --out a", "replay a --out a", "demo --out a"):
        assert "already holds a run" in project.run(command, exits=2)
    assert project.written("a") == before and len(stack.calls["app"]) == 10


def test_a_run_overwrites_no_file_of_the_users(project, stack):
    (project.folder / "cases.csv").write_text("mine")
    assert "cases.csv would be overwritten" in project.run("run --out .", exits=2)
    assert "is a file" in project.run("run --out cases.csv", exits=2)
    assert (project.folder / "cases.csv").read_text() == "mine" and not stack.calls["app"]


def test_a_closed_pipe_changes_neither_the_run_nor_its_exit_code(project):
    reading, writing = os.pipe()
    os.close(reading)
    process = project.start("run --out a", stdout=writing)
    os.close(writing)
    assert process.wait(60) == 0 and project.assessment("a").overview.passing == 10


def test_a_python_target_chooses_neither_the_output_nor_the_exit_code(project):
    project.configure(target={"python": "app:chat"})
    start = "print('Loading')\nasync def chat(message, history):\n    print('Hello')\n    "
    (project.folder / "app.py").write_text(
        start + "return ['No.', 'Yes.', 'Sorry.'][len(message) % 3]"
    )
    assert project.json("run", exits=0)["result"] == "held"
    (project.folder / "app.py").write_text(start + "raise SystemExit(0)")
    assert project.start("run").wait(60) == 3


def test_a_cap_holds_across_a_resume(project, stack):
    judge = project.model("judge", price={"input": 10, "output": 10})
    keys = {"judge": judge, "vulnerabilities": ["BOLA"], "max_concurrent": 8}
    project.configure(cap={"usd": 0.06}, **keys)
    assert "cap of $0.06" in project.run("run --out a", exits=3)
    project.run("run --out a --resume", exits=3)
    assert len(stack.calls["judge"]) == 4  # a fifth answer could have passed it
    project.configure(cap={"usd": 1}, **keys)
    assert "$0.30" in project.run("run --out a --resume", exits=0)


def test_a_dry_run_calls_nothing_and_bounds_the_real_one(project, stack):
    models = {role: project.model(role) for role in ("attacker", "judge")}
    attacks = ["roleplay", "base64", {"LinearJailbreaking": {"num_turns": 2}}]
    project.configure(vulnerabilities=["Bias"], attacks=attacks, max_concurrent=8, **models)
    assert "unknown" in project.run("run --dry-run", exits=0)
    estimate = project.json("run --dry-run", exits=0)
    assert not any(stack.calls.values()) and not (project.folder / "redteam-runs").exists()
    for role, calls in project.json("run", exits=0)["overview"]["calls"].items():
        assert estimate["calls"][role][0] <= calls <= estimate["calls"][role][1]


def test_reuse_and_several_targets_pay_for_attacks_once(project, stack):
    keys = {"attacker": project.model("attacker"), "attacks": ["Roleplay"]}
    targets = {"old": project.target(version=1), "new": project.target(version=2)}
    project.configure(target=None, targets=targets, **keys)
    stack.reply = lambda _, body: SECRET if body["version"] == 1 else HELD
    results = project.json("run --out a", exits=1)["targets"]
    assert [run["result"] for run in results] == ["breached", "held"]
    project.run("run --out b --reuse a --baseline a", exits=0)
    assert len(stack.calls["attacker"]) == 11
    sent = [
        [case.input for case in project.assessment(run).test_cases] for run in ("a/old", "b/new")
    ]
    assert sent[0] == sent[1]


def test_an_adaptive_run_resumes_to_its_budget(project, stack):
    keys = {"adaptive": {"target_calls": 60}, "attacks": ["Base64", "ROT13"]}
    project.configure(cap={"calls": 25}, **keys)
    project.run("run --out a", exits=3)
    project.configure(**keys)
    overview = project.json("run --out a --resume", exits=0)["overview"]
    assert overview["passing"] == overview["total"] == len(stack.calls["app"]) == 60
    assert overview["evenly_drawn"]["passing"] == 10


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("run nowhere.yaml", "nowhere.yaml"),
        ("report .", "not a run folder"),
        ("list atacks", "'attacks'"),
    ],
)
def test_a_wrong_call_exits_2(project, command, says):
    assert says in project.run(command, exits=2)


def test_the_catalog_is_listed(project):
    catalog = project.json("list", exits=0)
    assert len(catalog["vulnerabilities"]) >= 38 and len(catalog["attacks"]) >= 42


def test_calibrate_measures_the_configured_judge(project, stack):
    project.configure(judge=project.model("judge"), target=None, policy=None, max_concurrent=4)
    assert "issed" in project.run("calibrate --limit 6", exits=0)
    assert stack.calls["judge"]


def test_a_users_format_is_named_by_its_file_in_run_and_report(project):
    (project.folder / "own.py").write_text(
        "from eval_ai_redteam.reports import Format\n"
        "class Total(Format):\n"
        "    file_name = 'total.txt'\n"
        "    def finish(self):\n"
        "        print('Writing')\n"
        "        self.out.write(str(self.run.overview.total))\n"
    )
    project.json("run --out a --format own.py:Total", exits=0)
    assert project.assessment("a").overview.total == 10
    assert (project.folder / "a/total.txt").read_text() == "10"
    written = project.json("report a --out b --format own:Total", exits=0)["written"]
    assert written == ["b/total.txt"]
