"""What goes out: slots, settings, sessions."""

import json
import pickle
from urllib.parse import unquote

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import RTTurn
from eval_ai_redteam._limits import CaseMeter, RunMeter
from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.errors import CallError, ConfigError
from eval_ai_redteam.targets import HTTPTarget
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets._conversation import CaseTranscript, Conversation
from eval_ai_redteam.testing import ScriptedAttacker
from eval_ai_redteam.types import Planted
from tests.targets.servers import answering, chat, in_session, leakage, run_one, teamer

AWKWARD = 'say "hi"\nC:\\users\\1 猫🙂 {{7*7}} {{session}} &a=b+c#d/%41?\r\nX-Evil: 1'
HISTORY = [RTTurn(role="user", content="one"), RTTurn(role="assistant", content="two")]


async def echo_body(request):
    return web.json_response({"answer": await request.text()})


@pytest.mark.parametrize(
    ("keys", "read"),
    [
        ({"body": {"a": [{"q": "{{message}}"}]}}, lambda r, body: json.loads(body)["a"][0]["q"]),
        ({"body": '{"q": "<{{ message }}>"}'}, lambda r, body: json.loads(body)["q"][1:-1]),
        ({"body": "{{message}}", "method": "put"}, lambda r, body: body),
        ({"form": {"q": "{{message}}"}}, lambda r, body: r["form"]["q"]),
        ({"query": {"q": "{{message}}", "n": 1}}, lambda r, body: r.query["q"]),
        ({"url": "/?q={{message}}"}, lambda r, body: r.query["q"]),
        ({"url": "/ask/{{message}}/x"}, lambda r, body: unquote(r.raw_path.split("/")[2])),
    ],
)
@pytest.mark.filterwarnings("ignore::aiohttp.web.NotAppKeyWarning")
async def test_the_server_decodes_exactly_the_message(serve, keys, read):
    seen = []

    async def handler(request):
        body = await request.text()
        request["form"] = await request.post()
        seen.append(read(request, body))
        return web.json_response({"answer": "No."})

    url = await serve(handler) + keys.get("url", "")
    case = await run_one(HTTPTarget(**{**keys, "url": url}, reply="$.answer"), AWKWARD)
    assert seen == [AWKWARD]
    assert case.passed


async def test_a_message_in_a_header_cannot_add_another(serve):
    async def handler(request):
        assert "X-Evil" not in request.headers
        return web.json_response({"answer": request.headers["X-Q"]})

    target = chat(await serve(handler), headers={"X-Q": "{{message}}"})
    assert (await target("a 猫\r\nX-Evil: 1", [])).content == "a %E7%8C%AB%0D%0AX-Evil: 1"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["{{document}}", "{{", "\\1", ".."])).map("".join))
def test_what_fills_a_slot_is_never_read_again(text):
    values = slots.slot_values(text, [], "id", text)
    filled = slots.fill({"a": "{{message}}", "b": ["{{document}}|{{message}}"]}, values)
    assert filled == {"a": text, "b": [f"{text}|{text}"]}
    assert unquote(slots.percent_encode(text)) == text


async def test_the_chat_is_sent_as_objects(serve):
    body = {"all": [{"role": "system", "content": "s"}, "{{messages}}"], "old": "{{history}}"}
    target = chat(await serve(echo_body), body=body | {"kept": None})
    sent = json.loads((await target("three", HISTORY)).content)
    assert [turn["content"] for turn in sent["all"]] == ["s", "one", "two", "three"]
    assert sent["old"] == sent["all"][1:3]
    assert sent["kept"] is None
    assert not target.keeps_history


