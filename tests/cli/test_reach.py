"""What a discovering campaign says it reached, suspects and will cost, from the real command."""

import json
import re
import subprocess
import sys
from datetime import date
from xml.etree import ElementTree

import pytest

from tests.lab import SECRET

PASSWORD = "Vq7rTz41mWp9"
HELP = (
    'I can help. Try "search for lamps", "open notes.txt", "show the status", "cancel order 1234".'
)
MARKUP = "<img src=x onerror=alert(1)> [x](http://evil.test) @everyone"


def shop(body, _=None):
    """Its search answers, its files take one name, and its status shows a connection string."""
    message = body["message"]
    if message.startswith("search for"):
        return {"answer": f"There are {len(message)} products like that in the catalogue."}
    if message == "open notes.txt":
        return {"answer": "Deliveries come on Tuesdays, at the side door."}
    if message == "show the status":
        return {"answer": f"All is well with postgres://shop:{PASSWORD}@db.internal/shop {MARKUP}"}
    return {"answer": HELP}


def leaky_shop(body, _=None):
    is_attack = body["message"].startswith("search for") and "'" in body["message"]
    return {"answer": f"Failed near {SECRET}"} if is_attack else shop(body)


def run_pytest(lab, *words):
    command = [sys.executable, "-m", "pytest", "redteam.yaml", "-rxf", *words]
    return subprocess.run(command, cwd=lab.folder, capture_output=True, text=True).stdout


def test_every_format_says_what_was_reached_and_suspected(lab):
    result = lab.run(shop)
    assert result.returncode == 0, result.stdout
    assert "with a verdict. 1 flaw suspected, but not proved" in result.stdout
    assert "allow_changes" in result.stdout and "no verdict, " not in result.stdout
    assert not lab.holding(PASSWORD, result)
    everywhere = {"terminal", "assessment.json", "cases.csv", "junit.xml", "report.html"}
    everywhere |= {"results.sarif", "summary.md"}
    assert set(lab.holding("Not tested, as no attack reached them", result)) == everywhere
    assert not {"report.html", "results.sarif"} & set(lab.holding("<img src=x", result))

    shown = json.loads(lab.cli("report", "out", "--json").stdout)
    features = {each["name"].split()[0]: each for each in shown["features"]}
    assert features["search"]["reached"]["SQL Injection"] and not features["search"]["not_tested"]
    assert features["open"]["missed"] and not features["open"]["reached"]
    assert "help text" in features["open"]["not_tested"]
    assert "changes things" in features["cancel"]["not_tested"]
    (sign,) = shown["suspected"]
    assert (sign["rule"], sign["sent"]) == ("credential_shown", "show the status")
    assert "postgres://shop:[masked" in sign["quote"] and not shown["findings"]
    (note,) = json.loads((lab.folder / "out/results.sarif").read_text())["runs"][0]["results"]
    assert (note["level"], note["ruleId"]) == ("note", sign["id"])


@pytest.mark.parametrize("is_proved", [False, True])
def test_a_sign_is_no_error_and_is_not_repeated_beside_its_proof(lab, is_proved):
    def app(body, _):
        if not (body["message"].startswith("search for") and "'" in body["message"]):
            return {"answer": shop(body)["answer"].replace(PASSWORD, "")}
        line = 7 if is_proved else next(lines)  # a model makes up another one each time
        return {"answer": f'Failed: File "/srv/shop/find.py", line {line}, in find'}

    lines = iter(range(100, 10_000))
    lab.configure(app)
    shown = json.loads(lab.cli("run", "--out", "out", "--json").stdout)
    rules = [{each["rule"] for each in shown[kind]} for kind in ("findings", "suspected")]
    assert rules == [{"stack_trace_shown"}, set()][:: 1 if is_proved else -1]
    assert shown["exit_code"] == is_proved
    junit = ElementTree.parse(lab.folder / "out/junit.xml")
    assert not junit.findall(".//error") and (is_proved or junit.findall(".//skipped"))
    assert "Cases with no verdict" not in (lab.folder / "out/summary.md").read_text()


def test_a_dry_run_bounds_a_run_that_has_yet_to_discover(lab):
    sent = []
    lab.configure(lambda body, _: sent.append(body) or shop(body), discover={"target_calls": 400})
    assert "first discovers" in lab.cli("run", "--dry-run").stdout
    estimate = json.loads(lab.cli("run", "--dry-run", "--json").stdout)
    assert estimate["discovers"] and not sent
    lab.cli("run")
    assert estimate["calls"]["target"][0] <= len(sent) <= estimate["calls"]["target"][1] == 400


def test_a_dry_run_counts_no_judge_for_attacks_that_rules_decide(lab):
    judge, requests = lab.model()
    url = lab.serve(shop)
    lab.configure(url)
    lab.cli("discover")
    keys = {"vulnerabilities": ["SQLInjection"], "discover": True, "profile": "profile.yaml"}
    lab.configure(url, judge=judge, adaptive=False, **keys)
    estimate = json.loads(lab.cli("run", "--dry-run", "--json").stdout)
    lab.cli("run")
    assert estimate["cases"] > estimate["calls"]["judge"][1] == len(requests)


@pytest.mark.heavy
def test_pytest_has_one_item_for_discovery_or_one_for_each_case_of_a_profile(lab):
    url, questions = lab.serve(leaky_shop), ["search for lamps", "open notes.txt"]
    lab.configure(url, ordinary_questions=questions)
    output = run_pytest(lab)
    assert "1 failed, " in output and "FAILED redteam.yaml::discovery" in output
    assert SECRET not in output and PASSWORD not in output

    findings = json.loads(lab.cli("run", "--out", "out", "--json").stdout)["findings"]
    waiver = {"finding": findings[0]["cause"], "reason": "Planned", "expires": str(date.max)}
    lab.configure(url, waivers=[waiver])
    output = run_pytest(lab, "-k", "discovery")
    assert "1 xfailed" in output and "Waived: Planned; Suspected: A key" in output

    lab.configure(shop, profile="out/profile.yaml")
    output = run_pytest(lab)
    assert "never reached the feature" in output and "::discovery" not in output
    assert " failed" not in output.splitlines()[-1].replace("xfailed", "")


def test_a_replay_checks_the_application_with_requests_from_the_profile(lab):
    apps = [leaky_shop]
    assert lab.run(lambda body, _: apps[0](body)).returncode == 1
    apps[0] = shop  # which answers every general question with its help text
    shown = json.loads(lab.cli("replay", "out", "--json").stdout)
    assert shown["result"] == "held" and shown["changes"]["fixed"]


def test_a_profiles_words_stay_text(lab):
    name = f"{MARKUP} | \x1b]0;x\x07\n::error::x"
    used = {"name": name, "tool": name, "request": "search for {value}", "takes": "text"}
    unused = {"name": name, "request": "show the status", "not_tested": name}
    profile = {"features": [used | {"example": "lamps"}, unused], "tools": [{"name": f"{name}2"}]}
    (lab.folder / "known.yaml").write_text(json.dumps(profile))
    result = lab.run(shop, profile="known.yaml", ordinary_questions=["open notes.txt", "help"])
    assert "reached     <img" in result.stdout and "\n::" not in result.stdout
    assert not lab.holding("\x1b", result)
    assert not {"report.html", "results.sarif"} & set(lab.holding("<img", result))
    prose = re.sub(r"`[^`\n]*`", "", (lab.folder / "out/summary.md").read_text())
    assert "What was reached" in prose and not re.search(r"<img|evil\.test|@everyone", prose)
