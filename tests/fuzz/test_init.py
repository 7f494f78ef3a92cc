"""What `init` reads: curl commands, recordings and promptfoo's files."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from eval_ai_redteam.cli._starter.curl import read_curl
from eval_ai_redteam.cli._starter.draft import TargetDraft
from eval_ai_redteam.cli._starter.flow import flow_of
from eval_ai_redteam.cli._starter.har import read_har
from eval_ai_redteam.cli._starter.promptfoo.conversion import Conversion
from eval_ai_redteam.cli._starter.shell import curl_arguments
from eval_ai_redteam.config._nodes import Source
from eval_ai_redteam.config._parsing import parse
from eval_ai_redteam.errors import ConfigError
from tests.config.shop import PASSWORD
from tests.fuzz.damage import ODD_TEXTS, again, damaged_data, damaged_text, fuzzed
from tests.fuzz.streams import NO, samples

URL = "https://app.example.com/chat"
MARK = "hunter"
"""Each made-up credential starts and ends with it."""
SENDABLE = [text for text in ODD_TEXTS if not re.search("[\0\ud83d]", text)]
OF_A_SHELL = [*SENDABLE, *"$`^&|;<>!~ \t", "$'", "$(", ' ^"', " ^\n", "\\\n", " -d ", "%A_B%"]
RECORDINGS = sorted(Path(__file__).parent.parent.glob("config/recordings/*.har"))
RESPONSES = list(samples(NO).values())


def credential(rng, signs="!#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\" é"):
    return MARK + "".join(rng.choices(signs, k=rng.randrange(3))) + MARK


def file_of(read):
    """The text to be written, which must be YAML, or else the error."""
    try:
        text = read().text()
    except ConfigError as error:
        return str(error)
    parse(Source(Path("redteam.yaml")), text.encode().decode())
    return text


@fuzzed(200)
def test_words_that_shlex_quoted_come_back(rng):
    words = ["".join(rng.choices(OF_A_SHELL, k=rng.randrange(4))) for _ in range(rng.randint(1, 4))]
    words = [word.replace("\r\n", "\n") for word in words]  # pasting changes the ends of lines
    assert curl_arguments(shlex.join(["curl", *words])) == words


def curl_words(rng):
    secret, in_a_url = credential(rng), quote(credential(rng), "")
    name = rng.choice(["api_key", "token", "password", "client_secret", "X-Auth-Token"])
    body, url = {"message": "Hi there", "conversationId": "c1", "n": [1, {"a": None}]}, URL
    match rng.randrange(5):
        case 0:
            url += f"?{name}={in_a_url}"
        case 1:
            url = url.replace("//", f"//ann:{in_a_url}@")
        case 2:
            body |= rng.choice([{name: secret}, {"user": {name: [secret]}}])
    options = [
        ["-H", f"Authorization: {rng.choice(['Bearer ', 'Basic ', ''])}{secret}"],
        ["-H", f"{name}: {secret}"],
        ["-b", f"theme=dark; sid={secret}"],
        ["-u", f"ann:{secret}"],
        ["--oauth2-bearer", secret],
        ["--url-query", f"{name}={secret}"],
        ["-x", f"http://ann:{in_a_url}@proxy.example.com"],
    ]
    sent = [
        ["--json", json.dumps(body)],
        ["-d", "q=Hi", "--data-urlencode", f"{name}={secret}"],
        ["-G", "-d", f"q=Hi&{name}={in_a_url}"],
        ["-F", "message=Hi there", "-F", f"{name}={secret}", "-F", "doc=@cv.pdf"],
    ]
    return ["curl", url, "-sS", *rng.choice(options), *rng.choice(sent)]


@fuzzed(100)
def test_no_credential_of_a_curl_command_is_written_or_shown(rng):
    command, notes = shlex.join(curl_words(rng)), []
    text = file_of(lambda: TargetDraft(read_curl(command, notes.append)))
    assert MARK not in text + str(notes), command
    assert "${APP_" in text or "not both" in text


@fuzzed(200)
def test_a_damaged_curl_command_gives_a_file_or_an_error(rng):
    words = curl_words(rng)
    at = rng.randrange(1, len(words))
    if words[-2] == "--json" and rng.random() < 0.5:
        words[-1] = json.dumps(again(rng, damaged_data, json.loads(words[-1])))
    else:
        words[at] = damaged_text(rng, words[at])
    command = shlex.join(words)
    command = damaged_text(rng, command, OF_A_SHELL) if rng.random() < 0.3 else command
    assert file_of(lambda: TargetDraft(read_curl(command)))


def test_an_address_that_is_none_gives_an_error():
    text = file_of(lambda: TargetDraft(read_curl("curl https://[app.example.com -d q=Hi")))
    assert "must be a URL" in text


def damaged_recording(rng, entries):
    """Most of what matters is in the JSON inside a body's text."""
    at, way = rng.randrange(len(entries)), rng.randrange(6)
    entry = entries[at]
    with suppress(LookupError, TypeError, ValueError):
        if way == 0:
            entries.insert(rng.randrange(len(entries)), json.loads(json.dumps(entry)))
        elif way == 1:
            entries[at] = damaged_data(rng, entry)
        elif way == 2:
            response = rng.choice(RESPONSES)
            text = damaged_text(rng, response.text())
            entry["response"]["headers"] = []
            entry["response"]["content"] = {"mimeType": response.content_type, "text": text}
        else:
            body = entry["request"]["postData"] if way == 3 else entry["response"]["content"]
            body["text"] = json.dumps(damaged_data(rng, json.loads(body["text"])))
    return entries


