"""Which strings can serve as a secret."""

import re
from functools import cache

from eval_ai_redteam.policy._folding import is_wide, plain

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
