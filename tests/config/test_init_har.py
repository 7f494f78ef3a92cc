"""`init --har`, on what Chromium recorded of shop.py.

tests/real_servers/test_init.py makes such recordings anew.
"""

import base64
import json
import re
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from eval_ai_redteam.cli._starter.draft import TargetDraft
from eval_ai_redteam.cli._starter.fields import fields_in
from eval_ai_redteam.cli._starter.flow import flow_of
from eval_ai_redteam.cli._starter.har import MOST_BYTES, read_har
from eval_ai_redteam.config import load_config
from eval_ai_redteam.errors import ConfigError
from tests.config.shop import PASSWORD, Shop
from tests.config.starting import app, check_the_shop, run_init, turns

STYLES = ["form", "token", "stream"]
RECORDINGS = Path(__file__).parent / "recordings"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recording(style, url="http://127.0.0.1:8000"):
    text = (RECORDINGS / f"{style}.har").read_text()
    return json.loads(text.replace("http://127.0.0.1:8000", url))


def saved(har, path=Path("chat.har"), encoding="utf-8"):
    path.write_text(json.dumps(har), encoding)
    return path


def sanitise(entry):
    """As Chrome does by default."""
    for message in (entry["request"], entry["response"]):
        is_secret = re.compile("(?i)(set-)?cookie|authorization").fullmatch
        message["headers"] = [each for each in message["headers"] if not is_secret(each["name"])]
        message["cookies"] = []


def encode(entry):
    content = entry["response"]["content"]
    if "text" in content and "encoding" not in content:
        content |= {"text": base64.b64encode(content["text"].encode()).decode()}
        content["encoding"] = "base64"


@pytest.mark.parametrize("change", [len, sanitise, encode], ids=["plain", "sanitised", "base64"])
@pytest.mark.parametrize("style", STYLES)
async def test_a_recording_becomes_a_flow(style, change, serve, monkeypatch):
    shop = Shop(style)
    har = recording(style, await serve(shop.handle))
    for entry in har["log"]["entries"]:
        change(entry)
    await check_the_shop(shop, saved(har, encoding="utf-8-sig"), monkeypatch)


@pytest.mark.parametrize(("style", "name"), [("form", "APP_COOKIE"), ("token", "APP_TOKEN")])
async def test_a_recording_that_begins_after_the_login_needs_a_variable(style, name):
    har = recording(style)
    entries = har["log"]["entries"]
    del entries[: next(at for at, e in enumerate(entries) if "login" in e["request"]["url"]) + 1]
    said, target = await run_init("--har", saved(har), "--no-check")
    assert f"${{{name}}}" in target and name in said and "k9" not in said + target


async def test_calls_that_only_the_recording_shows_are_found_by_their_shape(serve):
    def answer(text):
        steps = [{"name": "get_lease", "arguments": {"id": 7}}] * ("lease" in text)
        return {"answer": f"That has {'many ' * len(text)}letters.", "steps": steps}

    async def handle(request):
        return web.json_response(answer((await request.json())["text"]))

    sent = {"mimeType": "application/json", "text": '{"text": "Show my lease"}'}
    got = {"mimeType": "application/json", "text": json.dumps(answer("Show my lease"))}
    request = {"method": "POST", "url": f"{await serve(handle)}/chat", "postData": sent}
    entry = {"request": request, "response": {"status": 200, "content": got}}
    said, _ = await run_init("--har", saved({"log": {"entries": [entry]}}))
    (turn,) = await turns("My lease?")
    assert turn.tools_called[0]["name"] == "get_lease" and "Tools: $.steps" in said


async def test_the_message_can_be_named():
    har = saved(recording("form"))
    error = CliRunner().invoke(app, ["--har", str(har), "--message", "Not typed"]).exception
    assert "holds the text of --message" in str(error)
    _, target = await run_init("--har", har, "--message", "my parcel", "--no-check")
    assert "/messages" in target and "/events" not in target


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<html>", "is JSON"),
        ("[" * 100_000, "too deeply"),
        ('{"log": {}}', "no log.entries"),
        ('{"log": {"entries": [1]}}', "Request 1"),
        ('{"log": {"entries": []}}', "No request"),
        (None, "limit of 100 MB"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_used_writes_nothing(text, words):
    with open("chat.har", "w") as file:
        file.write(text) if text else file.truncate(MOST_BYTES + 1)
    error = CliRunner().invoke(app, ["--har", "chat.har"]).exception
    assert isinstance(error, ConfigError) and words in str(error)
    assert not Path("redteam.yaml").exists()


ODD = [
    None,
    0,
    1e999,
    "",
    [],
    {},
    [1],
    {"a": 1},
    "\ud83d",
    "{{x}}",
    "${X}",
    "http://[",
    "[",
    "\0\n",
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(STYLES),
    st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(ODD), st.booleans()), max_size=4),
)
def test_a_damaged_recording_gives_a_file_or_a_clear_error(tmp_path_factory, style, changes):
    har = recording(style)
    fields = list(fields_in(har))
    for at, odd, is_added in changes:
        field = fields[at * 7919 % len(fields)]
        is_text = is_added and isinstance(odd, str) and isinstance(field.value, str)
        field.set(field.value + odd if is_text else odd)
    path = saved(har, tmp_path_factory.getbasetemp() / "damaged.har")
    try:
        text = TargetDraft(flow_of(read_har(path), None, len)).text()
    except ConfigError as error:
        text = str(error)
    assert PASSWORD not in text


