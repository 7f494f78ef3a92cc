"""A digest of what decides a campaign's jobs and verdicts.

Stored runs hold it, so the digest of a given file must never change.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eval_ai_redteam._user_files.attacks import StoredAttacks
from eval_ai_redteam._util.specs import Specified, is_built_in, parameters
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.config._nodes import Node, Source
from eval_ai_redteam.config._sections import Section
from eval_ai_redteam.frameworks import AISafetyFramework
from eval_ai_redteam.policy import Rule
from eval_ai_redteam.policy._credentials import Credentials

_IGNORED = {
    *("api_key", "client_id", "client_secret", "cert", "key", "ca", "markers"),
    *("max_concurrent", "timeout", "rate_limit", "max_retries", "price"),
}


def as_written(keys: Section | Mapping[str, Section | Node]) -> str:
    """An endpoint before its variables are expanded, without its credentials or its pace."""
    if isinstance(keys, Section):
        inner = {key: value for key, value in keys.given().items() if isinstance(value, Section)}
        keys = {**keys.node.children, **inner}
    found = Credentials()
    data: dict[str, Any] = {}
    for key in keys.keys() - _IGNORED:
        item = keys[key]
        text = data[key] = item.written() if isinstance(item, Node) else as_written(item)
        is_url = key.endswith(("url", "proxy")) and isinstance(item, Node) and item.is_text
        if is_url and "${" not in text:
            with suppress(ValueError):  # a user's class may take anything by that name
                found.find_in_url(text)
    found.find_in_fields(data)
    text = json.dumps(data, sort_keys=True)
    for credential in found.spellings():
        text = text.replace(credential, "")
    return text


def fingerprint(parts: Mapping[str, Any], policy: Mapping[str, Any], source: Source) -> str:
    """A run's log holds it, so each guess at a secret in it must cost a memory-hard hash."""

    def as_data(value: Any) -> Any:
        if id(value) in source.entries:
            _, entry = source.entries[id(value)]
            return entry.written() if isinstance(value, Rule) else entry.data()
        if isinstance(value, StoredAttacks):
            return [job.id for job in value]
        if isinstance(value, Specified):
            hooks = {name: hook for name, hook in vars(value).items() if callable(hook)}
            is_attack = isinstance(value, BaseAttack) and is_built_in(type(value))
            return [_options(value) if is_attack else value.spec(), hooks]
        if isinstance(value, AISafetyFramework):
            return [type(value).__name__, value.categories]
        if callable(value):
            return getattr(value, "__qualname__", type(value).__name__)
        return vars(value)

    def order(entry: object) -> str:
        name = as_data(entry) if isinstance(entry, Rule) else getattr(entry, "__name__", "")
        return json.dumps(entry, sort_keys=True, default=lambda _: name)

    policy = {k: sorted(v, key=order) if isinstance(v, list) else v for k, v in policy.items()}
    text = json.dumps({**parts, "policy": policy}, sort_keys=True, default=as_data)
    return hashlib.scrypt(text.encode(), salt=b"redteam.yaml", n=2**14, r=8, p=1, dklen=16).hex()


def _options(value: Any) -> Any:
    """Unlike `spec()`, it tags no tuple or mapping, and leaves a user's attack to its entry."""
    cls: type = type(value)
    if isinstance(value, BaseAttack) and is_built_in(cls):
        params = {n: _options(getattr(value, n)) for n in parameters(cls) if hasattr(value, n)}
        return {"class": cls.__name__, "params": params}
    if isinstance(value, list | tuple):
        return [_options(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _options(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | BaseAttack) else None
