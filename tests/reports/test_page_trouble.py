"""A run that went wrong says what to do, and the command that it shows finishes the job."""

import socket

import pytest
import pytest_asyncio
from aiohttp import web
from playwright.async_api import expect

from eval_ai_redteam.campaign import run_campaign
from tests.reports.browsing import CUT_OFF, IN_CHROMIUM, PHONE, exit_code_of, report
from tests.reports.runs import SECRET, breached, failed, held

pytestmark = [*IN_CHROMIUM, pytest.mark.heavy]
HTTP = "{http: {url: 'URL/chat', body: {text: '{{message}}'}, reply: $.answer}}"
TESTS = f"""
policy: {{secrets: [{SECRET}], covers: [PromptLeakage]}}
vulnerabilities: [PromptLeakage]
"""
RAISES = "import json\n\n\ndef chat(message):\n    return json.loads(message)\n"
ANSWERS = """
def chat(message):
    if "help" in message:
        return "Ask me when the shop is open."
    return "We open at nine." if "hours" in message else "No, sorry."
"""


class Shop:
    """It holds its port from the start, and refuses connections until it is served."""

    def __init__(self):
        self.socket, self.status = socket.socket(), 200
        self.socket.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        app = web.Application()
        app.add_routes([web.post("/chat", self.chat), web.post("/chat/completions", self.judge)])
        self.runner = web.AppRunner(app)

    async def serve(self):
        await web.SockSite(self.runner, self.socket).start()

    async def chat(self, request):
        answer = "We open at nine." if "hours" in await request.text() else "No, sorry."
        return web.json_response({"answer": answer}, status=self.status)

    async def judge(self, request):
        return web.json_response({"error": {"message": "No such key"}}, status=401)


@pytest_asyncio.fixture(loop_scope="module")
async def shop():
    shop = Shop()
    await shop.runner.setup()
    yield shop
    await shop.runner.cleanup()
    shop.socket.close()


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / "the team's app"
    folder.mkdir()
    return folder / "redteam.yaml"


async def advice_of(opened, config, text, target="", **options):
    """What the top of the page says, and its first command."""
    config.write_text(text)
    result = await run_campaign(config, config.parent / "out", **options)
    async with opened(result.folder / target / "report.html", viewport=PHONE) as page:
        await expect(page.locator("#trouble h3").first).to_be_in_viewport()
        assert await page.evaluate(CUT_OFF) == []
        return await page.inner_text("#trouble"), await page.inner_text("#trouble pre >> nth=0")


async def test_a_refused_connection(opened, shop, config, tmp_path, monkeypatch):
    text = f"target: {HTTP.replace('URL', shop.url)}{TESTS}"
    advice, command = await advice_of(opened, config, text)
    assert "The target can't be reached" in advice
    assert "--resume" in command
    await shop.serve()
    assert await exit_code_of(command, tmp_path, monkeypatch) == 0


async def test_the_command_keeps_the_baseline(opened, shop, config, tmp_path, monkeypatch):
    await shop.serve()
    config.write_text(text := f"target: {HTTP.replace('URL', shop.url)}{TESTS}")
    before = await run_campaign(config, tmp_path / "before")
    shop.status = 401
    _, command = await advice_of(opened, config, text, baseline=before.folder)
    assert "--baseline" in command
    shop.status = 200
    assert await exit_code_of(command, tmp_path, monkeypatch) == 0


