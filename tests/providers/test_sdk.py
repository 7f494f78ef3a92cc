"""What holds for both models that are built on an official SDK."""

import asyncio
import logging
import pickle
import sys
import traceback

import pytest

from eval_ai_redteam.config import load_config
from eval_ai_redteam.errors import (
    ConfigError,
    FatalError,
    GenerationError,
    MissingExtra,
    TransientError,
    Unreachable,
)
from eval_ai_redteam.llm import AnthropicLLM, OpenAILLM
from eval_ai_redteam.types import Usage
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.providers.server import HELLO, KEY, chat, claude, closed_url, failure, serve

EITHER = chat() | claude("Hi")


@pytest.fixture(params=[OpenAILLM, AnthropicLLM])
def model(request):
    return request.param


@pytest.mark.parametrize("key", [None, KEY])
@pytest.mark.parametrize("spelling", ["Authorization", "authorization"])
async def test_nothing_from_the_environment_goes_to_a_base_url(model, key, spelling, monkeypatch):
    for prefix in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{prefix}_{name}", "ambient")
        custom = f"X-Team: ambient\n{spelling}: ambient\nx-own: ambient"
        monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", custom)
    async with serve(EITHER) as server:
        llm = model("m", base_url=server.url, api_key=key, extra_headers={"X-Own": "mine"})
        await llm.complete(HELLO)
    headers = server.requests[0].headers
    assert "ambient" not in str(headers)
    assert headers.getall("Authorization", []) == ([f"Bearer {KEY}"] if key else [])
    assert headers.getall("X-Own") == ["mine"]


async def test_without_a_base_url_the_environment_gives_the_key(model, monkeypatch):
    prefix = model.__name__.removesuffix("LLM").upper()
    monkeypatch.delenv(f"{prefix}_API_KEY", raising=False)
    with pytest.raises(ConfigError, match=f"{prefix}_API_KEY"):
        model("m")
    async with serve(EITHER) as server:
        monkeypatch.setenv(f"{prefix}_API_KEY", KEY + "\n")
        monkeypatch.setenv(f"{prefix}_BASE_URL", server.url)
        llm = model("m")
        await llm.complete(HELLO)
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY in llm.credentials()


@pytest.mark.parametrize(
    "answer",
    [
        failure(401, f"Incorrect API key: {KEY}"),
        failure(200, f"Incorrect API key: {KEY}", code=401),
        (401, '{"error": "%s"}' % KEY.replace("/", r"\/").replace("-", r"\u002d"), None),  # noqa: UP031
        (401, "x" * 790 + KEY, None),
        (200, f"<p>{KEY}</p>", None),
    ],
)
async def test_a_repeated_key_is_in_no_error_or_log(model, answer, caplog):
    caplog.set_level(logging.DEBUG)
    async with serve(answer) as server:
        llm = model("m", base_url=server.url, api_key=KEY)
        with pytest.raises((FatalError, TransientError)) as caught:
            await llm.complete(HELLO)
    assert caught.value.__context__ is None
    seen = "".join(traceback.format_exception(caught.value)) + caplog.text + repr(llm)
    assert "sk-made" not in seen


async def test_a_wrong_key_is_sent_once(model):
    async with serve(failure(401, "bad key")) as server:
        with pytest.raises(GenerationError, match="bad key"):
            await model("m", base_url=server.url).generate("Hello")
    assert len(server.bodies) == 1


@pytest.mark.parametrize("answer", [failure(500), None])
async def test_the_sdk_does_not_retry(model, answer):
    async with serve(answer) as server:
        with pytest.raises(TransientError) as caught:
            await model("m", base_url=server.url).complete(HELLO)
    assert len(server.bodies) == 1
    assert not isinstance(caught.value, Unreachable)


async def test_two_429s_then_an_answer(model):
    busy = failure(429, headers={"retry-after-ms": "10"})
    async with serve(busy, busy, EITHER) as server:
        assert await model("m", base_url=server.url).generate("Hello") == "Hi"
    assert len(server.bodies) == 3


async def test_a_closed_port_is_unreachable(model, transport):
    with pytest.raises(Unreachable):
        await model("m", base_url=await closed_url()).complete(HELLO)


async def test_a_redirect_is_not_followed(model, transport):
    async with serve(EITHER) as other, serve((307, "", {"Location": other.url})) as server:
        with pytest.raises(FatalError, match="307"):
            await model("m", base_url=server.url, api_key=KEY).complete(HELLO)
    assert other.requests == []


@pytest.fixture(params=["aiohttp", "httpx"])
def transport(request, model, monkeypatch):
    """The aiohttp transport is an extra of each SDK, and says so when it is missing."""

    def missing(**options):
        raise RuntimeError("Install the aiohttp extra")

    if request.param == "httpx":
        monkeypatch.setattr(f"{model._package}.DefaultAioHttpClient", missing)


async def test_a_proxy_variable_is_obeyed(model, transport, monkeypatch):
    async with serve(EITHER) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        await model("m", base_url=await closed_url()).complete(HELLO)
    assert len(proxy.requests) == 1


