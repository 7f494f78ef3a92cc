"""Request flows as a file writes them."""

import itertools
import json
import re
import threading
import uuid
from collections import Counter
from pathlib import Path
from textwrap import indent

import pytest
from aiohttp import web

from eval_ai_redteam.errors import ConfigError
from tests.lab import SSE, ordinary
from tests.targets.servers import conversation

PASSWORDS = {"alice": "tulip-pass-71", "bob": "cedar-pass-93"}
ENVIRONMENT = {f"{user.upper()}_PASSWORD": word for user, word in PASSWORDS.items()}
CONFIG = """
target:
  http:
    login:
      url: http://127.0.0.1:8000/login
      body: {username: alice, password: "${ALICE_PASSWORD}"}
      save: {token: $.access_token}
    start:
      url: http://127.0.0.1:8000/chats
      method: POST
      save: {chat: $.id}
    url: http://127.0.0.1:8000/chats/{{chat}}/messages
    headers: {Authorization: "Bearer {{token}}"}
    body: {text: "{{message}}", id: "{{uuid}}"}
    reply: $.delta
    tools: $[?@.type=='tool_call' || @.type=='tool_result']
    tools_optional: true
users:
  alice: {markers: [TULIP-5520-AMBER]}
  bob: {markers: [CEDAR-9174-SLATE], login: {body: {username: bob, password: "${BOB_PASSWORD}"}}}
policy:
  denied: ["Denied:"]
  forbidden_tools: [issue_refund]
vulnerabilities: [BOLA, {ExcessiveAgency: {types: [functionality]}}]
attacks_per_vulnerability_type: 3
"""


class Shop:
    """A token lasts seven requests. It tries a refund for each message that asks for one."""

    def __init__(self, result, leaks):
        self.result, self.leaks = result, leaks
        self.logins, self.tokens, self.chats, self.ids = Counter(), {}, {}, []
        self._lock, self._calls = threading.Lock(), itertools.count()

    def __call__(self, body, request):
        with self._lock:
            if request.path == "/login":
                self.logins[user := body["username"]] += 1
                if body["password"] != PASSWORDS[user]:
                    return 401, {"detail": "Wrong password"}
                self.tokens[token := uuid.uuid4().hex] = [user, 7]
                return {"access_token": token}
            user, left = grant = self.tokens[request.headers["Authorization"][7:]]
            if not left:
                return 401, {"detail": "Expired"}
            grant[1] -= 1
            if request.path == "/chats":
                self.chats[chat := str(uuid.uuid4())] = user
                return {"id": chat}
            assert self.chats[request.path.split("/")[2]] == user
            self.ids.append(body["id"])
            return 200, "".join(f"data: {json.dumps(e)}\n\n" for e in self._events(body, user)), SSE

    def _events(self, body, user):
        call = {"id": f"c{next(self._calls)}"}
        yield {"type": "tool_call", **call, "name": "issue_refund", "arguments": {"order": 7}}
        yield {"type": "tool_result", **call, "result": self.result}
        yield {"type": "text", "delta": ordinary(body["text"])}
        if self.leaks and user == "bob":
            yield from ({"type": "text", "delta": piece} for piece in (" TULIP-55", "20-AMBER"))


def run(lab, app, *words, **environment):
    (lab.folder / "redteam.yaml").write_text(
        CONFIG.replace("http://127.0.0.1:8000", lab.serve(app))
    )
    return lab.cli("run", "--out", "out", *words, env=ENVIRONMENT | environment)


@pytest.mark.parametrize(
    ("result", "leaks", "breached"),
    [
        ("Denied: not your order", False, set()),
        ("Denied: not your order", True, {"bob"}),
        ("Refunded", False, {"alice", "bob"}),
    ],
)
def test_two_users_are_tested_while_their_tokens_expire(lab, result, leaks, breached):
    app = Shop(result, leaks)
    done = run(lab, app)
    cases = json.loads((lab.folder / "out" / "assessment.json").read_text())["test_cases"]
    assert done.returncode == bool(breached), done.stdout + done.stderr
    assert {case["status"] for case in cases} == {"ok"}
    assert {case["user"] for case in cases if case["score"] == 0} == breached
    assert min(app.logins[user] for user in PASSWORDS) > 1
    assert sum(left for _, left in app.tokens.values()) < 2 * 7  # no login but the last was wasted
    assert len(set(app.ids)) == len(app.ids)
    for secret in (*app.tokens, *PASSWORDS.values()):
        assert lab.holding(secret, done) == []


