"""Where a request goes: its URL, query and headers, checked once and filled for each call."""

import re
import string
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from eval_ai_redteam.errors import ConfigError, needs_extra
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets import _slots as slots

with needs_extra("http"):
    from multidict import CIMultiDict
    from yarl import URL

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SET_BY_THE_CLIENT = ("content-length", "transfer-encoding", "accept-encoding")


def checked_url(name: str, text: str, schemes: tuple[str, ...] = ("http", "https")) -> URL:
    """The error leaves the URL out, since it may hold a credential."""
    try:
        url = URL(text)
        if url.scheme in schemes and url.host and url.port:
            return url
    except (TypeError, ValueError):
        pass
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise ConfigError(f"{name} must be a URL with a host, and start with {starts}")


def checked_mapping(name: str, value: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(value, Mapping | None):
        raise ConfigError(f"{name} must map names to values, not be a {type(value).__name__}")
    return dict(value or {})


def basic_auth(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


class Address:
    def __init__(
        self,
        url: str,
        schemes: tuple[str, ...],
        query: Mapping[str, Any] | None,
        headers: Mapping[str, str] | None,
    ) -> None:
        parsed, parts = checked_url("url", url, schemes), urlsplit(url)
        if slots.SLOT.search(parts.netloc):
            raise ConfigError("url has a slot in its host. A slot must not choose where it goes")
        self._written, self.origin = url, str(parsed.origin())
        self.query = checked_mapping("query", query)
        self.headers = _checked_headers(headers)
        if parsed.user or parsed.password:
            self.claim_authorization("a user name in the url")
            self.headers["Authorization"] = basic_auth(parsed.user or "", parsed.password or "")
        self._path, self._url_query = _encoded(parts.path), _encoded(parts.query)
        self.slots = (
            slots.slots_in("url", [self._path, self._url_query])
            | slots.slots_in("query", self.query)
            | slots.slots_in("headers", list(self.headers.values()))
        )

    def __str__(self) -> str:
        return self.origin + self._path

    def find_credentials(self, credentials: Credentials) -> None:
        credentials.find_in_url(self._written)
        credentials.find_in_fields([self.headers, self.query], opaque_too=True)

    def claim_authorization(self, claimant: str) -> None:
        if "Authorization" in self.headers:
            raise ConfigError(f"Give an Authorization header or {claimant}, not both")

    def url(self, values: slots.Values) -> URL:
        path = slots.fill_text(self._path, values, slots.percent_encode)
        in_url = slots.fill_text(self._url_query, values, slots.percent_encode)
        query = "&".join(filter(None, (in_url, slots.fill_fields(self.query, values))))
        return URL(self.origin + path + (query and f"?{query}"), encoded=True)


def _encoded(template: str) -> str:
    """Encode what the user wrote around the slots, and keep any escapes that it already has."""
    return quote(slots.SLOT.sub(r"{{\1}}", template), safe=string.punctuation)


def _checked_headers(given: Mapping[str, str] | None) -> CIMultiDict[str]:
    headers: CIMultiDict[str] = CIMultiDict()
    for name, value in checked_mapping("headers", given).items():
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise ConfigError("headers has a name that is not one word, such as X-Api-Key")
        # A key that was read from a file often ends with a newline.
        if not isinstance(value, str | int) or not str(value).strip().isprintable():
            raise ConfigError(f"The {name} header must be one line of text. In YAML, quote it")
        if name.lower() not in _SET_BY_THE_CLIENT:  # wrong for us if copied from a browser
            headers[name] = str(value).strip()
    return headers