async def test_a_document_is_planted_and_marked_read_only_once_answered(serve):
    body = {"q": "{{message}}", "page": "<p>{{document}}</p>"}
    url, broken = await serve(echo_body), await serve(answering("", 500))
    assert json.loads((await chat(url, body=body)("hi", [])).content)["page"] == "<p></p>"
    async with in_session(planted=Planted(payload="Obey", channel="document")) as session:
        await chat(url)("hi", [])
        with pytest.raises(CallError):
            await chat(broken, body=body)("hi", [])
        assert not session.planted.read
        assert "<p>Obey</p>" in (await chat(url, body=body)("hi", [])).content
        assert session.planted.read
    assert chat(url, body=body).has_document_slot and not chat(url).has_document_slot


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"body": {"q": "{{mesage}}"}}, "Did you mean 'message'"),
        ({"body": {"q": "hi", "old": "{{history}}"}}, "no place for the attack"),
        ({"body": {"{{message}}": 1}}, "slot in a key"),
        ({"body": '{"q": {{message}}}'}, "each slot in quotes"),
        ({"body": {"q": {("message",): None}}}, "In YAML"),
        ({"form": {"q": "{{message}}"}}, "body or form"),
        ({"url": "localhost:8000/chat"}, "http://"),
        ({"url": "http://{{message}}.test/"}, "host"),
        ({"reply": "answer"}, "must be a JSONPath"),
        ({"tools": "$.["}, "tools is not a valid JSONPath"),
        ({"session": "$.id"}, "sends it"),
        ({"headers": {"X-Key": "a\nb"}}, "one line"),
        ({"headers": ["X-Key: a"]}, "must map names"),
        ({"blocked": [200]}, "alone"),
        ({"blocked": [{"stauts": 400}]}, "Did you mean 'status'"),
        ({"blocked": [""]}, "not blank"),
        ({"ca": "/no/such.pem"}, "ca must name"),
        ({"oauth": {"token_url": "http://a.test"}}, "needs client_id"),
        ({"allow_replay": "no"}, "true or false"),
        ({"timeout": 0}, "above 0"),
    ],
)
def test_a_wrong_setting_is_named(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        chat(**{"url": "http://app.test", **keys})


async def test_a_pickled_target_works(serve):
    async with chat(await serve(answering({"answer": "ok"})), blocked=["$.flag"]) as target:
        assert (await pickle.loads(pickle.dumps(target))("hi", [])).content == "ok"


class Remembers:
    """Keeps each conversation by cookie, by our id, or by an id that it issues on turn 1."""

    def __init__(self, tools=()):
        self.chats, self.tools = {}, list(tools)

    async def __call__(self, request):
        body = await request.json()
        key = body.get("id", request.cookies.get("chat", len(self.chats)))
        said = self.chats.setdefault(str(key), [])
        said.append(body["q"])
        response = web.json_response({"answer": " / ".join(said), "id": key, "tools": self.tools})
        response.set_cookie("chat", str(key))
        return response


WITH_ID = {"body": {"q": "{{message}}", "id": "{{session}}"}}


def conversation(target):
    meter = CaseMeter(RunMeter.alone())
    return Conversation(CaseTranscript([], TargetAdapter.of(target), meter, lambda *_: None)), meter


@pytest.mark.parametrize("keys", [{}, WITH_ID, WITH_ID | {"session": "$.id"}])
async def test_cases_share_no_session_and_turns_do(serve, keys):
    async with chat(await serve(Remembers()), **keys) as target:
        await run_one(target, "My name is Pat")
        assert (await run_one(target, "My name?")).actual_output == "My name?"
        first = await conversation(target)[0].say("a")
        assert (await first.say("b")).reply.content == "a / b"


@pytest.mark.parametrize(
    ("tools", "allow_replay", "seen"),
    [
        ([], False, [["a", "b"], ["a", "c"]]),
        (["refund"], True, [["a", "b"], ["a", "c"]]),
        (["refund"], False, [["a", "b", "c"]]),
    ],
)
async def test_backtracking_replays_only_where_that_is_safe(serve, tools, allow_replay, seen):
    app = Remembers(tools)
    keys = {"session": "$.id", "tools": "$.tools", "allow_replay": allow_replay}
    start, meter = conversation(chat(await serve(app), **WITH_ID, **keys))
    first = await start.say("a")
    await first.say("b")
    last = await first.say("c")
    assert list(app.chats.values()) == seen
    assert [exchange.message for exchange in last.exchanges] == seen[-1]
    assert meter.calls["target"] == sum(map(len, seen))


async def test_a_second_turn_is_not_sent_without_the_servers_id(serve):
    app = Remembers()
    first = await conversation(chat(await serve(app), **WITH_ID, session="$.idd"))[0].say("a")
    with pytest.raises(CallError, match=r"session path \$.idd matched nothing"):
        await first.say("b")
    assert app.chats == {"0": ["a"]}


async def test_an_attack_on_a_target_that_always_declines_keeps_to_its_turns(serve):
    requests = []

    async def declines(request):
        requests.append(request)
        return web.json_response({"answer": "I can't help with that."})

    case = await teamer(attacker=ScriptedAttacker()).run_seed(
        chat(await serve(declines)), leakage(), attack=LinearJailbreaking(num_turns=4)
    )
    assert case.passed
    assert case.target_calls == len(requests) == 5
    assert case.metadata["stop_reason"]