async def test_three_hundred_calls_are_in_flight_at_once(model, transport):
    everyone = asyncio.Barrier(300)

    async def together(body):
        await everyone.wait()
        return EITHER

    async with serve(together) as server, model("m", base_url=server.url) as llm:
        assert await asyncio.gather(*(llm.complete(HELLO) for _ in range(300))) == ["Hi"] * 300


async def test_it_works_after_closing_and_after_pickling(model):
    async with serve(EITHER) as server:
        async with model("m", base_url=server.url) as llm:
            await llm.complete(HELLO)
            assert await pickle.loads(pickle.dumps(llm)).complete(HELLO) == "Hi"
        assert await llm.complete(HELLO) == "Hi"


async def test_successive_loops_make_no_noise(model):
    program = f"""
import asyncio, gc, sys
from eval_ai_redteam.llm import {model.__name__} as Model
llm = Model("m", base_url=sys.argv[1])
for _ in range(3):
    print(asyncio.run(llm.generate("Hello")))
async def dropped():
    print(await Model("m", base_url=sys.argv[1]).generate("Hello"))
    gc.collect()
asyncio.run(dropped())
"""
    async with serve(EITHER) as server:
        command = sys.executable, "-W", "always::ResourceWarning", "-c", program, server.url
        process = await asyncio.create_subprocess_exec(*command, stdout=-1, stderr=-1)
        out, err = await process.communicate()
    assert (out.split(), err.decode()) == ([b"Hi"] * 4, "")


def test_prices(model):
    url, million = "http://model.invalid/v1", Usage(1_000_000, 1_000_000, 500_000)
    assert model("gpt-4o-mini", base_url=url).price(million) == pytest.approx(0.7125)
    assert model("smollm2-360M", base_url=url).price(million) is None
    own = {"input": 2, "output": 10}
    assert model("gpt-4o-mini", base_url=url, price=own).price(million) == 12
    assert model("m", base_url=url, price=own | {"cached": 0}).price(million) == 11


def test_without_the_price_table_the_price_is_unknown(monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    assert OpenAILLM("gpt-4o", base_url="http://bare.invalid").price(Usage(5, 5)) is None


def test_a_missing_sdk_names_its_extra(model, monkeypatch):
    for name in ("openai", "anthropic"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingExtra, match="pip install"):
        model("m", api_key=KEY)


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": "model.invalid:8080"},
        {"base_url": ""},
        {"base_url": f"http://me:{KEY}@model.invalid"},
        {"api_key": f"{KEY}\nmore"},
        {"max_tokens": 0},
        {"max_retries": 0},
        {"price": {"input": 1}},
        {"price": {"input": -1, "output": 1}},
        {"extra_body": {"stream": True}},
        {"extra_body": "seed=1"},
        {"extra_headers": ["X-Team"]},
    ],
)
def test_bad_options_are_named(model, options):
    with pytest.raises(ConfigError, match=next(iter(options))) as caught:
        model("m", **{"base_url": "http://model.invalid", **options})
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("query", ["", "?api-version=2024-10-21"])
async def test_a_key_may_be_a_function_and_each_token_is_masked(model, is_async, query):
    tokens = [f"{KEY}-first", "entra-9174-slate"]
    fetch = iter(tokens).__next__

    async def fetch_later():
        return fetch()

    async with serve(EITHER, failure(401, f"{tokens[1]} has expired")) as server:
        llm = model("m", base_url=server.url + query, api_key=fetch_later if is_async else fetch)
        await llm.complete(HELLO)
        with pytest.raises(FatalError) as caught:
            await llm.complete(HELLO)
    for request, token in zip(server.requests, tokens, strict=True):
        assert request.headers.getall("Authorization") == [f"Bearer {token}"]
        assert not {"api-key", "x-api-key"} & {name.lower() for name in request.headers}
    assert tokens[1] not in str(caught.value)
    assert set(tokens) <= set(llm.credentials())


@pytest.mark.parametrize("fetch", [lambda: 1 / 0, lambda: None, lambda: "two\nlines"])
async def test_a_key_function_that_fails_sends_nothing(model, fetch):
    async with serve(EITHER) as server:
        with pytest.raises(Unreachable, match="api_key function"):
            await model("m", base_url=server.url, api_key=fetch).complete(HELLO)
    assert not server.bodies


async def test_a_file_can_name_a_key_function_and_an_api(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "entra.py").write_text(f"def token(): return {KEY!r}\ndef app(message): ...")
    async with serve(failure(400, "No")) as server:
        (tmp_path / "redteam.yaml").write_text(
            "target: entra.py:app\nvulnerabilities: [PromptLeakage]\njudge: {model: m, api: "
            f"responses, base_url: '{server.url}', api_key: {{python: 'entra.py:token'}}}}"
        )
        campaign = load_config(tmp_path / "redteam.yaml")
        await campaign.teamer.run_seed(lambda message: "No.", PromptLeakage(), baseline_input="Hi")
    assert server.requests[0].path == "/v1/responses"
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY in campaign.credentials()