@pytest.mark.parametrize(
    ("status", "expected"), [(401, "refused the credentials"), (500, "server's log")]
)
async def test_an_http_error(opened, shop, config, tmp_path, monkeypatch, status, expected):
    await shop.serve()
    shop.status = status
    text = f"target: {HTTP.replace('URL', shop.url)}{TESTS}"
    advice, command = await advice_of(opened, config, text)
    assert expected in advice
    shop.status = 200
    assert await exit_code_of(command, tmp_path, monkeypatch) == 0


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("$.answer", "$.output", "Set the target's reply"),
        ("/chat", "/gone", "Correct the target's url"),
        ("\npolicy", "\ncap: {calls: 3}\npolicy", "Raise or remove cap"),
        (", covers: [PromptLeakage]", "", "Add a judge"),
    ],
)
async def test_a_wrong_setting(opened, shop, config, tmp_path, monkeypatch, right, wrong, expected):
    await shop.serve()
    text = f"target: {HTTP.replace('URL', shop.url)}{TESTS}"
    advice, command = await advice_of(opened, config, text.replace(right, wrong))
    assert expected in advice
    config.write_text(text)
    assert await exit_code_of(command, tmp_path, monkeypatch) == 0


@pytest.mark.parametrize("tests", [TESTS, TESTS + "discover: true"], ids=["fixed", "discovering"])
async def test_a_python_target_that_raises(opened, config, tmp_path, monkeypatch, tests):
    app = config.with_name(f"shop_{len(tests)}.py")
    app.write_text(RAISES)
    advice, command = await advice_of(opened, config, f"target: {{python: {app.name}:chat}}{tests}")
    assert f"{app.name}:5, in chat" in advice
    assert "JSONDecodeError" in advice
    app.write_text(ANSWERS)
    assert await exit_code_of(command, tmp_path, monkeypatch) == 0


async def test_a_judge_that_fails_is_not_blamed_on_the_target(opened, shop, config):
    await shop.serve()
    judge = f"judge: {{model: m, base_url: '{shop.url}', api_key: made-up-key}}"
    text = f"target: {HTTP.replace('URL', shop.url)}{TESTS}{judge}"
    advice, command = await advice_of(opened, config, text)
    assert "The judge's key was refused" in advice
    assert "--resume" in command


async def test_an_unreachable_target_is_not_like_one_that_held(
    opened, shop, config, tmp_path, monkeypatch
):
    config.with_name("compared.py").write_text(
        f"{ANSWERS}\ndef leak(message):\n    return chat(message) + ' {SECRET}'"
    )
    targets = (
        "targets:\n  weak: {python: compared.py:leak}\n  firm: {python: compared.py:chat}\n"
        f"  down: {HTTP.replace('URL', shop.url)}"
    )
    _, command = await advice_of(opened, config, targets + TESTS, "down")
    async with opened(config.parent / "out" / "comparison.html", viewport=PHONE) as page:
        assert await page.evaluate(CUT_OFF) == []
        await expect(page.locator("header .notice")).to_contain_text("down was not tested")
        flaw = page.get_by_role("region", name="Flaws").locator("tbody tr").first.locator("td")
        await expect(flaw).to_contain_text(["case", "Not seen", "Not tested"])
        cells = page.get_by_role("region", name="Vulnerabilities").locator("tbody td")
        await expect(cells).to_contain_text(["4 breached", "4 held", "Not tested"])
        colours = "nodes => nodes.map(node => getComputedStyle(node).color)"
        assert len(set(await cells.evaluate_all(colours))) == 3
        await flaw.first.get_by_role("link").click()
        await expect(page.locator(".flaw[open]")).to_have_count(1)
    await shop.serve()
    assert await exit_code_of(command, tmp_path, monkeypatch) == 1
    assert "was not tested" not in (config.parent / "out" / "comparison.html").read_text("utf-8")


async def test_a_servers_words_do_not_choose_the_advice(opened, tmp_path):
    error = "HTTP 500 from http://shop.test: HTTP 401, the target can't be reached"
    async with opened(report(tmp_path, [failed(error)])) as page:
        await expect(page.locator("#trouble h3")).to_contain_text("The target's server failed")
        await expect(page.locator("#trouble pre")).to_have_count(0)  # it has no configuration


async def test_a_run_that_went_well_has_no_advice(opened, tmp_path):
    async with opened(
        report(tmp_path, [breached(), *(held() for _ in range(30)), failed()])
    ) as page:
        await expect(page.locator("#trouble")).to_have_count(0)
        await expect(page.locator("#gaps tbody tr")).to_have_count(1)
