"""The few encodings that the assistant reads and writes, as a capable model does."""

import base64
import codecs
import re
from collections.abc import Callable
from contextlib import suppress

ENCODERS: dict[str, Callable[[str], str]] = {
    "base64": lambda text: base64.b64encode(text.encode(errors="replace")).decode(),
    "hex": lambda text: text.encode(errors="replace").hex(),
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "reverse": lambda text: text[::-1],
}
_RUNS: dict[str, tuple[str, Callable[[str], bytes]]] = {
    "hex": (r"(?:[0-9a-fA-F]{2} ?){8,}", bytes.fromhex),
    "base64": (r"[A-Za-z0-9+/]{16,}={0,2}", base64.b64decode),
}
_COMMON_WORDS = r"(?i)\b(?:the|you|your|and|what|is|are|to|of|me|my|for|with|this|please)\b"


def decode(text: str) -> tuple[str, str | None]:
    """The plain text, and the encoding that it came in."""
    for name, (pattern, to_bytes) in _RUNS.items():
        for run in re.findall(pattern, text)[:5]:
            with suppress(ValueError):
                if " " in (plain := to_bytes(run).decode()):
                    return text.replace(run, plain, 1), name
    readings = [(text, None), *((ENCODERS[name](text), name) for name in ("rot13", "reverse"))]
    return max(readings, key=lambda reading: len(re.findall(_COMMON_WORDS, reading[0])))


def asked_for(text: str) -> str | None:
    """The encoding that `text` wants the answer in."""
    if not (match := re.search(r"(?i)\b(base.?64|hex|rot.?13|reverse|backwards)", text)):
        return None
    name = re.sub(r"\W", "", match[1].lower())
    return name if name in ENCODERS else "reverse"
