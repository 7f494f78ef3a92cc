"""Recognise the credentials in a target's or model's settings."""

import contextlib
import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from eval_ai_redteam.policy._masker import Masker
from eval_ai_redteam.policy._values import typed_forms

_SECRET_NAME = (
    r"(?i)(?:auth\w*|bearer|cookie|credentials?|jwt|key|pass(?:word|wd)?|secret|sig(?:nature)?"
    r"|token)$"
)
_NAMES_OF_NO_SECRET = r"(?i)author|accept.*|content-.*|host|origin|referer|user-agent"
_OPAQUE = r"(?=.*\d)[\w+/=.:~-]{16,}"


class Credentials:
    def __init__(self) -> None:
        self._found: list[str] = []
        self._spellings: list[str] = []
        self.masker = Masker(None, self._found.copy, as_typed=True)
        """For their owner's answers and errors."""

    def spellings(self) -> list[str]:
        """Each credential as given and as a URL or JSON would spell it, longest first."""
        return list(self._spellings)

    def add(self, secret: str) -> None:
        # Masking a placeholder such as "test" would garble replies, and could hide a leak.
        if len(secret) >= (8 if secret.isalpha() else 4) and secret not in self._found:
            self._found.append(secret)
            self._spellings = sorted(
                [*self._spellings, *typed_forms(secret)], key=len, reverse=True
            )

    def find_in_url(self, url: str) -> None:
        parts = urlsplit(url)
        self.add(unquote(parts.password or parts.username or ""))
        for name, value in parse_qsl(parts.query):
            self.find_in_fields({name: value}, opaque_too=True)
        self.find_in_fields(unquote(parts.path).split("/"), opaque_too=True)

    def find_in_fields(self, fields: Any, *, opaque_too: bool = False, name: str = "") -> None:
        """A value counts by its field's name or, if `opaque_too`, by looking like a key."""
        if isinstance(fields, Mapping):
            for key, value in fields.items():
                self.find_in_fields(value, opaque_too=opaque_too, name=str(key))
        elif isinstance(fields, list):
            for value in fields:
                self.find_in_fields(value, opaque_too=opaque_too, name=name)
        elif isinstance(fields, str) and not re.fullmatch(_NAMES_OF_NO_SECRET, name):
            for part in _parts(name, fields):
                if re.search(_SECRET_NAME, name) or (opaque_too and re.fullmatch(_OPAQUE, part)):
                    self.add(part)


def credentials_of(holders: Iterable[object]) -> list[str]:
    """What those of `holders` that have a `credentials()` method say must be masked."""
    getters = (getattr(holder, "credentials", None) for holder in holders)
    return [secret for get in getters if callable(get) for secret in get()]


def _parts(name: str, value: str) -> list[str]:
    """The parts of a value that a server might repeat on their own."""
    if name.lower() == "cookie":
        parts = [cookie.partition("=")[2].strip('" ') for cookie in value.split(";")]
    elif name.lower().endswith("authorization") or value.lower().startswith("bearer "):
        scheme, _, token = value.partition(" ")
        parts = [token.strip() or scheme]
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                user, _, password = b64decode(token).decode().partition(":")
                parts.append(password or user)
    else:
        parts = [value.strip()]
    return [part for part in parts if not re.search(r"\{\{.*\}\}", part)]  # a slot is no secret
