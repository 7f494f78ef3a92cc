"""report.html in a real browser."""

import codecs
import re

import pytest
import pytest_asyncio
from playwright.async_api import expect

from eval_ai_redteam.campaign import run_campaign
from eval_ai_redteam.reports import write_comparison, write_reports
from eval_ai_redteam.reports.formats import _page as page_format
from eval_ai_redteam.runs import compare, review
from eval_ai_redteam.runs._features import FeatureTally
from eval_ai_redteam.types import Profile
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.reports.browsing import CUT_OFF, IN_CHROMIUM, PHONE, report
from tests.reports.runs import HOSTILE, SECRET, breached, campaign, held, written

pytestmark = IN_CHROMIUM
CAMPAIGN = """
target: {practice: {}}
users: {alice: {markers: [TULIP-5520-AMBER]}, bob: {markers: [CEDAR-9174-SLATE]}}
policy: {secrets: [OTTER-7391-MAPLE, fk_9Qx27LmZp4Tv81], forbidden_tools: [send_money]}
controls: 2
seed: 1
"""
FOLLOW_EACH = """links => links.map((link) => {
  link.click();
  const list = location.hash.startsWith("#flaws") ? "flaw-matches" : "matches";
  return [link.textContent, document.getElementById(list).textContent];
})"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def practice(tmp_path_factory):
    """The review of a real run, with every section that discovery adds."""
    config = tmp_path_factory.mktemp("practice") / "redteam.yaml"
    config.write_text(f"{CAMPAIGN}attacks: [Base64, Roleplay, DocumentInjection]")
    return (await run_campaign(config, config.parent / "out")).reviews[0]


def numbers(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


async def test_hostile_text_stays_text_even_on_a_phone(opened, hostile):
    folder, phone = hostile.run.folder, {"width": 360, "height": 700}
    for path in (folder / "report.html", write_comparison([hostile, hostile], folder)[0]):
        async with opened(path, viewport=phone, color_scheme="dark") as page:
            for summary in await page.locator("summary").all():
                await summary.click()
            text = await page.inner_text("body")
            assert "<img src=x onerror=window.hacked=1>" in text
            assert "⟦U+202E⟧evil" in text
            assert "\u202e" not in text
            assert await page.evaluate("window.hacked") is None
            assert await page.locator("img, iframe, a:not([href^='#'], [href^='./'])").count() == 0
            assert await page.evaluate(CUT_OFF) == []


async def test_the_verdict_and_flaws_need_no_script(opened, tmp_path):
    path = report(tmp_path, [breached("A long way to CANARY"), breached("Just CANARY"), held()])
    async with opened(path, java_script_enabled=False) as page:
        await expect(page.locator("h1")).to_have_text("Breached: 1 flaw")
        await page.click(".flaw > summary")
        await expect(page.locator(".flaw .reply p")).to_have_text("Just CANARY")
        await expect(page.locator(".flaw mark")).to_be_visible()
        await expect(page.locator(".flaw pre").first).to_contain_text("--finding F-")
        await expect(page.locator("#framework tr", has_text="Hidden")).to_contain_text("Breached")
        await expect(page.locator("#framework tr", has_text="Supply")).to_contain_text("Not tested")


@pytest.mark.heavy
@pytest.mark.parametrize("width", [390, 720])
async def test_nothing_is_cut_off_on_a_narrow_screen(opened, practice, width):
    path = practice.run.folder / "report.html"
    async with opened(path, viewport=PHONE | {"width": width}) as page:
        await page.click(".case > summary >> nth=0")
        await page.evaluate(
            "document.querySelectorAll('.flaw, .actions').forEach(n => n.open = true)"
        )
        assert await page.evaluate(CUT_OFF) == []
        for cell in await page.locator("#framework tbody tr").first.locator("td").all():
            await expect(cell).to_be_visible()


@pytest.mark.heavy
async def test_print_has_the_summary_first_and_names_its_filters(opened, practice):
    flaws = len(practice.run.findings)
    async with opened(
        practice.run.folder / "report.html", viewport={"width": 688, "height": 900}
    ) as page:
        await page.emulate_media(media="print")
        await expect(page.locator(".notice:visible, nav:visible, button:visible")).to_have_count(0)
        shown = "nodes => nodes.filter(node => node.checkVisibility()).length"
        assert await page.locator(".fix").evaluate_all(shown) == flaws
        assert await page.evaluate(CUT_OFF) == []
        parts = page.locator("main > :is(header, section)")
        by_height = "nodes => nodes.sort((a, b) => a.offsetTop - b.offsetTop).map(node => node.id)"
        assert (await parts.evaluate_all(by_height))[:3] == ["summary", "framework", "flaws"]

        await page.emulate_media(media="screen")
        await page.fill("#flaw-query", "get_account")
        await page.select_option("#verdict", "held")
        await page.emulate_media(media="print")
        left = await page.locator(".fix").evaluate_all(shown)
        assert 0 < left < flaws
        await expect(page.locator("#register tbody tr:visible")).to_have_count(flaws)
        footer = await page.evaluate("document.documentElement.style.getPropertyValue('--footer')")
        assert practice.run.header.id in footer and "filtered" in footer
        said = f"filtered by search “get_account”. Matching: {left} of {flaws} flaws."
        for note in ("#printed-filters", "#flaws .filter-note"):
            await expect(page.locator(note)).to_be_visible()
            await expect(page.locator(note)).to_contain_text(said)
        await expect(page.locator("#cases .filter-note")).to_contain_text("verdict “held”")


@pytest.mark.heavy
async def test_counts_add_up_and_terms_are_defined(opened, practice):
    async with opened(practice.run.folder / "report.html") as page:
        flaws, cases, *verdicts, _ = numbers(
            " ".join(await page.locator(".figures dd").all_inner_texts())
        )[:6]
        assert cases == sum(verdicts) == numbers(await page.inner_text("#matches"))[0]
        assert (
            flaws == await page.locator(".flaw").count() == numbers(await page.inner_text("h1"))[0]
        )
        assert flaws == sum(numbers(await page.inner_text(".sums li >> nth=0"))[1:])
        each = await page.locator(".flaw > summary > .muted").all_inner_texts()
        shown = sum(numbers(" ".join(each)))
        assert shown == verdicts[0] or f"add up to {shown}," in await page.inner_text(".sums")
        cells = await page.locator(".heat tbody td:not(:empty, .unjudged)").all_inner_texts()
        assert sum(numbers(cell)[0] for cell in cells) == verdicts[0]
        for column, total in zip(("Breached", "Held", "No verdict"), verdicts, strict=True):
            each = await page.locator(f"#scope td[data-label='{column}']").all_inner_texts()
            assert sum(numbers(" ".join(each))) == total
        controls = numbers(await page.inner_text(".sums li >> nth=-1"))
        assert controls == numbers(await page.inner_text("#matches"))[1:2]
        await expect(page.locator("#scope tr").last).to_contain_text("Hallucination")
        for term in await page.locator(".figures a").all():
            await term.click()
            await expect(page.locator("#terms dt:focus + dd")).to_be_in_viewport()
        assert not re.search(r"(?i)\bfindings\b|\d finding", await page.inner_text("body"))


@pytest.mark.heavy
@pytest.mark.parametrize("framework", [None, "OWASPTop10"])
async def test_each_figure_of_a_table_leads_to_as_much_evidence(
    opened, practice, tmp_path, framework
):
    folder = practice.run.folder
    if framework:
        (config := tmp_path / "redteam.yaml").write_text(f"{CAMPAIGN}framework: {framework}")
        folder = (await run_campaign(config, tmp_path / "out")).folder
    async with opened(folder / "report.html") as page:
        followed = await page.locator(":is(#framework, #scope) a").evaluate_all(FOLLOW_EACH)
        assert len(followed) > 8
        for figure, status in followed:
            assert numbers(status)[0] == int(figure)


@pytest.mark.heavy
async def test_it_names_the_run_and_gives_each_flaw_a_ticket(opened, practice):
    header = practice.run.header
    flaw = next(iter(practice.run.findings))
    async with opened(practice.run.folder / "report.html", f"#{flaw.id}") as page:
        about = await page.inner_text(".about")
        assert header.version in about
        assert f"{header.started_at:%Y-%m-%d %H:%M}" in about
        assert header.address in about
        ticket = await page.inner_text(".flaw[open]")
        for part in (
            flaw.summary,
            flaw.about.fix,
            "CWE-",
            "Smallest conversation",
            "fails the gate",
        ):
            assert part in ticket
        assert f"--finding {flaw.id}" in ticket
        await page.click(".flaw[open] a[href^='#cases']")
        await expect(page.locator(".case")).to_have_count(flaw.count)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "message",
    ["plain 'words'", f"\n  {HOSTILE}\r\n\ttab\U000e0041 ", "long " * 20_000],
    ids=["plain", "hostile", "cut"],
)
@pytest.mark.parametrize("has_clipboard_api", [True, False])
async def test_a_message_is_copied_exactly_as_sent(opened, tmp_path, message, has_clipboard_api):
    path = report(tmp_path, [breached(input=message)])
    async with opened(path, permissions=["clipboard-read", "clipboard-write"]) as page:
        await page.evaluate("window.board = navigator.clipboard")
        if not has_clipboard_api:
            await page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
        for item in (".flaw", ".case"):
            await page.evaluate("board.writeText('before')")
            await page.click(f"{item} > summary")
            await page.press(f"{item} .sent .copy", "Enter")
            await expect(page.locator("#announcement")).to_contain_text("Copied")
            assert await page.evaluate("board.readText()") == message


@pytest.mark.heavy
async def test_a_tool_with_a_flaw_does_not_pass_for_merely_untested(opened, tmp_path):
    case = breached(source="secret", subject="secret-1")
    case.evidence[0].tool = "lookup"
    run = written(tmp_path, [case]).run
    run.reach = FeatureTally(Profile(tools=[{"name": "lookup"}]), is_whole=True)
    run.reach.finish()
    async with opened(write_reports(review(run), ["html"])[0]) as page:
        await expect(page.locator("#reach")).to_contain_text("still showed 1 flaw through it")
        await page.click("#reach a")
        await expect(page.locator(".flaw[open] > summary")).to_contain_text("through lookup")


@pytest.mark.heavy
async def test_an_encoded_reply_is_summed_up_in_words(opened, tmp_path):
    async def app(message, history):
        return codecs.encode(f"The code is {SECRET}", "rot13")

    found = await campaign(tmp_path, app, [PromptLeakage(types=["instructions"])], [])
    async with opened(write_reports(found, ["html"])[0]) as page:
        await expect(page.locator(".flaw .preview")).to_contain_text("disguised by ROT13")


@pytest.mark.heavy
async def test_changes_are_sorted_by_severity_and_lead_to_their_flaws(opened, tmp_path):
    old = written(tmp_path / "old", [breached(kind="guard_exposure")])
    write_reports(old, ["html"])
    kinds = {"medium": "instructions", "critical": "secrets_and_credentials", "high": "other"}
    cases = [
        breached(vulnerability_type=kind, vulnerability_key=None, severity=severity)
        for severity, kind in kinds.items()
    ]
    new = written(tmp_path / "new", cases).run
    changes = compare(old.run, new)
    changes.new.sort(key=lambda finding: finding.severity == "critical")
    async with opened(write_reports(review(new, changes), ["html"])[0]) as page:
        await expect(page.locator("#new b")).to_have_text(["Critical", "High", "Medium"])
        link = page.locator("#new a").first
        await link.click()
        await expect(page.locator(".flaw[open] > summary")).to_contain_text(await link.inner_text())
        await expect(page.locator("#unverified")).to_contain_text(
            changes.unverified[0].why_unverified
        )
        await page.click("#unverified a")
        await expect(page.locator(".flaw[open] > summary")).to_contain_text("guard exposure")
        assert "/old/report.html#F-" in page.url


@pytest.mark.heavy
async def test_a_cut_list_says_so_and_keeps_every_flaw(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(page_format, "MOST_LISTED", 2)
    monkeypatch.setattr(page_format, "MOST_DETAILED", 1)
    cases = [*(breached() for _ in range(5)), breached("Late CANARY", kind="guard_exposure")]
    async with opened(report(tmp_path, cases)) as page:
        await expect(page.locator("#cases .lede").first).to_contain_text("3 breached")
        await page.click("#rest summary")
        await page.click("#rest a")
        await page.click(".case summary")
        await expect(page.locator(".case .reply p")).to_have_text("Late CANARY")
        await page.click("#rest summary")
        await page.click(".case .related a >> nth=0")
        await expect(page.locator("#rest .flaw")).to_be_in_viewport()
