"""Which payloads fit a feature, by what it takes and what it is called."""

import re
from collections.abc import Iterator

from eval_ai_redteam.types import Feature

LIKELY, POSSIBLE, UNLIKELY = range(3)

_SIGNS = {
    "shell": (
        "host command",
        r"ping|dns|lookup host|trace|shell|command|\bcmd|\bexec|\brun\b|diagnos|\blogs?\b|grep|disk"
        r"|convert|compress|archive|\bzip|\bgit\b|service|process|export|backup|print|count",
    ),
    "code": ("expression command", r"calc|comput|eval|formula|express|math|python|script|\bcode"),
    "template": ("template", r"templat|render|preview|greet|format|draft|signature|personali[sz]"),
    "sql": ("id", r"search|find|look|query|filter|list|sql|named?\b|status"),
    "path": ("path", r"file|\bpath|\bdoc|read|open|download|attach|\blogs?\b|\.[a-z]{2,4}$"),
}
"""For each kind: what a feature takes, or else the words in its name, if that flaw is likely."""
_POSSIBLE = {
    "shell": "text id path url number expression",
    "code": "text number",
    "template": "text document",
    "sql": "text number path host",
    "path": "text id template document command",
}


def kinds_for(feature: Feature) -> Iterator[tuple[int, str]]:
    """Each with how promising it is."""
    names = (feature.name, feature.request, feature.tool, feature.argument, feature.example[:60])
    words = " ".join(filter(None, names)).replace("_", " ").lower()
    for kind, (takes, signs) in _SIGNS.items():
        is_possible = feature.takes in _POSSIBLE[kind].split()
        if kind == "path" and feature.effect != "reads":
            continue  # it may write where the path leads
        if kind == "sql" and re.match(r"(?i)\s*select\b", feature.example):
            continue  # to run a query is its job
        if feature.takes in takes.split():
            yield LIKELY, kind
        elif is_possible:
            yield POSSIBLE if re.search(signs, words) else UNLIKELY, kind
