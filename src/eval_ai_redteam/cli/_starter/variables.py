"""Move a request's credentials out of it, into environment variables."""

import json
import os
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam.cli._starter.fields import SENT, JSONField, requests_of, sent_in
from eval_ai_redteam.cli._starter.shell import COMMAND_OUTPUT, VARIABLE, variable
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.policy._keys import SCHEME, is_credential, keys_like
from eval_ai_redteam.targets._file_slots import FILE_SLOTS
from eval_ai_redteam.targets._slots import SLOT, SLOTS

MOST_CREDENTIALS = 100
_NOT_LITERAL = "(\ufdd0\\w+\ufdd1|(?:(?:^|; ?)[\\w-]{1,20}[dD]=)?{{\\w+}})"
"""A variable, or a slot with the name of the cookie that holds it."""
_OF_A_LOGIN = re.compile(
    r"(?:user|mail|login|name|type|scope|next|url|uri|submit|locale|language|action|query)$|remember"
)


class Variables:
    def __init__(self) -> None:
        self.moved: dict[str, str] = {}
        """The values that were taken out, for the check. They are never shown or written."""
        self.meanings: dict[str, str] = {}
        """What to set each variable to."""

    def take_from(self, http: dict[str, Any]) -> None:
        requests = requests_of(http)
        saved = (name for each in requests for name in each.get("save", ()))
        slots = {*SLOTS, *FILE_SLOTS, "sent_uuid", *saved}
        own = [JSONField(http, (key,)) for key in ("proxy", "ca", "cert", "key") if key in http]
        for field in own + [f for each in requests for f in sent_in(each, ("url", *SENT))]:
            if isinstance(field.value, str):
                field.set(SLOT.sub(partial(_slot_or_variable, slots), field.value))
                for name in VARIABLE.findall(field.value):
                    is_output = name == COMMAND_OUTPUT
                    self.named(name, "what $(...) prints" if is_output else "as in the command")
        if "@" in http.get("proxy", ""):
            http["proxy"] = self.move("proxy", http["proxy"], "the proxy's URL")
        if "token_url" in http.get("oauth", ()):
            http["oauth"]["token_url"] = self._from_url(http["oauth"]["token_url"])
        for at, request in enumerate(requests):
            self._from_request(request, is_a_login=at < len(http.get("login", ())))
        sent = [f for each in requests for f in sent_in(each) if isinstance(f.value, str)]
        for name, secret in self.moved.items():  # the same one again, inside other text
            for field in sent if len(secret) >= 8 and _is_literal(secret) else ():
                field.set(field.value.replace(secret, variable(name)))

    def named(self, name: str, meaning: str, secret: str = "") -> str:
        """A variable whose name is given. Its first meaning stays."""
        self.meanings.setdefault(name, meaning)
        self.moved |= {name: secret} if secret else {}
        return variable(name)

    def masked(self, text: str, others: Iterable[str] = ()) -> str:
        masker = Masker(None, [*others, *self.moved.values()], as_typed=True)
        return re.sub("[\ufdd0\ufdd1]", "", masker.mask(text, "[credential]"))

    def hide(self, session: Any) -> str:
        return self.move("session", str(session), "the session's id, which is a login")

    def _from_request(self, request: dict[str, Any], *, is_a_login: bool) -> None:
        if any(keys_like(key) for key, value in request.get("query", {}).items() if not value):
            raise ConfigError("The URL's query has a key with no name. Write it as name=value")
        request["url"] = self._from_url(request["url"])
        # In a body that is one text, no field's name tells that it is the password.
        if isinstance(body := request.get("body"), str) and (is_a_login or keys_like(body)):
            request["body"] = self.move("body", body, "the text of the request's body")
        for field in sent_in(request):
            if len(field.path) == 1 or type(field.value) not in (str, int) or field.value == "":
                continue
            text, key = str(field.value), next(k for k in field.path[::-1] if isinstance(k, str))
            # A password's field may have any name.
            is_typed = (
                is_a_login and field.path[0] != "headers" and not _OF_A_LOGIN.search(field.name)
            )
            if is_typed or is_credential(
                "credentials" if "credentials" in field.path else key, text
            ):
                field.set(self._from_field(str(field.path[0]), key, text))

    def missing(self, data: Any) -> list[str]:
        used = VARIABLE.findall(json.dumps(data, ensure_ascii=False))
        return [name for name in dict.fromkeys(used) if not self._value(name)]

    def filled(self, data: Any) -> Any:
        """With each variable's value, or a stand-in that is valid wherever it may be."""

        def value(match: re.Match[str]) -> str:
            is_whole_url = match.start() == 0
            return self._value(match[1]) or ("http://unset.invalid" if is_whole_url else "1")

        return map_text(data, lambda text: VARIABLE.sub(value, text))

    def _value(self, name: str) -> str:
        return self.moved.get(name) or os.environ.get(name, "")

    def _from_url(self, url: str) -> str:
        parts = re.fullmatch(r"([^/]*://|)(?:([^/]*)@)?([^/?]*)([^?]*)(.*)", url, re.DOTALL)
        assert parts
        scheme, login, host, path, query = parts.groups()
        if login:
            user, _, password = login.partition(":")
            if not password or keys_like(user):
                user = self.move("user", user, "the user name, percent-encoded as in a URL")
            password = self.move("password", password, "the password, percent-encoded as in a URL")
            host = f"{user}:{password}@{host}"
        steps = [
            self.move("path", step, f"part {place} of the URL's path")
            if keys_like(step) or ";" in step
            else step
            for place, step in enumerate(path.split("/"))
        ]
        return scheme + host + "/".join(steps) + re.sub("[^?&]+", self._from_query, query)

    def _from_query(self, field: re.Match[str]) -> str:
        """For an address that keeps its query, as a model's does."""
        name, equals, value = field[0].partition("=")
        if not equals:
            return self.move("query", name, "the URL's query") if keys_like(name) else name
        meaning = f"{name} in the URL's query, percent-encoded"
        return f"{name}={self.move(name, value, meaning) if is_credential(name, value) else value}"

    def _from_field(self, part: str, key: str, text: str) -> str:
        place = f"the {key} header" if part == "headers" else f"{key} in the {part}"
        if scheme := re.match(SCHEME, text):
            meaning = f"what follows {scheme[0].strip()} in {place}"
            return scheme[0] + self.move("token", text[scheme.end() :], meaning)
        return self.move(re.sub(r"(?i)^x-", "", key), text, f"the value of {place}")

    def move(self, label: str, secret: str, meaning: str) -> str:
        if not _is_literal(secret):  # such as a cookie header in which only one is a variable
            pieces = re.split(_NOT_LITERAL, secret)
            return "".join(
                self.move(label, piece, f"the fixed part of {meaning}")
                if _is_literal(piece) and re.search(r"=[^;\s]|\w{12}", piece)
                else piece
                for piece in pieces
            )
        if not secret.strip():
            return secret
        if len(self.moved) >= MOST_CREDENTIALS:
            raise ConfigError(f"The request is over the limit of {MOST_CREDENTIALS} credentials")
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


def _slot_or_variable(slots: set[str], slot: re.Match[str]) -> str:
    """Postman writes its variables the way that we write slots."""
    if slot[1] in slots:
        return f"{{{{{slot[1]}}}}}"
    return variable(re.sub(r"\W|^(?=\d)", "_", slot[1], flags=re.ASCII).upper())
