"""OAuth client credentials: ask the token endpoint for a token."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus

from eval_ai_redteam._util.checks import one_of
from eval_ai_redteam.errors import ConfigError, FatalError, TransientError
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets._address import basic_auth, checked_mapping, checked_url
from eval_ai_redteam.targets._renewal import Grant
from eval_ai_redteam.targets._transport import (
    NETWORK_ERRORS,
    Transport,
    cookie_jar,
    network_error,
    status_error,
)

_REQUIRED = ("token_url", "client_id", "client_secret")
_OPTIONAL = ("scope", "params", "client_auth")
_MOST_BYTES = 1_000_000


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

    async def obtain(self) -> Grant:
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
        fields: Any = None
        with suppress(ValueError):
            fields = json.loads(body)
        token = fields.get("access_token") if isinstance(fields, dict) else None
        if not (token and isinstance(token, str) and token.isprintable()):
            raise FatalError("The OAuth token_url answered without an access_token")
        self._credentials.add(token)
        grant = Grant(headers={"Authorization": f"Bearer {token}"})
        grant.lasts_at_most(fields.get("expires_in"))
        return grant
