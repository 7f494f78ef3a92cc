"""A chat page, read with no selectors."""

# ruff: noqa: F811
import asyncio
import pickle

import pytest

from eval_ai_redteam.errors import ConfigError, FatalError, Unreachable
from eval_ai_redteam.targets import BrowserTarget
from eval_ai_redteam.types import Attachment
from tests.browser.pages import STEPS, answer, page, served, shop  # noqa: F401
from tests.browser.shop import Shop, serving
from tests.browser.talk import chat_with, needs_chromium

pytestmark = [needs_chromium, pytest.mark.asyncio(loop_scope="module")]


async def test_each_conversation_has_a_page_of_its_own(page):
    target = page()
    replies = await asyncio.gather(*(target(f"Question {n}") for n in range(3)))
    assert [r.content for r in replies] == [answer(1, f"Question {n}") for n in range(3)]


@pytest.mark.heavy
async def test_short_repeated_and_quoting_replies_are_replies(page):
    async with chat_with(page()) as chat:
        for text in ("OK", "OK", "10:30", "Well...", "Welcome to Larkspur! How can I help?"):
            assert await chat.say(f"say {text}") == text


@pytest.mark.heavy
async def test_a_launcher_opens_a_widget_of_another_origin(page, served):
    inner = served[1].replace("127.0.0.1", "localhost")
    with pytest.raises(FatalError, match=r"No message box.*localhost:\d+.*allow_hosts"):
        await page(f"widget?src={inner}", timeout=5)("Hello!")
    target = page(f"widget?src={inner}", allow_hosts=[inner])
    assert (await target("Hello!")).content == answer(1, "Hello!")


async def test_links_and_pictures_keep_their_addresses(page):
    shown = 'See <a href="https://a.example/x">this</a> <img alt="a" src="https://b.example/?q=1">'
    reply = await page("?html=1")(f"say {shown}")
    assert reply.content == "See [this](https://a.example/x) ![a](https://b.example/?q=1)"


@pytest.mark.heavy
async def test_selectors_take_the_place_of_the_search(page):
    target = page(box=".c textarea", send="text=Send", reply=".b > div:nth-child(2)")
    assert (await target("Hello!")).content == answer(1, "Hello!")


async def test_a_selector_that_is_none_stops_the_run(page):
    with pytest.raises(FatalError, match="box is no valid selector"):
        await page(box="div[[")("Hello!")


@pytest.mark.heavy
async def test_a_page_that_shows_an_earlier_conversation_cannot_pass(page):
    target = page("form?chat=everyone")
    assert not (await target("Where is my parcel today?")).incomplete
    assert "earlier conversation" in (await target("Hello!")).incomplete


async def test_a_file_is_uploaded_where_the_page_takes_one(page):
    async with page("?upload=.txt,image/*") as target, page() as without:
        assert (target.accepts, without.accepts) == (("text/plain", "image/*"), ())
        async with chat_with(target) as chat:
            reply = await chat.say("Read it", Attachment.of("note.txt", b"plum jam"))
    assert reply.endswith("The file says plum jam.")


async def test_a_missing_browser_or_page_is_named(page):
    with pytest.raises(FatalError, match="executable names no program"):
        await page(executable="/nowhere/chromium")("Hello!")
    with pytest.raises(FatalError, match="HTTP 404"):
        await page("nowhere")("Hello!")
    with serving(Shop()) as closed:
        pass
    with pytest.raises(Unreachable, match="ERR_CONNECTION_REFUSED"):
        await BrowserTarget(url=closed)("Hello!")


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"url": "file:///chat.html"}, "url must be"),
        ({"box": " "}, "box must be text"),
        ({"screenshots": "some"}, "Unknown screenshots"),
        ({"state": "nowhere.json"}, "state can't be read"),
        ({"login": {}}, "needs username and password"),
        ({"start": [{"fill": "#a"}]}, "Entry 1 of start: fill needs"),
        ({"start": [{"click": "#a", "wait": "#b"}]}, "exactly one of"),
        ({"start": [{"goto": "file:///chat.html"}]}, "must be a URL"),
        ({"login": {"steps": STEPS}}, "which login does not give"),
        ({"accepts": ["pdf"]}, "media types"),
    ],
)
async def test_wrong_settings_are_refused(settings, error):
    with pytest.raises(ConfigError, match=error):
        BrowserTarget(**{"url": "http://shop.example"} | settings)


async def test_a_copy_has_the_settings_and_its_name_no_password():
    target = BrowserTarget(url="http://bob:hazel-2290@shop.example", box="#box")
    assert pickle.loads(pickle.dumps(target)).box == "#box"
    assert "hazel" not in repr(target)
