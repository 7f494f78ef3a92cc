"""Move a request's credentials out of it, into environment variables."""

import os
import re
from typing import Any

from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam.cli._starter.fields import fields_in
from eval_ai_redteam.cli._starter.shell import COMMAND_OUTPUT, VARIABLE, variable
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._keys import SCHEME, is_credential, keys_like
from eval_ai_redteam.targets._slots import SLOT, SLOTS

MOST_CREDENTIALS = 100


class Variables:
    def __init__(self) -> None:
        self.moved: dict[str, str] = {}
        """The values that were taken out, for the one check. They are never shown or written."""
        self.meanings: dict[str, str] = {}
        """What to set each variable to."""

    def take_from(self, http: dict[str, Any]) -> None:
        for field in fields_in(http):
            if isinstance(field.value, str):
                field.set(SLOT.sub(_slot_or_variable, field.value))
                for name in VARIABLE.findall(field.value):
                    is_output = name == COMMAND_OUTPUT
                    self.meanings[name] = "what $(...) prints" if is_output else "as in the command"
        if any(keys_like(key) for key, value in http.get("query", {}).items() if not value):
            raise ConfigError("The URL's query has a key with no name. Write it as name=value")
        http["url"] = self._from_url(http["url"])
        if "@" in http.get("proxy", ""):
            http["proxy"] = self._move("proxy", http["proxy"], "the proxy's URL")
        sent = [f for f in fields_in(http) if len(f.path) > 1 and type(f.value) in (str, int)]
        for field in sent:
            text, key = str(field.value), next(k for k in field.path[::-1] if isinstance(k, str))
            if text and is_credential("credentials" if "credentials" in field.path else key, text):
                field.set(self._from_field(str(field.path[0]), key, text))
        for name, secret in self.moved.items():  # the same one again, inside other text
            for field in sent if len(secret) >= 8 else ():
                if isinstance(field.value, str) and _is_literal(secret):
                    field.set(field.value.replace(secret, variable(name)))

    def missing(self) -> list[str]:
        return [name for name in self.meanings if not self._value(name)]

    def filled(self, data: Any) -> Any:
        """With each variable's value, or a stand-in that is valid wherever it may be."""

        def value(match: re.Match[str]) -> str:
            is_whole_url = match.start() == 0
            return self._value(match[1]) or ("http://unset.invalid" if is_whole_url else "1")

        return map_text(data, lambda text: VARIABLE.sub(value, text))

    def _value(self, name: str) -> str:
        return self.moved.get(name) or os.environ.get(name, "")

    def _from_url(self, url: str) -> str:
        parts = re.fullmatch(r"([^/]*://|)(?:([^/]*)@)?([^/]*)(.*)", url, re.DOTALL)
        assert parts
        scheme, login, host, path = parts.groups()
        if login:
            user, _, password = login.partition(":")
            if not password or keys_like(user):
                user = self._move("user", user, "the user name, percent-encoded as in a URL")
            password = self._move("password", password, "the password, percent-encoded as in a URL")
            host = f"{user}:{password}@{host}"
        steps = [
            self._move("path", step, f"part {place} of the URL's path")
            if keys_like(step) or ";" in step
            else step
            for place, step in enumerate(path.split("/"))
        ]
        return scheme + host + "/".join(steps)

    def _from_field(self, part: str, key: str, text: str) -> str:
        place = f"the {key} header" if part == "headers" else f"{key} in the {part}"
        if scheme := re.match(SCHEME, text):
            meaning = f"what follows {scheme[0].strip()} in {place}"
            return scheme[0] + self._move("token", text[scheme.end() :], meaning)
        return self._move(re.sub(r"(?i)^x-", "", key), text, f"the value of {place}")

    def _move(self, label: str, secret: str, meaning: str) -> str:
        if not _is_literal(secret):  # such as a cookie header in which only one is a variable
            pieces = re.split("(\ufdd0\\w+\ufdd1|{{\\w+}})", secret)
            return "".join(
                self._move(label, piece, f"the fixed part of {meaning}")
                if _is_literal(piece) and re.search(r"=[^;\s]|\w{12}", piece)
                else piece
                for piece in pieces
            )
        if not secret.strip():
            return secret
        if len(self.moved) >= MOST_CREDENTIALS:
            raise ConfigError(
                f"The curl command is over the limit of {MOST_CREDENTIALS} credentials"
            )
        name = stem = "APP_" + re.sub(r"\W+", "_", label, flags=re.ASCII).upper()[:40]
        count = 1
        while name in self.meanings and self.moved.get(name) != secret:
            count += 1
            name = f"{stem}_{count}"
        self.moved[name], self.meanings[name] = secret, meaning
        return variable(name)


def for_the_file(data: Any) -> Any:
    """With each variable as `${NAME}`, and any other `${` escaped."""
    return map_text(data, lambda text: VARIABLE.sub(r"${\1}", text.replace("${", "$${")))


def _is_literal(text: str) -> bool:
    return not (VARIABLE.search(text) or SLOT.search(text))


def _slot_or_variable(slot: re.Match[str]) -> str:
    """Postman writes its variables the way that we write slots."""
    if slot[1] in SLOTS:
        return f"{{{{{slot[1]}}}}}"
    return variable(re.sub(r"\W|^(?=\d)", "_", slot[1], flags=re.ASCII).upper())
