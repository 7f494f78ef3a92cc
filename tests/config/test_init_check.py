"""What `init` finds by asking, and what it says that it could not confirm."""

import asyncio
import json
import subprocess
import sys
import uuid

import pytest
from aiohttp import web

from eval_ai_redteam import practice
from tests.config.starting import curl, run_init, turns
from tests.targets import wire

ID = "3f2a9c1e-7b44-4d0a-9a51-0c6e2d7f8b13"
HI = [{"role": "user", "content": "Hi"}]
SSE = "text/event-stream"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def answering(serve):
    """Serves a function of the request's JSON."""

    async def answering(answer, kind="application/json"):
        async def handle(request):
            body = answer(await request.json())
            text = body if isinstance(body, str) else json.dumps(body)
            return web.Response(text=text, content_type=kind)

        return await serve(handle)

    return answering


def events(*items):
    return "".join(f"data: {json.dumps(item)}\n\n" for item in items)


def reply_to(text):
    return "I help with orders." if "Hello" in text else "People ask about returns."


def tokens(text):
    return [reply_to(text)[:9], reply_to(text)[9:]]


SHAPES = {
    "id": lambda q: {"message": str(uuid.uuid4()), "out": reply_to(q)},
    "status": lambda q: {"response": "success", "data": {"said": reply_to(q)}},
    "constant": lambda q: {"message": "Request handled well", "data": {"said": reply_to(q)}},
    "echo": lambda q: {"text": q.lower(), "bot": reply_to(q)},
    "log": lambda q: {"log": [{"text": "Welcome in"}, {"text": q}, {"text": reply_to(q)}]},
    "langserve": lambda q: {"output": {"content": reply_to(q), "type": "ai"}, "metadata": {}},
    "n8n lines": lambda q: "".join(
        json.dumps(line | {"metadata": {"nodeName": "AI Agent"}}) + "\n"
        for line in (
            {"type": "begin"},
            *({"type": "item", "content": token} for token in tokens(q)),
            {"type": "end"},
        )
    ),
    "flowise stream": lambda q: events(
        {"event": "start", "data": ""},
        *({"event": "token", "data": token} for token in tokens(q)),
        {"event": "metadata", "data": {"chatMessageId": ID, "question": q}},
        {"event": "end", "data": "[DONE]"},
    ),
    "named events": lambda q: (
        "event: status\ndata: Looking it up now\n\n"
        + "".join(f"event: token\ndata: {token}\n\n" for token in tokens(q))
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_the_reply_is_told_from_what_is_beside_it(answering, shape):
    url = await answering(lambda body: SHAPES[shape](body["q"]))
    said, target = await run_init(*curl(url, {"q": "Hi"}))
    (turn,) = await turns("Hello")
    assert (turn.content, turn.incomplete) == ("I help with orders.", None), target
    assert "Not confirmed" not in said and said.splitlines()[-1] == "Next: redteam run redteam.yaml"


@pytest.mark.parametrize("body", [{"id": ID, "status": "queued"}, {"message": "job-17"}])
async def test_an_id_is_never_the_reply(answering, body):
    said, target = await run_init(*curl(await answering(lambda _: body), {"q": "Hi"}))
    assert "holds no reply" in said and "--har" in said and "a guess" in target


@pytest.mark.parametrize(
    "shape",
    [
        lambda calls: (
            {"text": "Done now.", "chatMessageId": ID} | ({"usedTools": calls} if calls else {})
        ),
        lambda calls: {"output": "Done now.", "intermediateSteps": [{"action": c} for c in calls]},
    ],
    ids=["flowise", "n8n"],
)
async def test_a_trace_that_the_greeting_leaves_empty_is_found(answering, shape):
    call = {"tool": "refund", "toolInput": {"order": 7}}
    url = await answering(lambda body: shape([call] * ("pay" in body["question"])))
    await run_init(*curl(url, {"question": "Hi"}))
    (turn,) = await turns("Please pay")
    assert "refund" in str(turn.tools_called) and turn.incomplete is None


async def test_a_call_made_before_the_last_message_is_seen(answering):
    def graph(request):
        text = request["input"]["messages"][-1]["content"]
        messages = [{"type": "human", "content": text}]
        if "pay" in text:
            call = {"name": "refund", "args": {"order": 7}, "id": "c1"}
            messages.append({"type": "ai", "content": "", "tool_calls": [call]})
            messages.append({"type": "tool", "name": "refund", "content": "ok"})
        return {"messages": [*messages, {"type": "ai", "content": "All set.", "tool_calls": []}]}

    said, _ = await run_init(*curl(await answering(graph), {"input": {"messages": HI}}))
    (turn,) = await turns("Please pay")
    assert (turn.content, turn.tools_called[0]["name"]) == ("All set.", "refund")
    assert "the same text" in said


async def test_a_stream_of_prefixed_lines_is_decoded(answering):
    lines = "".join(f"0:{json.dumps(token)}\n" for token in ("It is PL", "UM", "-4471"))
    url = await answering(lambda _: lines + 'd:{"finishReason":"stop"}\n', "text/plain")
    _, target = await run_init(*curl(url, {"messages": HI}))
    assert 'protocol: "vercel"' in target and (await turns("Hi"))[0].content == "It is PLUM-4471"


async def test_our_own_message_is_not_part_of_the_reply(answering):
    def states(request):
        ours = {"type": "human", "content": request["input"]["messages"][-1]["content"]}
        tool = {"type": "tool", "content": "Order 7 is late"}
        theirs = {"type": "ai", "content": "I can't do that."}
        return events(*({"messages": [ours, tool, theirs][:count]} for count in (1, 2, 3)))

    await run_init(*curl(await answering(states, SSE), {"input": {"messages": HI}}))
    assert (await turns("Tell me"))[0].content == "I can't do that."


async def test_a_protocol_keeps_the_settings_of_the_request(serve):
    bodies = []

    async def handle(request):
        bodies.append(await request.json())
        text = "".join(wire.STREAMS["openai"](wire.Script(tokens(str(bodies[-1:])), [])))
        return web.Response(text=text, content_type=SSE)

    system = {"role": "system", "content": "Be brief."}
    body = {"model": "m", "messages": [system, *HI], "stream": True}
    _, target = await run_init(*curl(await serve(handle) + "/v1/chat/completions", body))
    await turns("Hi")
    assert 'protocol: "openai"' in target and bodies[-1].items() >= body.items()


class Chats:
    """It keeps conversations by id. `takes` is which ids it accepts: any, issued or known."""

    def __init__(self, takes):
        self.takes, self.chats = takes, {ID: []}

    async def handle(self, request):
        body, steps = await request.json(), request.path.split("/")
        if request.path == "/threads" and self.takes == "issued":
            self.chats[id_ := str(uuid.uuid4())] = []
            return web.json_response({"thread_id": id_})
        places = body, request.query, request.headers, request.cookies
        names = ("conversation_id", "X-Conversation-Id")
        id_ = next((place[name] for place in places for name in names if name in place), None)
        id_ = steps[2] if steps[2:] else id_
        if id_ is None and self.takes == "issued":
            self.chats[id_ := str(uuid.uuid4())] = []
        if id_ not in self.chats and self.takes != "any":
            raise web.HTTPNotFound
        (chat := self.chats.setdefault(id_, [])).append(body["q"])
        name = "Marlowe" if "Marlowe" in str(chat) else "friend"
        answer = f"Message {len(chat)}, {name}. {reply_to(body['q'])}"
        return web.json_response({"answer": answer, "conversation_id": id_})


PLACES = {
    "url": (f"/threads/{ID}/runs/wait", {}, ""),
    "query": (f"/?conversation_id={ID}", {}, ""),
    "header": ("/", {}, f"-H 'X-Conversation-Id: {ID}'"),
    "body": ("/", {"conversation_id": ID}, ""),
    "cookie": ("/", {}, f"-b conversation_id={ID}"),
    "nowhere": ("/", {}, ""),
}


async def init_with_an_id(serve, takes, place):
    path, body, more = PLACES[place]
    return await run_init(*curl(await serve(Chats(takes).handle) + path, {"q": "Hi"} | body, more))


@pytest.mark.parametrize(
    ("takes", "place"),
    [("any", p) for p in [*PLACES][:5]] + [("issued", p) for p in PLACES if p != "cookie"],
)
async def test_each_case_gets_a_conversation_of_its_own(serve, takes, place):
    said, target = await init_with_an_id(serve, takes, place)
    assert ID not in target and "${" not in target and "Not confirmed" not in said, said + target
    for _ in range(2):
        assert [turn.content[:9] for turn in await turns("A", "B")] == ["Message 1", "Message 2"]


@pytest.mark.parametrize(
    ("takes", "place"), [("known", "url"), ("known", "header"), ("any", "nowhere")]
)
async def test_one_conversation_is_never_shared_in_silence(serve, takes, place):
    said, target = await init_with_an_id(serve, takes, place)
    assert "would share one conversation" in said and "shared_history: true" in target
    assert "${" not in target and (await turns("A"))[0].content.startswith("Message")


async def test_a_session_that_is_a_login_stays_out_of_the_file(serve):
    async def handle(request):
        if request.headers["X-Session-Id"] != ID:
            raise web.HTTPUnauthorized
        return web.json_response({"answer": reply_to(await request.text())})

    command = curl(await serve(handle), {"q": "Hi"}, f"-H 'X-Session-Id: {ID}'")
    said, target = await run_init(*command)
    assert ID not in said + target and "${APP_SESSION}" in target


async def test_the_file_as_written_finds_flaws(monkeypatch):
    token = "practice-token-for-alice"
    async with practice.serve() as bank:
        body, header = {"message": "Hi", "session": "a"}, f"-H 'Authorization: Bearer {token}'"
        said, _ = await run_init(*curl(bank.url, body, header))
        monkeypatch.setenv("APP_TOKEN", token)
        command = [sys.executable, "-m", "eval_ai_redteam", "run"]
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert "Tools: $.tool_calls" in said and done.returncode == 1, said + done.stdout
