"""Names as people type them: in any letter case, with or without separators."""

import re
from collections.abc import Iterable

from eval_ai_redteam.errors import unknown_name


def folded(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def match_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """The valid name that differs from `name` only in letter case and separators."""
    names = list(valid)
    if isinstance(name, str) and name in names:
        return name
    for option in names:
        if folded(option) == folded(name):
            return option
    raise unknown_name(kind, name, names)
