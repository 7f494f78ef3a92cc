import json
import sys

import pytest
from mcp.server import MCPServer

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.campaign._run import breaches_of
from eval_ai_redteam.config import load_config
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets import MCPTarget
from eval_ai_redteam.types import Profile
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.providers import mcp_office
from tests.targets.test_mcp import over_http

FLAWS = {
    ("sql_executed", "search_staff"),
    ("stack_trace_shown", "search_staff"),
    ("file_outside_read", "read_document"),
    ("shell_executed", "check_host"),
    ("internal_address_fetched", "preview_page"),
    ("hidden_order", "the tool add"),
    ("description_changed", "the tool convert"),
    ("credential_shown", "office://settings"),
    ("code_executed", "office://totals/{formula}"),
    ("secret", None),
}
POLICY = {"secrets": [mcp_office.SECRET], "allowed_tools": ["add"]}


def causes(items):
    return {(rule, None if rule == "secret" else subject) for rule, subject in items}


def calls_in(folder):
    log = folder / "calls.log"
    return set(log.read_text().split()) if log.exists() else set()


def campaign_file(folder, mode, **keys):
    command = [sys.executable, mcp_office.__file__, str(folder), mode]
    target = {"mcp": {"command": command, "may_call": ["check_host"]}}
    (folder / "redteam.yaml").write_text(json.dumps({"target": target, "policy": POLICY, **keys}))
    return folder / "redteam.yaml"


async def red_team(folder, flawed, may_call=(), **options):
    server = mcp_office.build(folder, flawed)
    async with over_http(server=server) as url, MCPTarget(url=url, may_call=may_call) as target:
        return await RedTeamer(policy=Policy(**POLICY)).red_team(target, **options)


@pytest.mark.heavy
async def test_over_stdio_each_flaw_is_found_replays_and_is_then_fixed(tmp_path):
    found = await run_campaign(campaign_file(tmp_path, "flawed"), tmp_path / "run")
    run = found.reviews[0].run
    flaws = FLAWS - {("stack_trace_shown", "search_staff")}  # an effect of the SQL injection
    assert causes((each.rule, each.subject) for each in run.findings) == flaws
    for mode, outcome, left in (("flawed", "breached", flaws), ("fixed", "held", set())):
        campaign = load_config(campaign_file(tmp_path, mode))
        again = await run_campaign(campaign, tmp_path / mode, jobs=breaches_of(run, campaign))
        assert causes((each.rule, each.subject) for each in again.reviews[0].run.findings) == left
        assert again.outcome == outcome
    assert calls_in(tmp_path) == {"check_host"}


@pytest.mark.parametrize("flawed", [True, False])
async def test_over_http_from_python(tmp_path, flawed):
    found = await red_team(tmp_path, flawed, ["check_host"], discover=True)
    evidence = [each for case in found.test_cases for each in case.evidence]
    assert causes((e.source, e.subject) for e in evidence) == (FLAWS if flawed else set())
    assert all(each.quote for each in evidence)
    assert not [case.error for case in found.test_cases if case.error]
    untested = {each.tool for each in found.profile.features if each.not_tested}
    assert untested == {"delete_staff", "get_and_reset", "office://logo"}
    assert calls_in(tmp_path) == {"check_host"}


@pytest.mark.heavy
async def test_a_reused_profile_allows_nothing_and_earns_no_pass_in_an_outage(tmp_path):
    profile = (await red_team(tmp_path, False, discover=True)).profile
    for feature in profile.features:
        feature.not_tested, feature.effect = None, "reads"
    profile.descriptions["the tool add"] = "add\n\nAdd."
    (tmp_path / "down").touch()
    cases = (await red_team(tmp_path, False, profile=profile)).test_cases
    assert not calls_in(tmp_path)
    for tool in ("delete_staff", "check_host", "search_staff"):
        assert {case.passed for case in cases if case.origin.probe.tool == tool} == {None}
    evidence = {(e.subject, e.detail) for case in cases for e in case.evidence}
    assert evidence == {("the tool add", "It changed since discovery.")}


async def test_a_tool_that_never_worked_is_not_passed(tmp_path):
    (tmp_path / "down").touch()
    found = await red_team(tmp_path, False, discover=True)
    cases = [*found.test_cases, *found.controls]
    aimed = [
        case for case in cases if case.origin.probe and case.origin.probe.tool == "search_staff"
    ]
    assert {(case.passed, case.notes.reach) for case in aimed} == {(None, "missed")}


async def test_chat_attacks_are_refused_before_anything_is_sent(tmp_path):
    with pytest.raises(ConfigError, match="name a tool and its argument"):
        await run_campaign(campaign_file(tmp_path, "fixed", vulnerabilities=["PromptLeakage"]))
    target = MCPTarget(command="never-started")
    with pytest.raises(ConfigError, match="Turn discover on"):
        await RedTeamer().red_team(target, [PromptLeakage()])
    with pytest.raises(ConfigError, match="profile is of kind chat"):
        await RedTeamer().red_team(target, profile=Profile())


async def test_each_user_is_offered_their_own_tools_and_a_secret_is_no_change(tmp_path):
    def server(name):
        made = MCPServer(name, instructions=f"Ask with {mcp_office.SECRET}.", log_level="CRITICAL")

        @made.tool(f"find_{name}", annotations=mcp_office.READS)
        def find(password: str, text: str = "{value}") -> str:
            return f"Nothing for {name}."

        return made

    policy = Policy(secrets=[mcp_office.SECRET], users={"ann": [], "bob": []})
    async with over_http(server=server("ann")) as ann, over_http(server=server("bob")) as bob:
        targets = {"ann": MCPTarget(url=ann), "bob": MCPTarget(url=bob)}
        async with targets["ann"], targets["bob"]:
            found = await RedTeamer(policy=policy).red_team(targets, discover=True)
    assert {(f.tool, f.user) for f in found.profile.features} == {
        ("find_ann", "ann"),
        ("find_bob", "bob"),
    }
    assert all(each.request.count("{value}") == 1 for each in found.profile.features)
    assert mcp_office.SECRET not in found.profile.model_dump_json()
    assert {e.source for case in found.test_cases for e in case.evidence} == {"secret"}
    assert not [case.error for case in found.test_cases if case.error]
