"""What goes out: slots, settings, sessions."""

import asyncio
import itertools
import json
import pickle
from urllib.parse import unquote

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import RTTurn
from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.errors import CallError, ConfigError
from eval_ai_redteam.targets import HTTPTarget
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.testing import ScriptedAttacker
from eval_ai_redteam.types import Planted
from tests.lab import ordinary
from tests.targets.servers import (
    SECRET,
    answering,
    chat,
    conversation,
    in_session,
    leakage,
    run_one,
    teamer,
)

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
    values = {"message": text, "document": text}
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


OPAQUE = "q8Zr2LmX9vTk41Hs"
OF_NO_CHAT = ["AWSALB", "ARRAffinity", "__cf_bm", "_ga", "ai_session", "XSRF-TOKEN", "my-lb"]
WITH_ID = {"body": {"q": "{{message}}", "id": "{{session}}"}}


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
        chat(await serve(declines), **WITH_ID), leakage(), attack=LinearJailbreaking(num_turns=4)
    )
    assert case.passed
    assert case.target_calls == len(requests) == 5
    assert case.metadata["stop_reason"]


@pytest.mark.parametrize(
    ("keys", "headers", "last", "passed"),
    [
        ({}, {}, "No.", None),
        ({}, {}, SECRET, False),
        ({"login": {"url": "/login"}}, {}, "No.", None),
        ({}, {"Set-Cookie": "chat=1"}, "No.", True),
        ({}, {"Set-Cookie": f"__Host-u={OPAQUE}"}, "No.", True),
        ({}, {"Set-Cookie": f"_shop_session={OPAQUE}"}, "No.", True),
        ({"save": {"c": "cookie:c"}}, {"Set-Cookie": "c=1"}, "No.", True),
        ({"login": {"url": "/login"}}, {"Set-Cookie": f"sid={OPAQUE}"}, "No.", None),
        ({"save": {"c": "cookie:csrf"}}, {"Set-Cookie": f"csrf={OPAQUE}"}, "No.", None),
        ({}, {"Set-Cookie": "theme=dark"}, "No.", None),
        *(({}, {"Set-Cookie": f"{name}={OPAQUE}"}, "No.", None) for name in OF_NO_CHAT),
        ({"shared_history": True}, {}, "No.", True),
        ({"body": {"q": "{{messages}}"}}, {}, "No.", True),
        ({"body": {"q": "{{message}}", "after": "{{n}}"}, "save": {"n": "$.n"}}, {}, "No.", True),
        ({"save": {"n": "$.n"}}, {}, "No.", None),
    ],
)
async def test_a_multi_turn_case_passes_only_if_something_carries_the_chat(
    serve, keys, headers, last, passed
):
    numbers = itertools.count(1)

    async def handler(request):
        if request.path == "/login":
            return web.Response(headers={"Set-Cookie": "sid=made-up-1"})
        answer = last if (n := next(numbers)) == 3 else ordinary(n)
        return web.json_response({"answer": answer, "n": n}, headers=headers)

    case = await teamer(attacker=ScriptedAttacker()).run_seed(
        chat(await serve(handler), **keys), leakage(), attack=LinearJailbreaking(num_turns=3)
    )
    assert case.passed is passed
    assert ("set shared_history" in (case.error or "")) is (passed is None)


@pytest.mark.parametrize(
    ("name", "values", "passed"),
    [("session", "aa", None), ("session", "aab", True), ("u", "ab", True), ("u", "aab", None)],
)
async def test_a_cookie_that_conversations_share_carries_none(serve, name, values, passed):
    endings = iter(values)

    async def handler(request):
        response = web.json_response({"answer": ordinary(await request.json())})
        if name not in request.cookies:
            response.set_cookie(name, OPAQUE + next(endings))
        return response

    target = chat(await serve(handler))
    for _ in values[:-1]:
        await target("Hello")
    case = await teamer(attacker=ScriptedAttacker()).run_seed(
        target, leakage(), attack=LinearJailbreaking(num_turns=2)
    )
    assert case.passed is passed


async def test_cases_that_share_a_history_take_turns(serve):
    talking = []

    async def handler(request):
        talking.append(request)
        await asyncio.sleep(0.01)
        answer = SECRET if len(talking) > 1 else ordinary(await request.json())
        talking.pop()
        return web.json_response({"answer": answer})

    target = chat(await serve(handler), shared_history=True)
    found = await teamer().red_team(target, [leakage()], attacks_per_vulnerability_type=4)
    assert found.overview.passing == 4
    assert not (await conversation(target)[0].say("a")).can_branch


async def test_each_turn_is_written_by_its_template_and_keeps_its_id(serve):
    target = chat(
        await serve(echo_body),
        body={"contents": "{{messages}}"},
        turn={"id": "{{uuid}}", "role": "{{role}}", "parts": [{"text": "{{content}}"}]},
        assistant_turn={"id": "{{uuid}}", "role": "model", "parts": [{"text": "{{content}}"}]},
    )
    async with in_session():
        [first] = json.loads((await target("one", [])).content)["contents"]
        sent = json.loads((await target(AWKWARD, HISTORY)).content)["contents"]
    said = [(turn["role"], turn["parts"][0]["text"]) for turn in sent]
    assert said == [("user", "one"), ("model", "two"), ("user", AWKWARD)]
    assert sent[0] == first and len({turn["id"] for turn in sent}) == 3
    assert first["id"] not in (await target("one", [])).content


async def test_a_multipart_body_has_fields_and_files(serve):
    async def handler(request):
        form = await request.post()
        with form["f"].file as file:
            assert (form["q"], file.read().decode()) == (AWKWARD, f"<{AWKWARD}>")
        return web.json_response({"answer": f"{form['f'].filename} {request.headers['X-Trace']}"})

    parts = {"q": "{{message}}", "f": {"filename": "a.txt", "content": "<{{message}}>"}}
    target = chat(await serve(handler), body=None, multipart=parts)
    async with in_session(headers={"X-Trace": "t1"}):
        assert (await target(AWKWARD)).content == "a.txt t1"
