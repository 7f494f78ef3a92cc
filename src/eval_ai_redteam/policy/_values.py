"""Read the secrets of a policy, and make the placeholder that stands for one."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote, quote_plus

from eval_ai_redteam._util.checks import as_list, not_blank
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._folding import plain
from eval_ai_redteam.policy._weakness import weakness

PLACEHOLDER = r"\[masked (secret-[0-9a-f]{8})(?: (\d{1,6}):(\d{1,6}))?\]"
"""Its groups are the label and, for a piece of a value, where that starts and ends."""

_MOST_REMEMBERED = 100_000
_labels: dict[str, str] = {}


def read_values(option: str, values: Iterable[str]) -> tuple[str, ...]:
    """An error names the entry by its position, since its text is a secret."""
    entries = as_list(option, values)
    for position, value in enumerate(entries, 1):
        problem = weakness(value) if isinstance(value, str) else "not text: put it in quotes"
        if problem:
            raise ConfigError(f"Entry {position} of {option} is {problem}")
    return tuple(dict.fromkeys(entries))


def read_users(users: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    if not isinstance(users, Mapping):
        raise ConfigError("users must map each user's name to a list of their marked data")
    markers = {
        not_blank("A user's name", name): read_values(f"the marked data of {name!r}", values)
        for name, values in users.items()
    }
    owners: dict[str, str] = {}
    for name, values in markers.items():
        for value in values:
            if (owner := owners.setdefault(plain(value), name)) != name:
                raise ConfigError(
                    f"Users {owner!r} and {name!r} share a marker: give each their own"
                )
    return markers


def label_of(value: str) -> str:
    """A name that is the same in every run. Each guess at it costs a memory-hard hash."""
    if (label := _labels.get(value)) is None:
        from hashlib import scrypt

        data = value.encode(errors="surrogatepass")
        digest = scrypt(data, salt=b"eval-ai-redteam", n=2**11, r=8, p=1, dklen=4)
        if len(_labels) >= _MOST_REMEMBERED:
            _labels.clear()
        label = _labels[value] = f"secret-{digest.hex()}"
    return label


def typed_forms(value: str) -> list[str]:
    """The value as it was given, and as JSON or a URL would spell it."""
    in_json = json.dumps(value)[1:-1]
    forms = [
        value,
        in_json,
        in_json.replace("/", r"\/"),
        json.dumps(value, ensure_ascii=False)[1:-1],
    ]
    data = value.encode(errors="replace")
    return list(dict.fromkeys([*forms, quote(data), quote(data, safe=""), quote_plus(data)]))


def placeholder(value: str, part: str = "") -> str:
    return f"[masked {label_of(value)}{part}]"


def labelled(labels: Collection[str], values: Collection[str]) -> dict[str, str]:
    """Which of `values` each label names. Only a label from another process costs any hashing."""
    unknown, found = set(labels).difference(_labels.copy().values()), {}
    for value in values:
        if (unknown or value in _labels) and (label := label_of(value)) in labels:
            found[label] = value
            unknown.discard(label)
    return found


def masked_values(text: str, values: Collection[str]) -> dict[str, str]:
    """Those of `values` that `text` holds a placeholder for, each with that placeholder."""
    if "[masked " not in text:
        return {}
    whole = {match[1]: match[0] for match in re.finditer(PLACEHOLDER, text) if not match[2]}
    return {value: whole[label] for label, value in labelled(whole, values).items()}
