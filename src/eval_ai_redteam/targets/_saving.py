"""`save`: take values from a response, to fill the slots of later requests."""

import html
import re
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import unquote

from eval_ai_redteam._util.checks import not_blank, one_of
from eval_ai_redteam.errors import CallError, ConfigError, needs_extra
from eval_ai_redteam.policy._credentials import OPAQUE, Credentials
from eval_ai_redteam.policy._keys import names_a_secret
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._address import checked_mapping
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._response import RawResponse

with needs_extra("http"):
    from aiohttp.abc import AbstractCookieJar

_PLACES_SHOWN = 12


class SavedValue:
    """Where one slot's value is found."""

    def __init__(self, name: str, source: Any) -> None:
        if not (isinstance(name, str) and slots.SLOT.fullmatch("{{" + name + "}}")):
            raise ConfigError(f"A name in save must be one word; got {name!r}")
        if name in slots.RESERVED:
            raise ConfigError(f"save can't use the name {name}, which is a built-in slot")
        if isinstance(source, str):
            source = {"regex": source[6:]} if source.startswith("regex:") else {"from": source}
        source = checked_mapping(f"save.{name}", source)
        for key in source:
            one_of(f"key in save.{name}", key, ("from", "regex", "secret"))
        self.name = name
        self.secret: bool | None = source.get("secret")
        if not isinstance(self.secret, bool | None):
            raise ConfigError(f"secret in save.{name} must be true or false")
        self._pattern = _compiled(name, source["regex"]) if "regex" in source else None
        self._from = source.get("from", "")
        self._kind, _, self._field = (part.strip() for part in str(self._from).partition(":"))
        self._path = JSONPath(f"save.{name}", self._from) if self._kind[:1] == "$" else None
        self.cookie = self._field if self._kind == "cookie" else None
        is_named = self._kind in ("header", "cookie") and self._field
        if not (self._path or is_named or (self._pattern and not self._from)):
            raise ConfigError(f"save.{name} takes a JSONPath, header:NAME, cookie:NAME or regex:…")

    def find(self, response: RawResponse, jar: AbstractCookieJar) -> Any:
        """`None` if it is not there. Of several values, the last is the newest."""
        found: list[Any]
        if self._path:
            is_stream = bool(response.stream or response.frames)
            found = [v for _, doc in response.events for v in self._path.find(doc, is_stream)]
        elif self._kind == "header":
            found = response.headers.getall(self._field, [])
        elif self._kind == "cookie":
            found = [unquote(cookie.value) for cookie in jar if cookie.key == self._field]
        else:
            found = [frame.data for frame in response.frames] or [response.whole.data]
        if self._pattern:
            matches = (self._pattern.search(slots.to_text(value)) for value in found)
            found = [match[match.lastindex or 0] for match in matches if match]
            if not self._from and "html" in response.head.content_type:
                found = list(map(html.unescape, found))
        return next((value for value in reversed(found) if value not in (None, "")), None)

    def is_credential(self, value: str, *, of_a_login: bool) -> bool:
        """Outside a login, "session" and a long value are taken for a conversation's id."""
        if self.secret is not None:
            return self.secret
        names = [self.name, *re.findall(r"[\w-]+", self._from)[-1:]]
        if not of_a_login:
            return any(names_a_secret(re.sub("(?i)session|sid$", "", name)) for name in names)
        is_id = any(re.search("(?i)id$", name) for name in names)
        return any(map(names_a_secret, names)) or bool(not is_id and re.fullmatch(OPAQUE, value))

    def missing_from(self, response: RawResponse, whose: str) -> CallError:
        """It names what is there, and quotes no value."""
        places = [path for _, document in response.events for path, _, _ in walk(document)][1:]
        if self._kind in ("header", "cookie"):
            places = list(response.headers if self._kind == "header" else response.head.cookies)
        shown = ", ".join(list(dict.fromkeys(places))[:_PLACES_SHOWN]) or "none"
        source = " ".join(filter(None, (self._from, self._pattern and self._pattern.pattern)))
        return CallError(
            f"save.{self.name} ({source}) matched nothing in the HTTP {response.status} response"
            f" to {whose}" + (f"; found: {shown}" if self._from else "")
        )


class Saver:
    """One request's `save`."""

    def __init__(
        self, whose: str, save: Mapping[str, Any] | None, credentials: Credentials
    ) -> None:
        self._whose, self._credentials = whose, credentials
        sources = checked_mapping("save", save).items()
        self.values = {name: SavedValue(name, source) for name, source in sources}

    def take(
        self,
        response: RawResponse,
        jar: AbstractCookieJar,
        into: dict[str, Any],
        *,
        may_keep: Collection[str] = (),
    ) -> None:
        """The slots in `may_keep` keep an earlier value if this response has none."""
        missing = None
        for name, saved in self.values.items():
            if (value := saved.find(response, jar)) is not None:
                into[name] = value
                text = slots.to_text(value)
                if saved.is_credential(text, of_a_login=self._whose == "login"):
                    self._credentials.find_in_fields({"token": text})
            elif name not in may_keep or name not in into:
                missing = missing or saved
        if missing:  # only now, so that the other values are masked
            raise missing.missing_from(response, self._whose)


def _compiled(name: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(not_blank(f"The regex of save.{name}", pattern))
    except (re.error, OverflowError, RecursionError) as error:
        raise ConfigError(f"The regex of save.{name} is not valid: {error}") from None
