"""OAuth client credentials: one token for all calls, and one refresh when it stops working."""

import asyncio
import copy
import json
import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam._util.checks import one_of
from eval_ai_redteam.errors import CallError, ConfigError, FatalError, TransientError
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets._address import basic_auth, checked_mapping, checked_url
from eval_ai_redteam.targets._transport import (
    NETWORK_ERRORS,
    Transport,
    Unauthorized,
    cookie_jar,
    network_error,
    status_error,
)

_REQUIRED = ("token_url", "client_id", "client_secret")
_OPTIONAL = ("scope", "params", "client_auth")
_MOST_BYTES = 1_000_000
USELESS_TOKENS = 2
"""A 401 is lasting once this many tokens in a row were refused for every request."""


@dataclass(slots=True, repr=False)
class _Token:
    value: str
    good_until: float
    sent: int = 0
    refused: int = 0


class OAuth:
    def __init__(
        self, settings: Mapping[str, Any], transport: Transport, credentials: Credentials
    ) -> None:
        settings = checked_mapping("oauth", settings)
        for name in settings:
            one_of("key in oauth", name, _REQUIRED + _OPTIONAL)
        for name in _REQUIRED:
            if not isinstance(settings.get(name), str) or not settings[name].strip():
                raise ConfigError(f"oauth needs {name}, as text")
        self._url = checked_url("token_url", settings["token_url"])
        self._form = {"grant_type": "client_credentials"}
        self._form |= checked_mapping("params", settings.get("params"))
        if scope := settings.get("scope"):
            self._form["scope"] = scope if isinstance(scope, str) else " ".join(scope)
        self._headers = {"Accept": "application/json"}
        client, secret = settings["client_id"], settings["client_secret"]
        if one_of("client_auth", settings.get("client_auth", "basic"), ("basic", "body")) == "body":
            self._form |= {"client_id": client, "client_secret": secret}
        else:
            self._headers["Authorization"] = basic_auth(quote_plus(client), quote_plus(secret))
        credentials.add(secret)
        credentials.find_in_url(settings["token_url"])
        credentials.find_in_fields([self._form, self._headers])
        self._transport, self._credentials = transport, credentials
        self._token: _Token | None = None
        self._refresh: asyncio.Future[CallError | None] | None = None
        self._useless = 0

    @asynccontextmanager
    async def authorization(self) -> AsyncIterator[str]:
        """The header's value for one request. A 401 inside the block asks for another try."""
        token = await self._current()
        token.sent += 1
        try:
            yield f"Bearer {token.value}"
        except Unauthorized as error:
            token.good_until = -math.inf
            token.refused += 1
            # A 401 can overtake slower answers to the same token, so one proves nothing.
            self._useless += token.refused == token.sent
            if self._useless >= USELESS_TOKENS:
                raise FatalError(f"New OAuth tokens are refused too. {error}") from None
            # Losing the race for a short-lived token is no fault of this call.
            expired = TransientError("The OAuth token had expired", retry_after=0)
            raise TryAgain(expired, uses_an_attempt=False) from None
        self._useless = 0

    async def _current(self) -> _Token:
        """The first caller to need a token fetches it. The rest share its result."""
        while self._token is None or self._token.good_until < time.monotonic():
            if self._refresh is None:
                return await self._lead_refresh()
            if failure := await asyncio.shield(self._refresh):
                raise copy.copy(failure)
        return self._token

    async def _lead_refresh(self) -> _Token:
        refresh = self._refresh = asyncio.get_running_loop().create_future()
        failure = None
        try:
            self._token = await self._fetch()
            return self._token
        except CallError as error:
            failure = error
            raise
        finally:  # after a cancellation, one of those waiting takes over
            self._refresh = None
            refresh.set_result(failure)

    async def _fetch(self) -> _Token:
        body = b""
        try:
            async with (
                self._transport.client(cookie_jar()) as client,
                client.post(self._url, data=self._form, headers=self._headers) as response,
            ):
                while chunk := await response.content.read(_MOST_BYTES - len(body)):
                    body += chunk
        except NETWORK_ERRORS as error:
            raise TransientError(f"No OAuth token: {network_error(error)}") from None
        if not response.ok:
            who, text = "the OAuth token_url", body.decode(errors="replace")
            fault = status_error(who, response.status, text, response.headers, may_have_acted=False)
            raise fault if isinstance(fault, TransientError) else FatalError(str(fault))
        token = _read_token(body)
        self._credentials.add(token.value)
        return token


def _read_token(body: bytes) -> _Token:
    fields: Any = None
    with suppress(ValueError):
        fields = json.loads(body)
    value = fields.get("access_token") if isinstance(fields, dict) else None
    if not (value and isinstance(value, str) and value.isprintable()):
        raise FatalError("The OAuth token_url answered without an access_token")
    lifetime = math.inf
    with suppress(KeyError, TypeError, ValueError):
        lifetime = float(fields["expires_in"]) or lifetime
    return _Token(value, time.monotonic() + 0.9 * lifetime)
