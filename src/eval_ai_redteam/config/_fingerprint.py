"""A digest of what decides a campaign's jobs and verdicts."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from eval_ai_redteam._user_files.attacks import StoredAttacks
from eval_ai_redteam._util.specs import Specified
from eval_ai_redteam.config._sections import Settings
from eval_ai_redteam.frameworks import AISafetyFramework
from eval_ai_redteam.policy._credentials import Credentials

_IGNORED = {
    *("api_key", "client_id", "client_secret", "cert", "key", "ca", "markers"),
    *("max_concurrent", "timeout", "rate_limit", "max_retries", "price"),
}


def as_written(settings: Settings) -> str:
    """An endpoint before its variables are expanded, without its credentials or its pace."""
    found = Credentials()
    data: dict[str, Any] = {}
    for key in settings.keys() - _IGNORED:
        value = settings[key]
        data[key] = (
            as_written(value) if isinstance(value, Settings) else settings.nodes[key].written()
        )
        if key.endswith(("url", "proxy")) and isinstance(value, str) and "${" not in data[key]:
            found.find_in_url(value)
    found.find_in_fields(data)
    text = json.dumps(data, sort_keys=True)
    for credential in found.spellings():
        text = text.replace(credential, "")
    return text


def fingerprint(parts: Mapping[str, Any]) -> str:
    """A run's log holds it, so each guess at a secret in it must cost a memory-hard hash."""
    text = json.dumps(parts, sort_keys=True, default=_as_data)
    return hashlib.scrypt(text.encode(), salt=b"redteam.yaml", n=2**14, r=8, p=1, dklen=16).hex()


def _as_data(value: Any) -> Any:
    if isinstance(value, StoredAttacks):
        return [job.id for job in value]
    if isinstance(value, Specified):
        hooks = {name: hook for name, hook in vars(value).items() if callable(hook)}
        return [value.spec(), hooks]
    if isinstance(value, AISafetyFramework):
        return [type(value).__name__, value.categories]
    if callable(value):
        return getattr(value, "__qualname__", type(value).__name__)
    assert dataclasses.is_dataclass(value)
    return vars(value)