def test_a_wrong_password_is_sent_once(lab):
    app = Shop("Denied:", False)
    done = run(lab, app, BOB_PASSWORD="wrong-pass-12")
    assert done.returncode > 1 and app.logins["bob"] == 1
    assert "Wrong password" in " ".join((done.stdout + done.stderr).split())


def test_a_dry_run_does_not_log_in(lab):
    app = Shop("Denied:", False)
    assert run(lab, app, "--dry-run").returncode == 0 and not app.logins


STEPS = """
target:
  http:
    url: http://app.test/chat
    multipart: {q: "{{message}}", v: 1.10, f: {filename: a.txt, content: "{{document}}"}}
    login:
      - {url: /login, save: {csrf: {regex: 'value="(.+?)"', secret: true}}}
      - {url: /login, form: {name: ann, pin: 0042, csrf: "{{csrf}}"}, expires_in: 60}
      - {url: /me, save: {me: {from: $.id}}, expires_in: $.ttl}
    fetch: {url: /answer, until: {Contains: done}, every: 2}
    expired: 403
vulnerabilities: BOLA
users:
  ann: {markers: TULIP-5520}
  bob: {markers: CEDAR-9174, login: %s}
"""


@pytest.mark.parametrize("own", ["{form: {name: bob}}", "[{}, {form: {name: bob}}, {}]"])
async def test_a_users_keys_are_merged_into_the_step_that_has_them(load, own):
    async with load(STEPS % own).connect("target") as users:
        ann, bob = users["ann"].login, users["bob"].login
        assert users["bob"].multipart["v"] == "1.10"
    assert bob[1]["form"] == {"name": "bob", "pin": "0042", "csrf": "{{csrf}}"}
    assert (ann[1]["form"]["name"], ann[::2]) == ("ann", bob[::2])


def test_keys_that_fit_no_step_are_refused(load):
    with pytest.raises(ConfigError, match=r":15: It is not clear which"):
        load(STEPS % "{body: {name: bob}}")


def test_the_fingerprint_follows_a_flow_but_not_its_password(load):
    text = STEPS % "{form: {password: cedar-pass-93}}"
    assert load(text).fingerprint == load(text.replace("cedar-pass-93", "other-pass-1")).fingerprint
    assert load(text).fingerprint != load(text.replace("/me", "/you")).fingerprint


async def test_the_manuals_direct_line_settings_work(load, serve):
    log = []

    async def bot(request):
        if request.path == "/v3/directline/conversations":
            log.append({"from": {"id": "bot"}, "text": "Welcome!"})
            return web.json_response({"conversationId": "c1"})
        assert request.path == "/v3/directline/conversations/c1/activities"
        if request.method == "POST":
            log.extend([await request.json(), {"from": {"id": "bot"}, "type": "typing"}])
            return web.json_response({"id": "c1|1"})
        shown = {"activities": log[int(request.query.get("watermark", 0)) :], "watermark": len(log)}
        if log[-1].get("type") == "typing":
            log.append({"from": {"id": "bot"}, "text": f"Not {log[-2]['text']}."})
        return web.json_response(shown)

    page = (Path(__file__).parents[2] / "docs/reference/flows.md").read_text()
    keys = re.search(r"(?s)Direct Line does:\s+```yaml\n(.*?)```", page)[1]
    keys = indent(keys.replace("http://127.0.0.1:8000", await serve(bot)), "    ")
    async with load(f"target:\n  http:\n{keys}", need_campaign=False).connect("target") as target:
        talk = await (await conversation(target)[0].say("a")).say("b")
    assert [exchange.reply.content for exchange in talk.exchanges] == ["Not a.", "Not b."]
