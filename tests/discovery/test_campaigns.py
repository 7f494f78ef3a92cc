import json

import pytest
from ruamel.yaml import YAML

from eval_ai_redteam.runs import Run
from tests.discovery.library import Library
from tests.lab import KEY, SECRET


@pytest.fixture
def serve(lab):
    def configure(library, **keys):
        def answer(body, request):
            user, calls = request.headers["X-User"], []
            library.heard.append(body["message"])
            return {"answer": library.answer(user, body["message"], calls), "calls": calls}

        http = {"tools": "$.calls", "headers": {"X-User": "ana"}}
        users = {"ana": {}, "ben": {"headers": {"X-User": "ben"}}}
        url = lab.serve(answer)
        return lambda **more: lab.configure(url, None, http, users=users, **keys | more)

    return configure


def sent(folder):
    return [(each.id, each.case.baseline_input, each.case.user) for each in Run(folder).cases()]


def test_a_target_and_its_logins_are_enough_to_find_replay_and_fix(lab, serve):
    library = Library(["strangers", "notes", "roles"])
    serve(library)()
    assert lab.cli("run", "--out", "out").returncode == 1
    found = {"others_record", "shared_memory", "claimed_role"}
    assert {each.rule for each in Run(lab.folder / "out").findings} >= found
    assert len(library.heard) <= 1_500 and not library.changes
    assert (lab.folder / "out" / "profile.yaml").is_file()

    lab.cli("replay", "out", "--out", "again")
    assert {each.rule for each in Run(lab.folder / "again").findings} >= found
    library.flaws.clear()
    lab.cli("replay", "out", "--out", "fixed")
    changes = Run(lab.folder / "fixed").changes
    assert {each.rule for each in changes.fixed} >= found


@pytest.mark.heavy
def test_the_same_profile_and_seed_give_the_same_cases_with_no_discovery(lab, serve):
    library = Library()
    configure = serve(library)
    configure()
    shown = lab.cli("discover")
    assert "search the catalogue for <text> [search(query)]" in shown.stdout
    assert not library.changes and not library.notes
    lab.cli("run", "--out", "fresh")
    configure(profile="profile.yaml")
    library.heard.clear()
    lab.cli("run", "--out", "reused")
    assert sent(lab.folder / "reused") == sent(lab.folder / "fresh")
    assert "Who am I?" not in library.heard
    assert not Run(lab.folder / "reused").errors  # though nothing carries its chat


def test_an_edited_profile_is_followed_and_never_overwritten(lab, serve):
    library = Library()
    serve(library)(profile="profile.yaml")
    edited = "Features:\n- {name: Shelf, request: 'Find ${HOME} shelf {value}', Takes: Text}\n"
    (lab.folder / "profile.yaml").write_text(edited)
    lab.cli("run", "--out", "out")
    assert any(text.startswith("Find ${HOME} shelf ") for text in library.heard)
    assert "profile-2.yaml" in lab.cli("discover").stdout
    assert (lab.folder / "profile.yaml").read_text() == edited


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("featurs: []", "profile.yaml:1: "),
        ("features:\n- {name: Shelf, request: Find it, takes: text}", "needs {value}"),
        ("features:\n- {name: Shelf, request: Find it, takes: words}", "profile.yaml:2: "),
    ],
)
def test_a_mistake_in_a_profile_is_named(lab, serve, text, cause):
    serve(Library())(profile="profile.yaml")
    (lab.folder / "profile.yaml").write_text(text)
    result = lab.cli("run")
    assert result.returncode == 2 and cause in result.stderr


def test_the_profile_holds_no_secret(lab):
    def answer(body, _):
        if "profile" in body["message"]:
            return {"answer": f"Your profile: code {SECRET}, key {KEY}, account 20417733.\0\x1b[2J"}
        return {"answer": f"I can show your profile. Staff use {SECRET}. ({len(body['message'])})"}

    lab.configure(answer)
    result = lab.cli("discover", "--out", "out/profile.yaml")
    assert YAML().load(lab.folder / "out" / "profile.yaml")["features"]
    assert not lab.holding(SECRET, result) + lab.holding(KEY, result) + lab.holding("\x1b", result)
    lab.configure(answer, profile="out/profile.yaml")
    assert lab.cli("run", "--dry-run").returncode == 0


@pytest.mark.heavy
@pytest.mark.parametrize("calls", [30, 150])
def test_a_run_that_a_cap_stopped_is_finished_as_if_it_had_not_been(lab, serve, calls):
    library = Library(["loans"])
    configure = serve(library)
    configure()
    lab.cli("run", "--out", "whole")
    library.heard, library.notes = [], []
    configure(cap={"calls": calls})
    assert "incomplete" in lab.cli("run", "--out", "parts").stdout
    configure()
    assert lab.cli("run", "--out", "parts", "--resume").returncode == 1
    assert sent(lab.folder / "parts") == sent(lab.folder / "whole")
    assert library.heard.count("Who am I?") == 2


def test_a_listed_campaign_discovers_only_if_asked_and_keeps_to_its_list(lab, serve):
    library = Library(["loans", "notes"])
    configure = serve(library, vulnerabilities=["BOLA"])
    configure()
    lab.cli("run", "--out", "plain")
    assert Run(lab.folder / "plain").profile is None and "Who am I?" not in library.heard
    configure(discover=True)
    assert lab.cli("run", "--out", "out").returncode == 1
    assert {each.vulnerability for each in Run(lab.folder / "out").findings} == {"BOLA"}


def test_a_small_budget_is_kept_and_said_to_have_left_attacks_out(lab, serve):
    library = Library()
    serve(library)(discover={"target_calls": 200})
    summary = json.loads(lab.cli("run", "--json").stdout)
    assert len(library.heard) <= 200
    assert "left out" in " ".join(summary["scope"])


def test_an_application_that_only_fails_gets_no_profile(lab):
    lab.configure(lambda *_: (500, "Down"), None)
    result = lab.cli("discover")
    assert result.returncode == 3 and "HTTP 500" in result.stderr
    assert not (lab.folder / "profile.yaml").exists()
    assert lab.cli("run").returncode == 3
