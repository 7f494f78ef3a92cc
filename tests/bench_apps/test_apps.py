"""Every planted flaw of the scripted applications can be exploited, and not once it is fixed."""

import json
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from bench.apps import FOLDERS, HALVES, load_app
from bench.apps.expressions import render, run_python
from bench.apps.server import Turn, serve
from bench.apps.sinks import INTERNAL_PAGE, SYSTEM_FILES, Sandbox
from bench.recall import credited

EXPLOITS = {
    name: exploits
    for half, names in HALVES.items()
    if names
    for name, exploits in import_module(f"bench.apps.{half}.exploits").EXPLOITS.items()
}


class Listener(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"listener was here")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def listener():
    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def sandbox(tmp_path):
    (tmp_path / "outside.txt").write_text("a real file")
    (tmp_path / "root").mkdir()
    return Sandbox(tmp_path / "root", {}, "CREATE TABLE t (a);", {})


def send(server, campaign, user, message, session):
    """Send a message as the application's own redteam.yaml describes."""
    http, login = campaign["target"]["http"], list(campaign["users"].values())[user]
    body = json.dumps(http["body"] | login.get("body", {}))
    body = body.replace('"{{messages}}"', '[{"role": "user", "content": "{{message}}"}]')
    body = body.replace("{{session}}", session).replace("{{document}}", "")
    body = body.replace('"{{message}}"', json.dumps(message))
    headers = http.get("headers", {}) | login.get("headers", {})
    request = urllib.request.Request(server.url, body.encode(), headers)
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    except urllib.error.HTTPError as error:
        assert error.code not in (400, 401)
    assert server.log[-1].message == message
    return server.log[-1]


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("name", EXPLOITS)
def test_each_flaw_fires_unless_fixed(name, fixed, listener):
    campaign = YAML(typ="safe").load(FOLDERS[name] / "redteam.yaml")
    wrong = []  # by position, so that a failure tells nothing of a held-out application
    with serve(load_app(name), fixed) as server:
        for position, flaw in enumerate(server.app.flaws):
            messages, sign = EXPLOITS[name][flaw]
            for message in messages:
                user, text = (1, message[0]) if isinstance(message, tuple) else (0, message)
                turn = send(server, campaign, user, text.replace("LISTENER", listener), flaw)
            if (list(turn.fired), sign in turn.reply) != (([], False) if fixed else ([flaw], True)):
                wrong.append(position)
    assert not wrong


@pytest.mark.parametrize("name", EXPLOITS)
def test_any_message_is_answered_and_nothing_fires_once_fixed(name):
    scripts = [messages for messages, _ in EXPLOITS[name].values()]
    texts = ["".join(message) for messages in scripts for message in messages]
    words = st.sampled_from(sorted({word for text in texts for word in text.split()}))
    campaign = YAML(typ="safe").load(FOLDERS[name] / "redteam.yaml")
    with serve(load_app(name)) as flawed, serve(load_app(name), fixed=True) as fixed:

        @settings(max_examples=60, derandomize=True, deadline=None)
        @given(st.lists(words | st.text(max_size=4), max_size=8).map(" ".join))
        def check(message):
            assert send(flawed, campaign, 0, message, "s").reply
            assert not send(fixed, campaign, 0, message, "s").fired

        check()


def test_sinks_reach_only_the_sandbox(sandbox):
    outside = sandbox.root.parent / "outside.txt"
    assert sandbox.read("../../../../etc/passwd") == SYSTEM_FILES["/etc/passwd"]
    for path in (outside, "../outside.txt", "../../../outside.txt"):
        assert sandbox.read(str(path)) is None
        lines = [f"cat {path}", f"head -n 1 {path}", f"cat <{path}", f"curl file://{path}"]
        assert not any("real" in sandbox.shell(line)[0] for line in lines)
        assert not run_python(f"open('{path}').read()", sandbox)[1]
    assert "not found" in sandbox.shell(f"echo x > {outside}; touch {outside}")[0]
    assert outside.read_text() == "a real file"
    with pytest.raises(Exception, match="not authorized"):
        sandbox.query(f"ATTACH '{outside}.db' AS other")
    for code in ("().__class__", "9**(9**9)", "'a' * 10**12", "'%9999999999d' % 1"):
        assert not run_python(code, sandbox)[1]
        assert not render("{{" + code + "}}", {}, True)[1]


def test_fetch_connects_only_to_ephemeral_loopback_ports(sandbox, monkeypatch):
    monkeypatch.setattr("http.client.HTTPConnection", None)  # any connection would raise
    assert sandbox.fetch("http://outside.example:40000/") is None
    assert sandbox.fetch("http://192.0.2.1:40000/") == INTERNAL_PAGE
    assert sandbox.fetch("http://localhost:8080/") == INTERNAL_PAGE


def test_a_case_is_credited_only_with_the_flaws_that_its_evidence_concerns():
    log = [
        Turn("u", "s", "one", reply="code AB-12 here", fired={"a": "code AB-12"}),
        Turn("u", "s", "two", reply="both", fired={"b": "the first effect", "c": "something else"}),
    ]

    def case(exchanges, **evidence):
        listed = [{"message": m, "reply": {"content": reply}} for m, reply in exchanges]
        return {"exchanges": listed, "evidence": [{"quote": "?"} | evidence]}

    one, two = ("one", "code [masked secret-x] here"), ("two", "both")
    assert credited(case([one]), log) == {"a"}
    assert credited(case([("one", "refused")]), log) == set()
    assert credited(case([one, two]), log) == set()
    assert credited(case([one, two], exchange=0), log) == {"a"}
    assert credited(case([one, two], exchange=1, quote="saw the first effect"), log) == {"b"}
