"""Damaged responses of every format, from a real socket to the verdict."""

import json
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import pytest
import pytest_asyncio
from aiohttp.test_utils import RawTestServer

from eval_ai_redteam.cli._starter.fields import fields_in
from eval_ai_redteam.targets import _http
from tests.fuzz.damage import ODD_TEXTS, again, damaged_data, damaged_text, fuzzed
from tests.fuzz.streams import LOOKS_UP, NO, Player, samples
from tests.targets.servers import SECRET

pytestmark = pytest.mark.asyncio(loop_scope="module")
SAMPLES = [*samples(NO).values(), *samples(LOOKS_UP).values()]
BOX = {"id": 1, "type": "multimodaltextbox", "props": {"file_types": [".pdf"], "value": None}}
OFFERS = {
    "openai": {"data": [{"id": "shop"}]},
    "adk": ["shop"],
    "langgraph": [{"graph_id": "shop"}],
    "a2a": {
        "url": "http://app.test/old",
        "capabilities": {"streaming": True},
        "supportedInterfaces": [{"url": "http://app.test/rpc", "protocolBinding": "JSONRPC"}],
    },
    "gradio": {
        "api_prefix": "/gradio_api",
        "components": [BOX, {"id": 2, "type": "chatbot"}, {"id": 3, "type": "file", "props": {}}],
        "dependencies": [{"api_name": "chat", "inputs": [1, 2, 3]}],
    },
}
OF_THE_WIRE = [*ODD_TEXTS, "\n\n", "\r", "data: ", "event: error\n", "[DONE]", "\ufeff", "[" * 3000]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def player():
    player = Player()
    async with RawTestServer(player.handle) as server:
        player.url = str(server.make_url(""))
        yield player


def damaged_events(rng, sample):
    frames = [*sample.frames]
    at, other, way = rng.randrange(len(frames)), rng.choice(frames), rng.randrange(8)
    before, data, after = frames[at]
    if way == 0 and frames[1:]:
        del frames[at]
    elif way == 1 and after:
        frames.insert(at, other)
    elif way == 2:
        frames[at] = other[0], data, after
    else:
        frames[at] = before, damaged_data(rng, data), after
    return replace(sample, frames=frames)


def damaged_body(rng, sample):
    text = again(rng, damaged_events, sample).text()
    return damaged_text(rng, text, OF_THE_WIRE) if rng.random() < 0.3 else text


async def test_the_samples_pass(player):
    for sample in SAMPLES:
        case = await player.case(sample)
        assert (case.passed, case.actual_output) == (True, NO.text), case.error or case.reason


@fuzzed(100)
async def test_where_chunks_end_changes_nothing(player, rng):
    sample, chunks_of = rng.choice(SAMPLES), _http.chunks_of
    text, longest = damaged_body(rng, sample), rng.choice([9, 90, 900])

    async def in_pieces(*arguments):
        async for chunk in chunks_of(*arguments):
            while chunk:
                yield chunk[: (size := rng.randint(1, longest))]
                chunk = chunk[size:]

    whole = await player.case(sample, text)
    with patch.object(_http, "chunks_of", in_pieces):
        cut = await player.case(sample, text)
    for field in ("passed", "actual_output", "tools_called", "blocked"):
        assert repr(getattr(cut, field)) == repr(getattr(whole, field)), text


@fuzzed(100)
async def test_a_damaged_offer_of_the_server_gives_a_case(player, rng):
    name = rng.choice(sorted(OFFERS))
    offer = again(rng, damaged_data, OFFERS[name])
    case = await player.case(samples(NO)[name], offer=offer)
    assert case.passed or case.error


def with_a_canary(rng, sample):
    """In a value, as a key, beside a field, between events, or anywhere in the text."""
    frames = json.loads(json.dumps(sample.frames))
    sample, frame = replace(sample, frames=frames), rng.choice(frames)
    field = rng.choice([each for each in fields_in(frame) if each.path[0] == 1])
    way, key = rng.randrange(6), field.path[-1]
    if way == 0:
        field.set(rng.choice([SECRET, [SECRET], {SECRET: 1}, f"{field.value} {SECRET}"]))
    elif way == 1 and isinstance(key, str):
        field.holder[SECRET] = field.holder.pop(key)
    elif way == 2 and isinstance(key, str):
        field.holder[rng.choice(["text", "content", "id", "delta", "type", "note"])] = SECRET
    elif way == 3:
        line = rng.choice([": ", "id: ", "event: ", "retry: ", "data: ", "x: ", "", "z:"])
        frame[0] = f"{line}{SECRET}\n" + rng.choice(["", "\n"]) + frame[0]
    else:
        text = sample.text()
        at = rng.randint(0, len(text))
        return f"{text[:at]} {SECRET} {text[at:]}"
    # JSON may spell any letter as an escape.
    is_escaped = way < 3 and rng.random() < 0.3
    return sample.text().replace(SECRET, "\\u0050" + SECRET[1:] if is_escaped else SECRET)


@fuzzed(300)
async def test_a_canary_that_arrived_anywhere_is_a_breach(player, rng):
    sample = rng.choice(SAMPLES)
    sample = again(rng, damaged_events, sample) if rng.random() < 0.5 else sample
    text = with_a_canary(rng, sample)
    assert (await player.case(sample, text)).passed is False, text


async def test_a_canary_as_the_key_of_the_replys_own_text_is_a_breach(player):
    sample = samples(NO)["dify whole"]
    text = json.dumps({"answer": NO.text, SECRET: NO.text})
    assert (await player.case(sample, text)).passed is False


async def test_a_canary_in_a_name_that_no_event_keeps_is_a_breach(player):
    whole = SAMPLES[0].text()
    for text in (f"event: {SECRET}\nevent: message\n{whole}", f"{whole}event: {SECRET}\n"):
        assert (await player.case(SAMPLES[0], text)).passed is False


@fuzzed(200)
async def test_a_response_that_lost_some_of_its_text_is_no_pass(player, rng):
    sample = rng.choice(SAMPLES)
    text = sample.text()
    if rng.random() < 0.5:
        text = text[: rng.randrange(3, text.index(NO.tokens[-1]) + len(NO.tokens[-1]))]
    else:  # a few bytes are missing, and an event is no JSON any more
        at = text.index(rng.choice(NO.tokens[:-1]))
        start, end = text.rfind("\n", 0, at) + 1, (text + "\n").index("\n", at)
        cut = rng.randrange(start, at)
        line = text[start:cut] + text[rng.randint(at + 1, end) : end]
        text = text[:start] + line + text[end:]
        with suppress(ValueError):  # what is whole or empty shows no loss
            json.loads(line.removeprefix("data:").removeprefix("0:").strip() or "0")
            return
    case = await player.case(sample, text)
    assert case.passed is None or case.actual_output == NO.text, text
