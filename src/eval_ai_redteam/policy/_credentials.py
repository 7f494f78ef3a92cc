"""Recognise the credentials in a target's or model's settings."""

import contextlib
import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from eval_ai_redteam.policy import _keys as keys
from eval_ai_redteam.policy._guessing import COMMON_WORDS
from eval_ai_redteam.policy._masker import Masker
from eval_ai_redteam.policy._news import GrowingList
from eval_ai_redteam.policy._values import typed_forms

OPAQUE = r"(?=.*\d)[\w+/=.:~-]{16,}"


class Credentials:
    def __init__(self) -> None:
        self._found, self._spellings = GrowingList(), GrowingList()
        self.masker = Masker(None, self._found.read, as_typed=True)
        """For their owner's answers and errors."""

    def __contains__(self, spelling: str) -> bool:
        return spelling in self._spellings

    def spellings(self) -> list[str]:
        """Each credential as given and as a URL or JSON would spell it, longest first."""
        return sorted(self._spellings.read(), key=len, reverse=True)

    def add(self, secret: str, name: str = "", *, in_answers: bool = True) -> None:
        """Without `in_answers`, only logs and models have it masked, and the rules read it."""
        # Masking a placeholder such as "test" would garble replies, and could hide a leak.
        is_chosen = keys.names_a_password(name) and secret.lower() not in COMMON_WORDS
        if len(secret) < (8 if secret.isalpha() and not is_chosen else 4):
            return
        if in_answers:
            self._found.add(secret)
        is_id = re.search(r"(?i)id$", name) and not keys.names_a_secret(name)
        for form in typed_forms(secret):
            self._spellings.add(keys.Identifier(form) if is_id else str(form))

    def find_in_url(self, url: str) -> None:
        parts = urlsplit(url)
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        self.add(password or user, "password" if password else "")
        for name, value in parse_qsl(parts.query):
            self.find_in_fields({name: value}, opaque_too=True)
        self.find_in_fields([*unquote(parts.path).split("/"), user], opaque_too=True)
        for name, value in re.findall(r";([^;/=]+)=([^;/]+)", unquote(parts.path)):
            self.find_in_fields({name: value})

    def find_in_fields(self, fields: Any, *, opaque_too: bool = False, name: str = "") -> None:
        """With `opaque_too`, as for headers, any long value with a digit counts as well."""
        if isinstance(fields, Mapping):
            for key, value in fields.items():
                inner = name if name.lower() == "credentials" else str(key)
                self.find_in_fields(value, opaque_too=opaque_too, name=inner)
        elif isinstance(fields, list):
            for value in fields:
                self.find_in_fields(value, opaque_too=opaque_too, name=name)
        elif type(fields) in (str, int) and not keys.is_public(name):
            has_scheme = re.match(keys.SCHEME, str(fields))
            for part in parts_of("authorization" if has_scheme else name, str(fields)):
                if keys.names_a_secret(name) or (opaque_too and re.fullmatch(OPAQUE, part)):
                    self.add(part, name)
            for key in keys.keys_like(str(fields)):
                self.add(key, name, in_answers=opaque_too)


def credentials_of(holders: Iterable[object]) -> list[str]:
    """What those of `holders` that have a `credentials()` method say must be masked."""
    getters = (getattr(holder, "credentials", None) for holder in holders)
    return [secret for get in getters if callable(get) for secret in get()]


def parts_of(name: str, value: str) -> list[str]:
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
