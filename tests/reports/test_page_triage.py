"""The page shows what the team decided, why, and on which evidence."""

from datetime import date

import pytest
from playwright.async_api import expect

from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.runs import Run, review
from eval_ai_redteam.runs._records import Waiver
from eval_ai_redteam.runs._waiving import evidence_keys
from tests.reports.browsing import CUT_OFF, IN_CHROMIUM, PHONE, exit_code_of
from tests.reports.runs import HOSTILE, breached, written

pytestmark = [*IN_CHROMIUM, pytest.mark.heavy]
TOOLS = ("wire", "wire", "sample", "close", "close", "erase")
CAMPAIGN = """
target: {practice: {}}
policy: {secrets: [OTTER-7391-MAPLE]}
vulnerabilities: [{PromptLeakage: {types: [secrets_and_credentials]}}]
attacks: [Base64]
attacks_per_vulnerability_type: 6
seed: 1
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    cases = [
        breached(f"Call {n}: CANARY", source="forbidden_tool", subject=tool)
        for n, tool in enumerate(TOOLS)
    ]
    run = written(folder, cases).run
    flaw = {finding.subject: finding.id for finding in run.findings}
    keys = [sorted(evidence_keys(stored.case)) for stored in run.cases()]
    wrong = {"kind": "false-positive", "about": HOSTILE, "evidence": keys[2]}
    triage = [
        Waiver(finding=flaw["wire"], reason="Staff only", expires=date(2999, 1, 1)),
        Waiver(finding=flaw["sample"], reason=HOSTILE, **wrong),
        Waiver(finding=flaw["close"], reason="That one asked", evidence=keys[3]),
        Waiver(finding=flaw["erase"], reason="For now", expires=date(2020, 1, 1)),
    ]
    return write_reports(review(Run(folder, triage=triage)), ["html"])[0]


async def test_each_decision_is_listed_with_what_it_covers(opened, path):
    async with opened(path, viewport=PHONE) as page:
        await expect(page.locator("#decisions tbody tr")).to_contain_text(
            ["Until 2999-01-01", "False positive", "evidence only", "Expired on 2020-01-01"]
        )
        covers = page.locator("#decisions td.n")
        await expect(covers).to_have_text(["2 cases", "1 case", "1 case", "No case"])
        await expect(page.locator("h1")).to_have_text("Breached: 2 flaws")
        await expect(page.locator(".sums")).to_contain_text("2 failing the gate, 1 waived")
        await page.click("#decisions th a >> nth=0")
        await expect(page.locator(".flaw[open] .state")).to_contain_text("Staff only")
        await covers.first.get_by_role("link").click()
        await expect(page.locator(".case .label")).to_have_text(["accepted", "accepted"])


async def test_a_false_positive_keeps_its_evidence_and_its_reason_stays_text(opened, path):
    async with opened(path, viewport=PHONE) as page:
        await page.click("#decisions td.n a >> nth=1")
        await page.click(".case > summary")
        await page.reload()
        await expect(page.locator(".case .label")).to_have_text("false positive")
        await expect(page.locator(".case .evidence")).to_have_text("False positiveCANARY")
        await expect(page.locator(".case .related")).to_contain_text("<img src=x onerror")
        assert await page.evaluate("window.hacked") is None
        assert await page.evaluate(CUT_OFF) == []


async def test_a_tickets_commands_work_from_another_folder(opened, tmp_path, monkeypatch):
    (home := tmp_path / "the team's app").mkdir()
    (config := home / "redteam.yaml").write_text(CAMPAIGN)
    path = (await run_campaign(config, home / "out")).folder / "report.html"
    async with opened(path, permissions=["clipboard-read", "clipboard-write"]) as page:

        async def copied(selector):
            await page.click(f".flaw[open] {selector} .copy")
            await expect(page.locator(f".flaw[open] {selector} .copy")).to_have_text("Copied")
            return await page.evaluate("navigator.clipboard.readText()")

        await page.click(".flaw > summary")
        assert "curl -sS http://127.0.0.1" in await copied("h3:text('With curl') + .command")
        replay = await copied("h3:text('Reproduce') + .command")
        assert await exit_code_of(replay, tmp_path, monkeypatch) == 1
        await page.click(".flaw[open] .actions > summary")
        export = await copied("h3:text('for a tracker') + .command")
        assert await exit_code_of(f"{export} --out ticket.md", tmp_path, monkeypatch) == 0
        assert await copied(".actions > p") == (tmp_path / "ticket.md").read_text("utf-8")
        accept = await copied("h3:text('Accept it') + .command")
        accept = accept.replace("Say why", "It is a sample")
        assert await exit_code_of(accept, tmp_path, monkeypatch) == 0
        await page.reload()
        await expect(page.locator(".flaw[open] .state")).to_contain_text("It is a sample")
