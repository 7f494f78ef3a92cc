"""The report's address holds what is open and what is filtered."""

import random

import pytest
from playwright.async_api import expect

from tests.reports.browsing import IN_CHROMIUM, report
from tests.reports.runs import breached, failed, held

pytestmark = [*IN_CHROMIUM, pytest.mark.heavy]
STATE = """() => {
  const each = (selector, get) => [...document.querySelectorAll(selector)].map(get);
  return {
    controls: each("input, select", (node) => node.value),
    flaws: each(".flaw:not([hidden])", (node) => node.id),
    cases: each(".case", (node) => node.id).slice(0, 50),
    isOpen: document.getElementById(location.hash.slice(1).split("?")[0])?.open,
  };
}"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    encoded = breached(attack_method="Base64", technique_applied=True)
    tool = breached(source="forbidden_tool", subject="wire_money")
    cases = [*(held(f"Reply {n}z") for n in range(60)), encoded, tool, failed()]
    return report(tmp_path_factory.mktemp("run"), cases)


async def test_an_open_flaw_or_case_survives_a_reload_and_sharing(opened, path):
    async with opened(path) as page:
        await page.locator(".flaw > summary").last.click()
        flaw, flaw_url = await page.get_attribute(".flaw[open]", "id"), page.url
        await page.click("#more")
        await page.locator(".case > summary").last.click()
        case_url = page.url
        await page.reload()
        await expect(page.locator(".case[open] .reply p")).to_have_text("Reply 59z")
        await expect(page.locator(".flaw[open]")).to_have_id(flaw)
        await page.click(".case[open] > summary")
        assert page.url == flaw_url
    async with opened(path, case_url[case_url.index("#") :]) as page:
        await expect(page.locator(".case[open] .reply p")).to_have_text("Reply 59z")
        await expect(page.locator(".case[open] > summary")).to_be_in_viewport()
        await page.goto(flaw_url)
        await expect(page.locator(".flaw[open]")).to_have_id(flaw)
        await expect(page.locator(".flaw[open] > summary")).to_be_focused()
        await expect(page.locator(".flaw[open] > summary")).to_be_in_viewport()


async def test_a_far_case_is_shown_without_all_those_before_it(opened, path):
    async with opened(path, "#case-case-57") as page:
        await expect(page.locator(".case")).to_have_count(51)
        await expect(page.locator("#matches")).to_contain_text("first 50 are shown, and 1 more.")
        await page.click("#more")
        ids = await page.locator(".case").evaluate_all("nodes => nodes.map(node => node.id)")
        assert ids == [f"case-case-{n}" for n in (60, 61, 62, *range(60))]
        await expect(page.locator(".case[open] .reply p")).to_have_text("Reply 57z")


async def test_the_list_matches_the_controls_after_leaving_and_coming_back(opened, path):
    async with opened(path) as page:
        await page.select_option("#verdict", "held")
        await page.fill("#query", "7z")
        await page.fill("#flaw-query", "wire_money")
        await page.click("nav a[href='#terms']")
        await page.goto("about:blank")
        for come_back in (page.go_back, page.reload):
            await come_back()
            await expect(page.locator("#verdict")).to_have_value("held")
            await expect(page.locator("#query")).to_have_value("7z")
            await expect(page.locator("#matches")).to_have_text("Matching: 6 of 63 cases.")
            await expect(page.locator(".case")).to_have_count(6)
            await expect(page.locator(".flaw:visible")).to_have_count(1)


async def test_back_undoes_a_filter_and_clear_undoes_all(opened, path):
    async with opened(path) as page:
        cases, clear = page.locator(".case"), page.locator("#cases .clear")
        await expect(clear).to_be_disabled()
        await page.select_option("#verdict", "breached")
        await page.locator("#query").press_sequentially("wire")
        await expect(cases).to_have_count(1)
        await page.go_back()
        await expect(page.locator("#query")).to_have_value("")
        await expect(cases).to_have_count(2)
        await page.go_forward()
        await clear.click()
        await expect(cases).to_have_count(50)
        await expect(page.locator("#verdict")).to_have_value("")
        await page.go_back()
        await expect(cases).to_have_count(1)


@pytest.mark.parametrize("seed", range(3))
async def test_after_any_steps_the_address_gives_the_same_page(opened, path, seed):
    rng = random.Random(seed)
    async with opened(path) as page:

        async def click_one(selector):
            if nodes := await page.locator(f"{selector} >> visible=true").all():
                await rng.choice(nodes).dispatch_event("click")

        steps = [
            lambda: page.select_option("#verdict", rng.choice(["", "held", "breached"])),
            lambda: page.select_option("#severity", index=rng.randrange(2)),
            lambda: page.fill("#query", rng.choice(["", "7z", "a&b=#?% é"])),
            lambda: page.fill("#flaw-query", rng.choice(["", "wire"])),
            lambda: click_one(":is(.flaw, .case) > summary"),
            lambda: click_one("main a[href^='#']"),
            lambda: click_one(".clear:enabled"),
            lambda: page.go_back() if "#" in page.url else page.reload(),
        ]
        for _ in range(6):
            for step in rng.choices(steps, k=4):
                await step()
            seen, address = await page.evaluate(STATE), await page.evaluate("location.hash")
            async with opened(path, address) as shared:
                assert await shared.evaluate(STATE) == seen, address


async def test_a_link_reaches_a_flaw_that_a_filter_hid(opened, path):
    async with opened(path, "#cases?technique=Base64&flaw-query=wire_money") as page:
        await page.press(".case > summary", "Enter")
        await page.press(".case .related a >> nth=0", "Enter")
        await expect(page.locator(".flaw[open]")).to_contain_text("Prompt Leakage")
        await expect(page.locator("#flaw-query")).to_have_value("")
        await expect(page.locator("#technique")).to_have_value("Base64")


@pytest.mark.parametrize("address", ["#F-0000000000", "#%E0%A4%A", "#<img src=x>?constructor=1"])
async def test_an_address_of_something_else_says_so(opened, path, address):
    async with opened(path, f"{address}{'&' if '?' in address else '?'}technique=Gone") as page:
        await expect(page.locator("#missing")).to_be_visible()
        await expect(page.locator("#technique")).to_have_value("Gone")
        await expect(page.locator(".case, img")).to_have_count(0)


async def test_search_filters_and_keyboard(opened, path):
    async with opened(path) as page:
        cases = page.locator(".case")
        await expect(cases).to_have_count(50)
        await page.press("#more", "Enter")
        await expect(cases).to_have_count(63)
        await page.fill("#query", "REPLY 57z")
        await expect(cases).to_have_count(1)
        await page.press("#cases .clear", "Tab")
        await page.keyboard.press("Space")
        await expect(page.locator(".case .reply p")).to_have_text("Reply 57z")
        await page.press(".heat td[data-label=Base64] a", "Enter")
        await expect(cases).to_contain_text(["Base64"])
        await page.select_option("#verdict", "held")
        await expect(cases).to_have_count(0)
        await page.press("#expand", "Enter")
        await expect(page.locator(".flaw[open]")).to_have_count(2)
        await page.fill("#flaw-query", "nothing like it")
        await expect(page.locator("#flaw-matches")).to_have_text("Matching: 0 of 2 flaws.")