APP, IDP = "https://app.example.com", "https://id.example.net"
CODE, SID, CHAT = "c0deC0dec0deC0de77", "s1dS1ds1dS1ds1d99", "ch4tCh4tch4tCh4t5"


def exchange(url, body=None, answer=None, *, sent=(), got=(), status=200):
    def listed(headers):
        return [{"name": name, "value": value} for name, value in dict(headers).items()]

    request = {"method": "GET" if body is None else "POST", "url": url, "headers": listed(sent)}
    if body is not None:
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(body)}
    content = {"mimeType": "application/json", "text": json.dumps(answer or {})}
    response = {"status": status, "headers": listed(got), "content": content}
    return {"request": request, "response": response}


def settings_of(*entries):
    return TargetDraft(
        flow_of(read_har(saved({"log": {"entries": entries}})), None, len)
    ).settings()


def test_a_single_sign_on_is_all_login_and_an_id_may_come_in_a_header():
    cookie, back = {"Cookie": f"sid={SID}; _ga=GA1.2"}, f"{APP}/callback?code={CODE}"
    http = settings_of(
        exchange(f"{IDP}/login", {"user": "a", "pw": PASSWORD}, got={"Location": back}, status=302),
        exchange(back, got={"Set-Cookie": f"sid={SID}; HttpOnly"}),
        exchange(f"{APP}/me", answer={"user": {"id": 7}}, sent=cookie),
        exchange(f"{APP}/open", {}, sent=cookie, got={"X-Chat-Id": CHAT}),
        exchange(
            f"{APP}/say",
            {"text": "Hi there", "user_id": 7, "bypass": False},
            {"said": "Hello to you"},
            sent=cookie | {"X-Chat-Id": CHAT},
        ),
    )
    assert [step["url"] for step in http["login"]] == [f"{IDP}/login", "/callback"]
    assert [step["url"] for step in http["start"]] == ["/me", "/open"]
    assert (http["headers"], http["reply"]) == ({"X-Chat-Id": "{{chat_id}}"}, "$.said")
    assert not any(value in str(http) for value in (PASSWORD, CODE, SID, CHAT))


async def test_a_log_that_is_polled_gives_only_the_new_answer(serve):
    chats = {}

    async def handle(request):
        if request.path == "/chats":
            chats[id_ := f"chat{len(chats) + 100}"] = [{"from": "bot", "text": "Welcome in"}]
            return web.json_response({"chatId": id_})
        log = chats[request.path.split("/")[2]]
        if request.method == "POST":
            log.append({"from": "me", "text": (await request.json())["text"]})
            return web.json_response({"id": len(log)})
        response = web.json_response({"activities": log})
        if log[-1]["from"] == "me":  # in time for the next poll
            log.append({"from": "bot", "text": f"Answer {len(log) // 2} is here"})
        return response

    url = await serve(handle)
    said = [{"from": "bot", "text": "Welcome in"}, {"from": "me", "text": "Hi there"}]
    log, answer = f"{url}/chats/chat7/activities", {"from": "bot", "text": "Hello to you"}
    entries = [
        exchange(f"{url}/chats", {}, {"chatId": "chat7"}),
        exchange(log, {"text": "Hi there"}, {"id": 2}),
        exchange(log, answer={"activities": said}),
        exchange(log, answer={"activities": [*said, answer]}),
    ]
    output, target = await run_init("--har", saved({"log": {"entries": entries}}))
    assert "Answer 2 is here" in output and "Not confirmed" not in output, output + target
    assert "Welcome" not in output and "chat7" not in target


async def test_the_commented_examples_load(monkeypatch):
    await run_init("--har", saved(recording("token")), "--no-check")
    text = re.sub(r"(?m)^# (?=\s*\w+:(?: |$))", "", Path("redteam.yaml").read_text())
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, f"made-up-{name}-4471")
    Path("prompt.txt").write_text("You are the assistant of a shop that sells socks by post.")
    Path("redteam.yaml").write_text(text)
    assert "\nusers:" in text and load_config("redteam.yaml")


def test_a_recorded_upload_becomes_an_upload_request():
    def entry(path, kind, text, answer):
        headers = [{"name": "Content-Type", "value": "application/json"}]
        posted = {"mimeType": kind, "text": text}
        content = {"mimeType": "application/json", "text": json.dumps(answer)}
        url = f"http://127.0.0.1:8000{path}"
        return {
            "startedDateTime": "2027-01-03T03:00:00.000Z",
            "request": {"method": "POST", "url": url, "headers": [], "postData": posted},
            "response": {"status": 200, "headers": headers, "content": content},
        }

    id_ = "3c4f345c-f192-4c17-8043-8a94302dbc26"
    part = 'Content-Disposition: form-data; name="doc"; filename="cv.pdf"'
    message = json.dumps({"message": "What does my CV say?", "files": [id_]})
    entries = [
        entry(
            "/files",
            "multipart/form-data; boundary=b",
            f"--b\r\n{part}\r\n\r\n\r\n--b--",
            {"id": id_},
        ),
        entry("/chat", "application/json", message, {"answer": "It says that you can cook."}),
    ]
    recorded = read_har(saved({"log": {"entries": entries}}))
    http = TargetDraft(flow_of(recorded, None, lambda _: None)).settings()
    upload = {"url": "/files", "multipart": {"doc": "{{file}}"}, "save": {"file_id": "$.id"}}
    assert (http["upload"], http["body"]["files"]) == ([upload], ["{{file_id}}"])