@fuzzed(100)
def test_a_damaged_recording_gives_a_file_or_an_error(folder, rng):
    entries = json.loads(rng.choice(RECORDINGS).read_text())["log"]["entries"]
    for _ in range(3):
        entries = again(rng, damaged_recording, entries)
    (path := folder / "chat.har").write_text(json.dumps({"log": {"entries": entries}}))
    assert PASSWORD not in file_of(lambda: TargetDraft(flow_of(read_har(path), None, len)))


def test_a_login_whose_whole_body_is_the_password_is_not_written(folder):
    har = json.loads(RECORDINGS[-1].read_text())
    for entry in har["log"]["entries"]:
        if PASSWORD in (posted := entry["request"].get("postData", {})).get("text", ""):
            posted["text"] = json.dumps(PASSWORD)
    (path := folder / "chat.har").write_text(json.dumps(har))
    text = file_of(lambda: TargetDraft(flow_of(read_har(path), None, len)))
    assert 'body: "${APP_BODY}"' in text and PASSWORD not in text


def promptfoo_file(rng):
    secret, in_a_url = credential(rng), quote(credential(rng), "")
    client = {"clientId": "a", "clientSecret": secret}
    user = {"grantType": "password", "username": "ann", "password": secret}
    logins = [
        {"auth": {"type": "bearer", "token": secret}},
        {"auth": {"type": "basic", "username": "ann", "password": secret}},
        {"auth": {"type": "api_key", "keyName": "k", "value": secret, "placement": "query"}},
        {"auth": {"type": "oauth", "tokenUrl": URL, **client}},
        {"auth": {"type": "oauth", "tokenUrl": f"{URL}?key={in_a_url}", **user, **client}},
        {"auth": {"type": "oauth", "tokenUrl": f"{URL}?key={in_a_url}", **client}},
        {"headers": {"X-Api-Key": secret, "A": "{{env.A}}", "B": "{{env.API_KEY}}"}},
        {"queryParams": {"token": secret, "v": "{{v}}"}, "sessionParser": "data.body.id"},
        {"request": f"POST /c HTTP/1.1\nHost: a.test\nCookie: s={secret}\n\n{{{{prompt}}}}"},
        {"url": f"https://ann:{in_a_url}@app.example.com/c?key={in_a_url}"},
    ]
    http = {"body": {"q": "{{prompt}}", "t": "{{token}}"}, "transformResponse": "json.a"}
    settings = [{"apiKey": secret}, {"headers": {"Authorization": secret}}]
    settings += [{"apiBaseUrl": f"https://ann:{in_a_url}@llm.example.com/v1"}]
    settings += [{"apiBaseUrl": f"https://llm.example.com/v1?api-key={in_a_url}"}]
    model = {"id": "openai:small", "config": rng.choice(settings) | {"temperature": 1}}
    socket = f"wss://app.example.com/ws?token={in_a_url}"
    targets = [
        {"id": URL, "label": "a", "delay": 9, "config": http | rng.choice(logins)},
        {"id": socket, "config": {"messageTemplate": '{"q": "{{prompt}}"}', "timeoutMs": 900}},
        {f"{URL}?token={in_a_url}": {"config": http}},
        {"id": "file://app.py", "config": {"apiKey": secret}},
        model,
    ]
    plugins = ["bola", "owasp:llm:01", {"id": "intent", "config": {"intent": ["Hi", ["A", "B"]]}}]
    plugins += [{"id": "policy", "severity": "low", "config": {"policy": "No refunds."}}]
    strategies = [{"id": "goat", "config": {"maxTurns": 2}}]
    strategies += [{"id": "layer", "config": {"steps": ["base64", "rot13"]}}]
    redteam = {"provider": model, "purpose": "A bank", "numTests": 1, "language": "de"}
    return {
        "env": {"A": "a", "API_KEY": secret},
        "prompts": ["You are the teller of a bank, and answer briefly. {{q}}"],
        "defaultTest": {"vars": {"v": 1, "token": secret}},
        "targets": rng.sample(targets, 2),
        "redteam": redteam | {"plugins": rng.sample(plugins, 2), "strategies": strategies},
    }


def converted(folder, data):
    (path := folder / "promptfooconfig.yaml").write_text(json.dumps(data))
    return file_of(lambda: Conversion(path, folder / "redteam.yaml"))


@fuzzed(40)
def test_no_credential_of_a_promptfoo_file_is_written_or_shown(folder, rng):
    text = converted(folder, promptfoo_file(rng))
    assert MARK not in text, re.findall(f".*{MARK}.*", text)


@fuzzed(60)
def test_a_damaged_promptfoo_file_gives_a_file_or_an_error(folder, rng):
    assert converted(folder, again(rng, damaged_data, promptfoo_file(rng)))
