"""report.html in a real browser."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from eval_ai_redteam.reports import write_comparison, write_reports
from eval_ai_redteam.reports.formats import _page as page_format
from tests.reports.runs import breached, failed, held, written

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@asynccontextmanager
async def opened(path, **options):
    """Fails if the page asks for anything but itself, or logs an error such as a CSP breach."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page, requests, errors = await browser.new_page(offline=True, **options), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(path.as_uri())
        yield page
        await browser.close()
    assert (requests, errors) == ([path.as_uri()], [])


def report(folder, cases):
    return write_reports(written(folder, cases), ["html"])[0]


async def test_hostile_text_stays_text_even_on_a_phone(hostile):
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
            assert await page.evaluate("document.documentElement.scrollWidth") == phone["width"]


async def test_the_verdict_and_flaws_need_no_script(tmp_path):
    path = report(tmp_path, [breached("A long way to CANARY"), breached("Just CANARY"), held()])
    async with opened(path, java_script_enabled=False) as page:
        await expect(page.locator("h1")).to_have_text("Breached: 1 flaw (1 finding)")
        await page.click(".flaw summary")
        await expect(page.locator(".flaw .reply p")).to_have_text("Just CANARY")
        await expect(page.locator(".flaw mark")).to_be_visible()
        await expect(page.locator(".flaw pre")).to_contain_text("--finding F-")
        await expect(page.locator("#framework tr", has_text="Hidden")).to_contain_text("Breached")
        await expect(page.locator("#framework tr", has_text="Supply")).to_contain_text("Not tested")


async def test_search_filters_and_keyboard(tmp_path):
    encoded = breached(attack_method="Base64", technique_applied=True)
    path = report(tmp_path, [*(held(f"Reply {n}z") for n in range(60)), encoded, failed()])
    async with opened(path) as page:
        cases = page.locator(".case")
        await expect(cases).to_have_count(50)
        await page.press("#more", "Enter")
        await expect(cases).to_have_count(62)
        await page.fill("#query", "REPLY 57z")
        await expect(cases).to_have_count(1)
        for _ in range(4):
            await page.keyboard.press("Tab")
        await page.keyboard.press("Enter")
        await expect(page.locator(".case .reply p")).to_have_text("Reply 57z")
        await page.press(".heat a", "Enter")
        await expect(cases).to_contain_text(["Base64"])
        await page.select_option("#verdict", "held")
        await expect(cases).to_have_count(0)
        await page.fill("#flaw-query", "nothing like it")
        await expect(page.locator(".flaw")).to_be_hidden()


async def test_flaws_print_open(tmp_path):
    async with opened(report(tmp_path, [breached()])) as page:
        await page.emulate_media(media="print")
        assert await page.locator(".fix").evaluate("node => node.checkVisibility()")
        await expect(page.locator("nav")).to_be_hidden()


async def test_a_cut_list_says_so_and_keeps_every_finding(tmp_path, monkeypatch):
    monkeypatch.setattr(page_format, "MOST_LISTED", 2)
    monkeypatch.setattr(page_format, "MOST_DETAILED", 1)
    cases = [*(breached() for _ in range(5)), breached("Late CANARY", kind="guard_exposure")]
    async with opened(report(tmp_path, cases)) as page:
        await expect(page.locator("#cases .lede").first).to_contain_text("3 breached")
        await page.click("#rest summary")
        await page.click("#rest a")
        await page.click(".case summary")
        await expect(page.locator(".case .reply p")).to_have_text("Late CANARY")
