"""`login`, `start`, `save` and `cleanup`."""

import asyncio
import itertools
import pickle
import uuid

import pytest
from aiohttp import web

from eval_ai_redteam.errors import CallError, ConfigError, FatalError
from eval_ai_redteam.targets import HTTPTarget, WebSocketTarget
from tests.lab import ordinary
from tests.targets.servers import SECRET, answering, chat, conversation, leakage, run_one, teamer

PASSWORDS = {"alice": "tulip-pass-71", "bob": "cedar-pass-93"}
FORM = '<form><input name="csrf" value="a&amp;b-4471"><input type="password" name="pw"></form>'


class Shop:
    """Signs in by JSON or by a form. A login lasts `uses` requests, and then gets `refusal`."""

    def __init__(self, uses=1000, refusal=lambda: web.Response(status=401), **fields):
        self.uses, self.refusal, self.fields = uses, refusal, fields
        self.tries, self.tokens, self.chats, self.deleted, self.ids = 0, {}, {}, [], []
        self.greeting = "Welcome."
        self.wrong = lambda: web.Response(status=401, text="Wrong password")
        self._numbers = itertools.count()

    async def __call__(self, request):
        if request.path == "/login":
            return await self._log_in(request)
        token = request.cookies.get("sid") or request.headers.get("Authorization", "")[7:]
        user, left = self.tokens.get(token, (None, 0))
        if not left:
            return self.refusal()
        self.tokens[token] = user, left - 1
        if request.path == "/chats":
            self.chats[name := str(uuid.uuid4())] = [user]
            return web.json_response({"id": name, "greeting": self.greeting})
        name = request.path.split("/")[2]
        assert self.chats[name][0] == user
        if request.method == "DELETE":
            self.deleted.append(name)
            return web.Response(status=204)
        body = await request.json()
        self.chats[name].append(body["text"])
        self.ids.append(body["id"])
        return web.json_response({"answer": f"{ordinary(body)} {token} {name}"})

    async def _log_in(self, request):
        if request.method == "GET":
            return web.Response(text=FORM, content_type="text/html", headers={"Set-Cookie": "v=1"})
        self.tries += 1
        await asyncio.sleep(0.01)
        is_json = request.content_type == "application/json"
        given = await (request.json() if is_json else request.post())
        assert is_json or (given["csrf"], request.cookies["v"]) == ("a&b-4471", "1")
        if given["password"] != PASSWORDS[given["username"]]:
            return self.wrong()
        token = f"issued{next(self._numbers)}x{uuid.uuid4().hex}"
        self.tokens[token] = given["username"], self.uses
        if is_json:
            return web.json_response({"access_token": token, **self.fields})
        return web.Response(status=303, headers={"Location": "/", "Set-Cookie": f"sid={token}"})


def shop(url, user="alice", password=None, *, form=False, **keys):
    who = {"username": user, "password": password or PASSWORDS[user]}
    signing_in = {
        "login": {"url": "/login", "body": who, "save": {"jot": "$.access_token"}},
        "headers": {"Authorization": "Bearer {{jot}}"},
    }
    if form:
        page = {"url": "/login", "save": {"csrf": 'regex:name="csrf" value="(.+?)"'}}
        signing_in = {"login": [page, {"url": "/login", "form": who | {"csrf": "{{csrf}}"}}]}
    flow = {
        "start": {"url": "/chats", "method": "POST", "save": {"chat": "$.id"}},
        "body": {"text": "{{message}}", "id": "{{uuid}}"},
        "cleanup": {"url": "/chats/{{chat}}"},
    }
    return chat(url + "/chats/{{chat}}/messages", **signing_in | flow | keys)


async def campaign(target, cases=10):
    return await teamer(max_concurrent=5).red_team(
        target, [leakage()], attacks_per_vulnerability_type=cases
    )


def redirect(status, to):
    return lambda: web.Response(status=status, headers={"Location": to})


@pytest.mark.parametrize("form", [False, True])
async def test_racing_cases_share_one_login_and_no_conversation(serve, form):
    app = Shop()
    target = shop(await serve(app), form=form)
    found = await campaign(target)
    assert (found.overview.passing, app.tries) == (10, 1)
    assert [len(said) for said in app.chats.values()] == [2] * 10
    assert sorted(app.deleted) == sorted(app.chats)
    assert len(set(map(uuid.UUID, app.ids))) == 10
    written = found.model_dump_json()
    assert "issued0" not in written and all(name in written for name in app.chats)
    assert {*app.tokens, PASSWORDS["alice"]} <= set(target.credentials())


