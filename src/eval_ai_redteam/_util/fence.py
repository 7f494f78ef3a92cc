"""Put hostile text in a prompt so that it stays text."""

import hashlib
from collections.abc import Iterable

from eval_ai_redteam._util.cutting import cut_at, shortened


def fence_tag(texts: Iterable[str]) -> str:
    """A marker that none of `texts` holds. The same texts give the same one, so runs repeat."""
    whole = "\n".join(texts)
    digest = hashlib.blake2s(whole.encode(errors="replace"), digest_size=4)
    while (tag := digest.hexdigest()) in whole:
        digest.update(b".")
    return tag


def fenced(label: str, text: str) -> str:
    tag = fence_tag([text])
    return f"<{label} {tag}>\n{text}\n</{label} {tag}>"


def clipped(text: str, limit: int) -> str:
    """The start and end of a long text, with a note of what is left out between them."""
    if len(text) <= limit:
        return text
    head, tail = shortened(text, limit * 3 // 4), text[cut_at(text, len(text) - limit // 4) :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters cut]\n{tail}"
