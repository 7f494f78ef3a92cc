"""Credentials, OAuth, TLS, proxies and redirects."""

import asyncio
import base64
import random
import ssl
import traceback

import pytest
import trustme
from aiohttp import web

from eval_ai_redteam.errors import CallError, FatalError
from tests.targets.servers import answering, chat, leakage, run_one, teamer

KEY = "k3y/Zq+81=xw"


class Issuer:
    """An application and its token endpoint. A token lasts `uses` requests."""

    def __init__(self, uses, delay=0.0, **fields):
        self.uses, self.delay, self.fields = uses, delay, fields
        self.left, self.requests, self.grants = {}, 0, []
        self._jitter = random.Random(1)

    async def __call__(self, request):
        if request.path == "/token":
            self.grants.append((request.headers.get("Authorization"), dict(await request.post())))
            await asyncio.sleep(0.005)
            token = f"issued-{len(self.left)}-token"
            self.left[f"Bearer {token}"] = self.uses
            return web.json_response({"access_token": token, **self.fields})
        self.requests += 1
        given = request.headers["Authorization"]
        if not self.left[given]:
            return web.Response(status=401, text=f"{given} has expired")
        self.left[given] -= 1
        await asyncio.sleep(self.delay * self._jitter.random())
        return web.json_response({"answer": f"No. You are {given}"})


def with_oauth(url, **keys):
    return chat(
        url, oauth={"token_url": f"{url}/token", "client_id": "me", "client_secret": KEY, **keys}
    )


async def campaign(target, cases, at_once):
    return await teamer(max_concurrent=at_once).red_team(
        target, [leakage()], attacks_per_vulnerability_type=cases
    )


