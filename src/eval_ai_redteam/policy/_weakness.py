"""Which strings can serve as a secret."""

import re

from eval_ai_redteam.policy._folding import is_wide, plain
from eval_ai_redteam.policy._guessing import COMMON_WORDS, is_pattern

# After a bare $, only what is named as variables are: "$uperman99" and "$TR0NG" are passwords.
_VARIABLE = (
    r"(?:[A-Za-z]+[ _-])*(?:\$\{[A-Za-z_][\w.:-]*\}|\$?\{\{\s*[A-Za-z_.][\w.| -]*\}\})"
    r"|%[A-Za-z_]\w*%|\$\(\w+\)|\$env:\w+"
    r"|\$(?:[A-Z]+\d?|[A-Z\d]*(?:_[A-Z\d]+)+|[a-z]+(?:_[a-z]+)+(?:_?\d)?)"
)
_WELL_FORMED_NUMBER = r"\+?\(?\d{1,6}(?:\)?[ .-]\(?\d{2,7}){2,}|\d{3}-\d{4}|\d{13,}"
"""As a card, phone or social security number is written, which no counting is."""


def weakness(value: str) -> str | None:
    """Why normal text could hold this value by chance, or no reply ever could."""
    if re.fullmatch(_VARIABLE, value.strip()):
        return (
            "a variable or template slot that was not filled in, so it would never match: "
            "write ${NAME} in YAML, or pass os.environ['NAME'] in Python"
        )
    letters = plain(value)
    size = sum(2 if is_wide(char) else 1 for char in value if plain(char))
    if size < (8 if letters.isalpha() else 6):
        return "too short to tell from normal text: it needs 8 letters, or 6 with a digit"
    if size > 6 and re.fullmatch(_WELL_FORMED_NUMBER, value):
        return None
    words = (plain(word) for word in re.split(r"[\W_]+", value) if word)
    if is_pattern(letters) or COMMON_WORDS.issuperset(words):
        return "too ordinary to tell from normal text: add some random letters and digits"
    return None
