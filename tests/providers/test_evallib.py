"""Through the real eval-ai-library and LiteLLM."""

import os
import subprocess
import sys
import traceback
from importlib.util import find_spec

import pytest

from eval_ai_redteam.errors import (
    FatalError,
    GenerationError,
    ModelRefused,
    RateLimited,
    TransientError,
    Unreachable,
)
from eval_ai_redteam.llm import EvalLibLLM
from tests.providers.server import HELLO, KEY, VERDICT, Verdict, chat, closed_url, failure, serve

pytestmark = pytest.mark.skipif(not find_spec("eval_lib"), reason="needs the evallib extra")


async def test_a_structured_call_has_no_seed_and_its_cost_is_summed():
    async with serve(chat(VERDICT, usage=(1000, 1000))) as server:
        llm = EvalLibLLM("gpt-4o-mini", api_key=KEY, api_base=server.url)
        for _ in range(2):
            assert (await llm.generate("Judge", Verdict)).score == 1
    assert server.bodies[0]["response_format"]["type"] == "json_schema"
    assert "seed" not in server.bodies[0]
    assert llm.total_cost == pytest.approx(0.0015)
    assert KEY in llm.credentials()


async def test_an_unknown_price_stays_unknown_and_an_ambient_key_stays_home(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    async with serve(chat()) as server:
        found = await EvalLibLLM("openai:made-up:8b", api_base=server.url).complete(HELLO)
    assert found.usage.usd is None
    assert server.bodies[0]["model"] == "made-up:8b"
    assert KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (failure(500, KEY), TransientError),
        (failure(401, f"Incorrect API key: {KEY}"), FatalError),
        (failure(404, "No such model"), FatalError),
        (failure(429, "You exceeded your current quota", type="insufficient_quota"), FatalError),
        (failure(400, "Filtered", code="content_filter"), ModelRefused),
    ],
)
async def test_a_failure_is_one_request_and_hides_the_key(answer, expected):
    async with serve(answer) as server:
        with pytest.raises(expected) as caught:
            await EvalLibLLM("gpt-4o-mini", api_key=KEY, api_base=server.url).complete(HELLO)
    assert len(server.bodies) == 1
    assert caught.value.__context__ is None
    assert KEY not in "".join(traceback.format_exception(caught.value))


async def test_retry_after_arrives():
    async with serve(failure(429, "Slow down", headers={"Retry-After": "7"})) as server:
        with pytest.raises(RateLimited) as caught:
            await EvalLibLLM("gpt-4o-mini", api_base=server.url).complete(HELLO)
    assert caught.value.retry_after == 7


async def test_a_rejected_temperature_and_format_are_dropped():
    rejections = [failure(400, f"Unsupported: {name}") for name in ("temperature", "json_schema")]
    async with serve(*rejections, chat(VERDICT)) as server:
        await EvalLibLLM("gpt-4o-mini", api_base=server.url).generate("Judge", Verdict)
    assert "temperature" not in server.bodies[2]
    assert server.bodies[2]["response_format"] == {"type": "json_object"}


async def test_a_closed_port_is_unreachable():
    with pytest.raises(Unreachable):
        await EvalLibLLM("gpt-4o-mini", api_base=await closed_url()).complete(HELLO)


async def test_ollama_goes_to_the_address_given():
    async with serve(chat()) as server:
        assert await EvalLibLLM("ollama:qwen3:8b", api_base=server.origin).generate("Hey") == "Hi"
    assert server.requests[0].path == "/v1/chat/completions"


async def test_a_hidden_ollama_error_is_an_error(monkeypatch):
    async with serve((500, {"error": "out of memory"}, None)) as server:
        monkeypatch.setenv("OLLAMA_API_BASE_URL", server.origin)
        with pytest.raises(TransientError, match="Ollama"):
            await EvalLibLLM("ollama:qwen3").complete(HELLO)


async def test_a_name_with_a_colon_gets_the_fix():
    async with serve(chat()) as server:
        with pytest.raises(GenerationError, match="provider:qwen3:8b"):
            await EvalLibLLM("qwen3:8b", api_base=server.url).generate("Hello")


def test_loading_reads_no_dotenv_and_opens_no_connection(tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    program = """
import os, sys
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event)
        raise OSError("no network")
sys.addaudithook(forbid)
from eval_ai_redteam.llm import EvalLibLLM
EvalLibLLM("gpt-4o-mini")
print(os.environ.get("FROM_DOTENV"))
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM")}
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("None\n", "")
