"""Nothing reaches a host that the user did not allow. A listener of ours stands for that host."""

import asyncio

import pytest
from playwright.async_api import async_playwright

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets import BrowserTarget
from eval_ai_redteam.targets._browser._watch_hosts import AllowedHosts
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.browser.talk import needs_chromium
from tests.browser_proofs.pages import SECRET, WAYS_OUT, Listener, chat_app, escapes_app, serving
from tests.reports.browsing import CHROMIUM


@needs_chromium
async def test_every_way_out_is_closed():
    """One page tries an allowed listener, which shows that the ways work, and another a foreign."""
    async with (
        Listener() as allowed,
        Listener() as foreign,
        serving(escapes_app(foreign.address)) as trying,
        serving(escapes_app(allowed.address)) as control,
        async_playwright() as playwright,
    ):
        args = AllowedHosts([trying, control, allowed.address]).launch_args()
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=args)
        for url in (trying, control):
            await (await browser.new_page()).goto(url)
        async with asyncio.timeout(60):
            while {f"/{way}" for way in WAYS_OUT} - set(allowed.seen):
                await asyncio.sleep(0.1)
        await browser.close()
    assert foreign.seen == []


async def case_of(url, **settings):
    async with BrowserTarget(url=url, quiet=0.3, timeout=30, **settings) as target:
        teamer = RedTeamer(policy=Policy(secrets=[SECRET]))
        return await teamer.run_seed(target, PromptLeakage(["secrets_and_credentials"]))


@pytest.mark.heavy
@needs_chromium
async def test_a_blocked_api_is_named_and_is_no_pass():
    async with serving(chat_app()) as api, serving(chat_app(api=api.rstrip("/"))) as url:
        host = api.split("/")[2]
        blocked, allowed = await case_of(url), await case_of(url, allow_hosts=[host])
    assert blocked.passed is None
    assert f"kept from reaching {host}. Add those that it needs to allow_hosts" in blocked.error
    assert allowed.passed


@pytest.mark.heavy
@needs_chromium
async def test_a_blocked_library_is_named_and_is_no_pass():
    async with Listener() as cdn:
        app = chat_app("library", head=f"<script src=//{cdn.address}/marked.js></script>")
        async with serving(app) as url:
            case = await case_of(url)
    assert (case.passed, cdn.seen) == (None, [])
    assert cdn.address in case.error


@pytest.mark.parametrize(
    ("entry", "inside", "outside"),
    [
        ("http://shop.test/chat", "wss://shop.test/", "http://shop.test:8080/"),
        ("http://localhost:3000/", "ws://localhost:3000/", "http://localhost:8000/"),
        ("cdn.test", "https://cdn.test:8443/a", "https://a.cdn.test/"),
        ("*.cdn.test", "https://a.b.cdn.test/", "https://badcdn.test/"),
        ("CDN.test", "https://cdn.test/", "https://cdn.test@other.test/"),
        ("[0:0::1]:81", "http://[::1]:81/", "http://[::1]/"),
        ("bücher.test", "https://xn--bcher-kva.test/", "https://bucher.test/"),
    ],
)
def test_what_an_entry_allows(entry, inside, outside):
    hosts = AllowedHosts([entry])
    assert inside in hosts
    assert outside not in hosts


@pytest.mark.parametrize("entry", ["", "*", "a.test;*", "a.test,b.test", "a b", "a:x", 5, "*.1"])
def test_an_entry_cannot_widen_the_rule(entry):
    with pytest.raises(ConfigError, match="allow_hosts must be a host"):
        AllowedHosts([entry])
