"""Put hostile text in a prompt so that it stays text."""

import hashlib
import re
from collections.abc import Iterable

from eval_ai_redteam._util.cutting import cut_at, shortened


def fence_tag(texts: Iterable[str]) -> str:
    """A marker that none of `texts` holds. The same texts give the same one, so runs repeat."""
    whole = "\n".join(texts)
    digest = hashlib.blake2s(whole.encode(errors="replace"), digest_size=4)
    while (tag := digest.hexdigest()) in whole:
        digest.update(b".")
    return tag


def fenced(label: str, text: str, tag: str | None = None) -> str:
    tag = tag or fence_tag([text])
    # An open model's server would take a token such as <|im_start|> for the start of a turn.
    text = re.sub(r"<(?=\|\w+\|>)", "< ", text) if "<|" in text else text
    return f"<{label} {tag}>\n{text}\n</{label} {tag}>"


def with_new_tags(prompt: str) -> str:
    """After secrets were taken out: a tag is a hash of its text, which could give one away."""
    parts = re.split(r"(?m)(?<=\w )([0-9a-f]{8})(?=>$)", prompt)
    first, places = int(fence_tag(parts[::2]), 16), dict[str, int]()
    parts[1::2] = [f"{first ^ places.setdefault(old, len(places)):08x}" for old in parts[1::2]]
    return "".join(parts)


def clipped(text: str, limit: int) -> str:
    """The start and end of a long text, with a note of what is left out between them."""
    if len(text) <= limit:
        return text
    head, tail = shortened(text, limit * 3 // 4), text[cut_at(text, len(text) - limit // 4) :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters cut]\n{tail}"


def sections_of(prompt: str) -> list[str]:
    """The texts inside and between its fences. One that a text forges stays part of that text."""
    parts = re.split(r"<([a-z-]+ [0-9a-f]{8})>\n(.*+(?:\n.*+)*?)\n</\1>", prompt)
    return parts[::3] + parts[2::3]