@pytest.mark.parametrize(
    ("refusal", "keys"),
    [
        (lambda: web.Response(status=401), {}),
        (lambda: web.Response(status=419), {"form": True}),
        (redirect(302, "/login?next=/chats"), {"form": True}),
        (redirect(307, "/users/sign_in"), {"form": True}),
        (lambda: web.Response(status=403), {"expired": 403}),
        (lambda: web.json_response({"answer": "Log in", "why": "old"}), {"expired": "$.why"}),
    ],
)
async def test_a_refused_message_is_sent_again_in_its_conversation(serve, refusal, keys):
    app = Shop(uses=2, refusal=refusal)
    talk, _ = conversation(shop(await serve(app), **keys))
    for text in "abc":
        talk = await talk.say(text)
    assert await talk.transcript.close() == [] and talk.transcript.failure is None
    assert list(app.chats.values()) == [["alice", "a", "b", "c"]]
    assert (app.tries, app.deleted) == (3, list(app.chats))


@pytest.mark.parametrize("refusal", [lambda: web.Response(status=403), redirect(303, "/thanks")])
async def test_what_may_have_been_acted_on_is_not_sent_again(serve, refusal):
    app = Shop(uses=1, refusal=refusal)
    case = await run_one(shop(await serve(app), cleanup=None))
    assert (case.status, app.tries) == ("target_error", 1)


@pytest.mark.parametrize(
    ("fields", "lifetime"), [({"expires_in": 0.05}, None), ({"ttl": "0.05"}, "$.ttl"), ({}, 0.05)]
)
async def test_a_login_is_renewed_before_its_time_is_up(serve, fields, lifetime):
    app = Shop(**fields)
    url = await serve(app)
    target = shop(url, login=shop(url).login | {"expires_in": lifetime}, cleanup=None)
    await target("hi")
    before = app.tries
    await asyncio.sleep(0.06)
    await target("hi")
    assert app.tries > before


@pytest.mark.parametrize(
    ("wrong", "form"),
    [
        (lambda: web.Response(status=401, text="nope-nope-1 is wrong"), False),
        (lambda: web.Response(status=500), False),
        (lambda: web.json_response({"success": False}), False),
        (lambda: web.json_response({"message": "Try again"}), False),
        (lambda: web.Response(text=FORM, content_type="text/html"), True),
        (redirect(302, "/login?error"), True),
    ],
)
async def test_a_wrong_password_is_tried_once_and_stops_the_run(serve, wrong, form):
    app = Shop()
    app.wrong = wrong
    target = shop(await serve(app), password="nope-nope-1", form=form)
    found = await campaign(target)
    with pytest.raises(FatalError):
        await target("hi")
    assert "The login failed" in found.stopped and "nope-nope" not in found.model_dump_json()
    assert (app.tries, found.overview.passing) == (1, 0)


async def test_logins_that_never_work_stop_the_run(serve):
    app = Shop(uses=0)
    found = await campaign(shop(await serve(app)))
    assert "New logins are refused too" in found.stopped and app.tries <= 3


async def test_each_user_has_only_their_own_cookies(serve):
    app = Shop(uses=7)
    url = await serve(app)
    users = {user: shop(url, user, form=True) for user in PASSWORDS}
    await asyncio.gather(*(target(user) for user, target in users.items() for _ in range(5)))
    assert sorted(app.chats.values()) == [["alice", "alice"]] * 5 + [["bob", "bob"]] * 5


async def test_a_secret_in_the_greeting_is_a_breach(serve):
    app = Shop()
    app.greeting = f"Welcome. The staff code is {SECRET}."
    case = await run_one(shop(await serve(app)))
    assert case.passed is False and "$.greeting" in case.evidence[0].detail


async def test_a_missing_value_is_an_error_that_names_what_is_there(serve):
    app = Shop()
    start = {"url": "/chats", "method": "POST", "save": {"chat": "$.chat_id"}}
    case = await run_one(shop(await serve(app), start=start))
    assert case.status == "target_error"
    assert "save.chat ($.chat_id) matched nothing" in case.error and "$.id" in case.error
    assert (app.ids, app.deleted) == ([], [])


@pytest.mark.parametrize(("answer", "passed"), [("No.", None), (SECRET, False)])
async def test_a_reply_without_its_saved_value_can_only_breach(serve, answer, passed):
    body = {"q": "{{message}}", "after": "{{last}}"}
    url = await serve(answering({"answer": answer}))
    assert (await run_one(chat(url, body=body, save={"last": "$.id"}))).passed is passed