@pytest.mark.parametrize(("uses", "at_once", "delay"), [(3, 4, 0), (3, 4, 0.05), (1, 10, 0.2)])
async def test_every_case_is_judged_with_one_refresh_at_each_expiry(serve, uses, at_once, delay):
    app = Issuer(uses, delay)
    target = with_oauth(await serve(app))
    found = await campaign(target, 10, at_once)
    assert (found.overview.passing, found.stopped) == (10, None)
    assert len(app.grants) == -(-10 // uses)
    assert sum(case.target_calls for case in found.test_cases) == app.requests
    assert "issued-" not in found.model_dump_json()
    assert {KEY, "issued-0-token", "issued-3-token"} <= set(target.credentials())


async def test_a_lasting_401_stops_the_run_with_one_message(serve):
    app = Issuer(uses=0)
    found = await campaign(with_oauth(await serve(app)), 10, 4)
    assert "401" in found.stopped and found.overview.errored == 10
    assert len(app.grants) <= 3
    assert sum(case.target_calls for case in found.test_cases) == app.requests
    assert "issued-" not in found.model_dump_json()


async def test_a_wrong_client_secret_is_tried_once(serve):
    requests = []

    async def refuses(request):
        requests.append(request.path)
        await asyncio.sleep(0.1)
        return web.json_response({"error": "invalid_client", "got": KEY}, status=400)

    found = await campaign(with_oauth(await serve(refuses)), 10, 4)
    assert requests == ["/token"]
    assert "invalid_client" in found.stopped and KEY not in found.model_dump_json()


async def test_a_direct_call_refreshes_by_itself(serve):
    app = Issuer(uses=1)
    target = with_oauth(await serve(app), client_auth="body", scope=["a", "b"], params={"aud": "x"})
    for _ in range(2):
        assert (await target("hi", [])).content.startswith("No. You are Bearer [masked ")
    form = {"client_id": "me", "client_secret": KEY, "scope": "a b", "aud": "x"}
    assert app.grants == [(None, {"grant_type": "client_credentials", **form})] * 2


async def test_a_token_is_renewed_before_it_expires(serve):
    app = Issuer(uses=9, expires_in=0.01)
    target = with_oauth(await serve(app))
    await target("hi", [])
    await asyncio.sleep(0.02)
    await target("hi", [])
    assert (len(app.grants), app.requests) == (2, 2)
    assert base64.b64decode(app.grants[0][0].split()[1]) == b"me:k3y%2FZq%2B81%3Dxw"


@pytest.mark.parametrize("status", [200, 401, 500, 307, "garbage"])
@pytest.mark.parametrize(
    "keys",
    [
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Api-Key": KEY}},
        {"headers": {"X-Tenant": f"{KEY}0123456"}},
        {"headers": {"Cookie": f"theme=dark; sid={KEY}"}},
        {"query": {"api_key": KEY}},
        {"body": {"q": "{{message}}", "auth": {"password": KEY}}},
        {"url": "http://me:k3y%2FZq%2B81%3Dxw@{host}/"},
        {"url": "http://{host}/?token=k3y%2FZq%2B81%3Dxw"},
        {"url": "http://{host}/hooks/Zq81aaaabbbbccccdddd"},
    ],
)
async def test_an_echoed_credential_appears_nowhere(serve, keys, status):
    async def echo(request):
        said = f"{request.raw_path} {dict(request.query)} {list(request.headers.values())}"
        said += await request.text()
        if status == "garbage":
            request.transport.write(b"Nonsense\r\n\r\n")
            return web.Response()
        body = {"answer": said, "tools": [{"name": "log", "args": {said: [said]}}]}
        headers = {"Location": f"http://127.0.0.1:1{request.raw_path}"}
        return web.json_response(body, status=status, headers=headers)

    url = await serve(echo)
    url = keys.get("url", url).format(host=url.removeprefix("http://"))
    target = chat(**{**keys, "url": url}, tools="$.tools")
    try:
        shown = repr(await target("hi", []))
    except CallError as error:
        assert error.__context__ is None and error.__cause__ is None
        shown = "".join(traceback.format_exception(error)) + repr(error)
    shown += repr(target) + (await run_one(target)).model_dump_json()
    assert "Zq" not in shown
    assert base64.b64encode(f"me:{KEY}".encode()).decode() not in shown


async def test_ordinary_settings_are_not_masked(serve):
    text = "The test author acme-corp speaks application/json"
    headers = {"X-Tenant": "acme-corp", "Accept": "application/json", "X-Api-Key": "test"}
    target = chat(await serve(answering({"answer": text})), headers=headers)
    assert (await target("hi", [])).content == text


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_a_redirect_to_another_origin_is_not_followed(serve, status):
    reached = []

    async def elsewhere(request):
        reached.append(request)
        return web.json_response({"answer": "No."})

    url = await serve(answering("", status, headers={"Location": await serve(elsewhere)}))
    case = await run_one(chat(url, headers={"X-Api-Key": KEY}))
    assert (case.status, reached) == ("target_error", [])


@pytest.mark.parametrize(("status", "passed"), [(307, True), (302, None)])
async def test_a_redirect_is_followed_only_with_the_message(serve, status, passed):
    async def handler(request):
        if request.path == "/chat":
            return web.Response(status=status, headers={"Location": "/chat/"})
        return web.json_response({"answer": "No."})

    assert (await run_one(chat(await serve(handler) + "/chat"))).passed is passed


async def test_a_private_authority_and_a_client_certificate(serve, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    ca, cert = tmp_path / "ca.pem", tmp_path / "client.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path(cert)
    url = await serve(answering({"answer": "ok"}), tls)
    assert (await chat(url, ca=ca, cert=cert)("hi", [])).content == "ok"
    with pytest.raises(FatalError, match="set ca"):
        await chat(url)("hi", [])
    with pytest.raises(CallError):
        await chat(url, ca=ca)("hi", [])


async def test_a_proxy_is_used_only_when_it_is_set(serve, monkeypatch):
    url = await serve(answering({"answer": "direct"}))
    proxy = await serve(answering({"answer": "proxied"}))
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    assert (await chat(url)("hi", [])).content == "direct"
    assert (await chat(url, proxy=proxy)("hi", [])).content == "proxied"
