"""A configuration on its way from a curl command to a file."""

import copy
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from eval_ai_redteam.cli._starter import check, template
from eval_ai_redteam.cli._starter.curl import read_curl
from eval_ai_redteam.cli._starter.fields import place_slots
from eval_ai_redteam.cli._starter.variables import Variables, for_the_file
from eval_ai_redteam.config._nodes import Source
from eval_ai_redteam.config._parsing import parse
from eval_ai_redteam.errors import CallError, ConfigError
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.policy._links import read_host
from eval_ai_redteam.targets import HTTPTarget

_FILES = ("ca", "cert", "key")


class Draft:
    def __init__(self, curl: str, reply: str | None = None) -> None:
        """Raises `ConfigError` unless the result would load."""
        self.http: dict[str, Any] = read_curl(curl) if curl else copy.deepcopy(template.EXAMPLE)
        self.variables = Variables()
        place_slots(self.http)
        self.variables.take_from(self.http)
        self.http |= {
            key: str(Path(self.http[key]).absolute()) for key in _FILES if key in self.http
        }
        self._reply_is_known = reply is not None
        if reply is not None:
            self.http["reply"] = reply
        self._target = HTTPTarget(**self.variables.filled(self.http))
        parse(Source(Path("The curl command, as YAML")), self.text())

    @property
    def has_sessions(self) -> bool:
        return not self._target.keeps_history or "{{session}}" in str(self.http)

    async def check(self) -> str:
        """Send one message, keep the paths that fit its response, and return the reply."""
        if missing := self.variables.missing():
            raise CallError(f"Nothing was sent, since {', '.join(missing)} is not set")
        try:
            paths, reply = await check.check(self.variables.filled(self.http))
        except CallError as error:
            raise CallError(self._masked(str(error))) from None
        self.http.pop("session", None)
        self.http |= paths
        self._reply_is_known = True
        return self._masked(reply)

    def text(self) -> str:
        http = self.http if self._reply_is_known else self.http | {"reply": self._likely_reply()}
        return template.render(
            for_the_file(http), self._own_hosts(), reply_is_a_guess=not self._reply_is_known
        )

    def _likely_reply(self) -> str:
        if not self.http["url"].endswith("/chat/completions"):
            return "$.answer"
        body = self.http.get("body")
        is_stream = isinstance(body, dict) and body.get("stream")
        return f"$.choices[0].{'delta' if is_stream else 'message'}.content"

    def _own_hosts(self) -> list[str]:
        try:
            host = urlsplit(self.http["url"]).hostname or ""
            return [read_host(host)] if host.isascii() else []
        except (ConfigError, ValueError):
            return []

    def _masked(self, text: str) -> str:
        secrets = [*self._target.credentials(), *self.variables.moved.values()]
        return Masker(None, secrets, as_typed=True).mask(text, "[credential]")
