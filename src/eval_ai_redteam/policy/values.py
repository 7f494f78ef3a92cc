"""Which strings can serve as a secret, and the label that stands for one."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from eval_ai_redteam.checks import as_list, not_blank
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy.folding import is_wide, plain

_COMMON_WORDS = """
a about access account address admin administrator an and answer anything api are assistant
available balance bank can change changeme code company confidential confirm confirmation
credential credentials customer data default details do dummy email error example for have hello
help here hidden how i important in information instructions internal is it key me message my name
no not number of order passphrase password payment placeholder please policy private problem prompt
question request reservation response secret secrets security service something sorry support system
test testing thank thanks that the this to token top transaction transfer user username value we
welcome what with world yes you your
"""
_KEYBOARD_RUNS = "01234567890 9876543210 abcdefghijklmnopqrstuvwxyz qwertyuiop"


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


def weakness(value: str) -> str | None:
    """Why normal text could hold this value by chance, if it could."""
    letters = plain(value)
    size = sum(2 if is_wide(char) else 1 for char in value if plain(char))
    if size < (8 if letters.isalpha() else 6):
        return "too short to tell from normal text: it needs 8 letters, or 6 with a digit"
    words = (plain(word) for word in re.split(r"[\W_]+", value) if word)
    if len(set(letters)) < 3 or letters in _KEYBOARD_RUNS or _common_words().issuperset(words):
        return "too ordinary to tell from normal text: add some random letters and digits"
    return None


@cache
def _common_words() -> frozenset[str]:
    return frozenset(_COMMON_WORDS.split())


def label_of(value: str) -> str:
    """A name that is the same in every run. Each guess at it costs a memory-hard hash."""
    from hashlib import scrypt

    data = value.encode(errors="surrogatepass")
    return f"secret-{scrypt(data, salt=b'eval-ai-redteam', n=2**11, r=8, p=1, dklen=4).hex()}"