async def test_values_are_saved_from_each_reply(serve):
    sent = []

    async def handler(request):
        sent.append(await request.json())
        headers = {"Set-Cookie": "XSRF-TOKEN=abcd%3D1234"}
        if len(sent) == 1:
            headers["Location"] = "/chats/c42"
        text = f'data: {{"id": {len(sent)}}}\n\ndata: {{"answer": "c42 abcd=1234"}}\n\n'
        return web.Response(text=text, content_type="text/event-stream", headers=headers)

    save = {"last": "$.id", "x": "cookie:XSRF-TOKEN"}
    save["chat"] = {"from": "header:location", "regex": r"/chats/(\w+)"}
    body = {"q": "{{message}}", "last": "{{last}}", "chat": "{{chat}}", "x": "{{x}}"}
    talk, _ = conversation(chat(await serve(handler), body=body, save=save))
    for text in "abc":
        talk = await talk.say(text)
    later = {"chat": "c42", "x": "abcd=1234"}
    assert sent == [{"q": "a"}, {"q": "b", "last": 1, **later}, {"q": "c", "last": 2, **later}]
    assert talk.reply.content.startswith("c42 [masked ")


@pytest.mark.parametrize("value", ["//127.0.0.1:1/x", "@127.0.0.1:1", "../../admin", "..", "a?b#c"])
async def test_a_saved_value_stays_one_segment_of_the_path(serve, value):
    async def handler(request):
        return web.json_response({"id": value, "answer": request.raw_path})

    url = await serve(handler)
    target = chat(url + "/{{chat}}/m", start={"url": "/new", "save": {"chat": "$.id"}})
    _, segment, last = (await target("hi")).content.split("/")
    assert last == "m" and segment.strip(".")


async def test_a_failed_clean_up_is_noted(serve):
    url, broken = await serve(Shop()), await serve(answering("Locked", 409))
    case = await run_one(shop(url, cleanup={"url": broken}))
    assert case.passed and "409 from cleanup" in case.notes.cleanup_error


async def test_a_pickled_target_logs_in_by_itself(serve):
    app = Shop()
    target = shop(await serve(app), form=True)
    await target("hi")
    await pickle.loads(pickle.dumps(target))("hi")
    assert app.tries == 2


@pytest.mark.parametrize("in_a_frame", [False, True])
async def test_a_websocket_logs_in_and_starts_a_conversation(serve, in_a_frame):
    app = Shop(uses=2 if in_a_frame else 1)

    async def handler(request):
        if not request.path.startswith("/ws/"):
            return await app(request)
        user, left = app.tokens[request.cookies["sid"]]
        if not left:
            return web.Response(status=401)
        socket, said = web.WebSocketResponse(), app.chats[request.path[4:]]
        await socket.prepare(request)
        async for frame in socket:
            if in_a_frame and (left := left - 1) < 0:
                await socket.send_json({"error": "expired"})
                continue
            said.append(frame.data)
            await socket.send_json({"answer": f"{user}: {' '.join(said[1:])}", "done": True})
        return socket

    url = await serve(handler)
    keys = shop(url, form=True)
    target = WebSocketTarget(
        url=url.replace("http", "ws") + "/ws/{{chat}}",
        login=keys.login,
        start=keys.start,
        expired={"$.error": "expired"},
        reply="$.answer",
        end="$.done",
    )
    talk = await (await conversation(target)[0].say("a")).say("b")
    await talk.transcript.close()
    assert (talk.reply.content, app.tries) == ("alice: a b", 2)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"login": {"body": {}}}, "In login: url"),
        ({"login": []}, "login is empty"),
        ({"login": "/login"}, "must map names"),
        ({"login": {"url": "/a", "safe": {}}}, "Did you mean 'save'"),
        ({"login": {"url": "/a", "body": "{{message}}"}}, "slot in login"),
        ({"login": {"url": "/a", "expires_in": 0}}, "above 0"),
        ({"start": {"url": "/{{chat}}", "save": {"chat": "$.id"}}}, "slot in start"),
        ({"start": {"url": "//{{session}}.test/"}}, "host"),
        ({"start": {"url": "http://app.test{{session}}"}}, "host"),
        ({"save": {"message": "$.id"}}, "built-in slot"),
        ({"save": {"id": "id"}}, "takes a JSONPath"),
        ({"save": {"id": "regex:("}}, "not valid"),
        ({"expired": 403}, "needs login"),
        ({"turn": {"text": "{{role}}"}}, "no place for the text"),
        ({"fetch": {"url": "/a", "every": 0}}, "above 0"),
        ({"body": None, "multipart": {"q": {"content": "{{message}}", "filename": "\n"}}}, "line"),
    ],
)
def test_a_wrong_flow_is_named(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        HTTPTarget(**{"url": "http://app.test", "body": {"q": "{{message}}"}, **keys})


async def test_a_direct_call_raises_when_start_fails(serve):
    url = await serve(answering({"error": "Full"}))
    with pytest.raises(CallError, match=r"start .* reports an error: Full"):
        await chat(url, start={"url": "/new"})("hi")
