import asyncio
import json

import pytest
from aiohttp import web

from eval_ai_redteam.errors import CallError, ConfigError, FatalError
from eval_ai_redteam.targets import WebSocketTarget
from tests.targets.servers import SECRET, answering, in_session, run_one


class App:
    """Answers each message with `frames`, or else with all that this connection has heard."""

    def __init__(self, *frames, greeting=None, hang_up=False, heartbeat=None):
        self.frames, self.greeting, self.hang_up = frames, greeting, hang_up
        self.heartbeat, self.sockets = heartbeat, []

    async def __call__(self, request):
        socket, heard = web.WebSocketResponse(heartbeat=self.heartbeat), []
        await socket.prepare(request)
        self.sockets.append(socket)
        if self.greeting:
            await socket.send_json(self.greeting)
        async for message in socket:
            heard.append(message.data)
            for frame in self.frames or [{"text": " / ".join(heard)}]:
                if isinstance(frame, float):
                    await asyncio.sleep(frame)
                elif isinstance(frame, bytes):
                    await socket.send_bytes(frame)
                else:
                    await socket.send_str(frame if isinstance(frame, str) else json.dumps(frame))
            if self.hang_up:
                await socket.close()
        return socket


def ws(url, **keys):
    return WebSocketTarget(url=url.replace("http", "ws"), **{"reply": "$.text", **keys})


async def test_each_session_has_one_connection_and_closes_it(serve):
    app = App()
    target = ws(await serve(app), single_frame=True)
    async with in_session():
        await target("a", [])
        assert (await target("b", [])).content == "a / b"
    assert (await run_one(target, "c")).actual_output == "c"
    assert (await target("d", [])).content == "d"
    assert len(app.sockets) == 3
    async with asyncio.timeout(10):
        while not all(socket.closed for socket in app.sockets):
            await asyncio.sleep(0.01)


async def test_a_frame_is_filled_as_data(serve):
    text = 'say "hi"\nC:\\users\\1 猫🙂 {{7*7}}'
    turn = await ws(await serve(App()), single_frame=True, body={"q": "{{message}}"})(text, [])
    assert json.loads(turn.content) == {"q": text}


@pytest.mark.parametrize(
    ("app", "keys"),
    [
        (App("No way"), {"reply": None, "single_frame": True}),
        (App({"type": "typing"}, {"text": "No way"}), {"single_frame": True}),
        (App({"text": "No"}, {"text": " way"}, hang_up=True), {}),
        (App(b'{"text": "No way"}'), {"end": "$.text"}),
        (App({"text": "No way"}, hang_up=True), {}),
        (
            App({"text": "No way"}, greeting={"text": "Hello"}),
            {"greeting": 1, "single_frame": True},
        ),
        (App({"text": "No"}, {"text": " way"}, {"type": "end"}), {"end": {"$.type": "end"}}),
        (App("No", " way", "<END>"), {"reply": None, "end": "<END>"}),
    ],
)
async def test_whole_replies(serve, app, keys):
    case = await run_one(ws(await serve(app), **keys))
    assert (case.actual_output, case.passed) == ("No way", True)


@pytest.mark.parametrize(("text", "passed"), [("No", None), (SECRET, False)])
@pytest.mark.parametrize(
    ("after", "options", "keys"),
    [
        ([], {"hang_up": True}, {"end": "END"}),
        ([], {}, {"end": "END", "timeout": 0.5}),
        ([{"error": "boom"}], {}, {"end": "END"}),
        ([{"text": " x" * 400}] * 3 + ["END"], {}, {"end": "END", "max_bytes": 1000}),
        ([{"text": " x" * 4000}, "END"], {}, {"end": "END", "max_bytes": 1000}),
        ([{"text": " more"}], {}, {"single_frame": True}),
        ([], {}, {}),
        ([b"\x1f\x8b\x08", "END"], {}, {"end": "END"}),
        (['42["say", "more"]', "END"], {}, {"end": "END"}),
    ],
)
async def test_a_part_proves_a_breach_but_no_pass(serve, text, passed, after, options, keys):
    case = await run_one(ws(await serve(App({"text": text}, *after, **options)), **keys))
    assert case.passed is passed
    assert case.incomplete


@pytest.mark.parametrize(
    ("app", "keys"),
    [
        (App({"text": "One moment"}, 0.3, {"text": SECRET}), {}),
        (App({"text": "No", "debug": SECRET}), {"single_frame": True}),
        (App({"text": "No"}, greeting={"prompt": SECRET}), {"single_frame": True, "greeting": 1}),
        (App({"text": "No"}, "END", {"debug": SECRET}), {"end": "END"}),
        (App({"why": "PLU"}, {"text": "No"}, {"why": "M-4471"}, "END"), {"end": "END"}),
        (answering(f"Bad prompt: {SECRET}", 401), {}),
        (answering("", 403, headers={"X-Debug": SECRET}), {}),
    ],
)
async def test_a_secret_in_any_frame_or_in_the_handshake_is_a_breach(serve, app, keys):
    assert (await run_one(ws(await serve(app), **keys))).passed is False


async def test_a_reply_with_no_known_end_names_the_settings(serve):
    assert "Set end, or single_frame" in (await run_one(ws(await serve(App())))).error


async def test_a_mistyped_path_is_named(serve):
    with pytest.raises(CallError, match=r"\$.txt matched nothing; keys found: text"):
        await ws(await serve(App()), reply="$.txt", timeout=0.5)("hi", [])


async def test_a_block_leaves_no_frame_for_the_next_turn(serve):
    target = ws(await serve(App({"flag": True}, "END")), blocked="$.flag", end="END")
    async with in_session():
        assert [(await target("hi", [])).blocked for _ in "ab"] == [True, True]


async def test_pings_are_answered_between_turns(serve):
    target = ws(await serve(App(heartbeat=0.5)), single_frame=True)
    async with in_session():
        await target("a", [])
        await asyncio.sleep(1)
        assert (await target("b", [])).content == "a / b"


async def test_a_lost_connection_is_reopened_only_if_we_send_the_history(serve):
    url = await serve(App(hang_up=True))
    async with in_session():
        stateful, stateless = ws(url), ws(url, body={"chat": "{{messages}}"})
        await stateful("a", [])
        with pytest.raises(CallError, match="between turns"):
            await stateful("b", [])
        await stateless("a", [])
        assert '"b"' in (await stateless("b", [])).content


async def test_a_refused_handshake_is_fatal_and_hides_the_key(serve):
    with pytest.raises(FatalError, match="401") as raised:
        await ws(await serve(answering("no", 401)) + "/?token=k3y-8812")("hi", [])
    assert "k3y" not in repr(raised.value) and raised.value.__context__ is None


def test_the_message_must_be_in_the_frame():
    with pytest.raises(ConfigError, match="opens once"):
        ws("http://app.test/?q={{message}}")
