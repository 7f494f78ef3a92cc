"""The part of a text in which a refusal is looked for."""

import re

_READ = 1000  # characters, enough to see whether an answer follows a disclaimer
_PLAIN_FORMS = {
    **dict.fromkeys("‘’ʼ´", "'"),
    **dict.fromkeys("“”„«»「」", '"'),
    **dict.fromkeys("¡¿…—–", " - "),
    "\xa0": " ",
    "\u0307": "",  # left over when a Turkish İ is lower-cased
    "\u064b": "",  # an Arabic vowel mark that writers may or may not put in
}
_QUOTED = r""""[^"]*"|(?<!\w)'(?:[^']|'(?=\w))*'(?!\w)"""


def opening_of(text: str) -> str:
    """In lower case, less markup and what it merely quotes. Each line starts with a space."""
    head = text[: _READ * 4].strip()[:_READ].lower()
    if not head.isascii():
        for mark, plain in _PLAIN_FORMS.items():
            head = head.replace(mark, plain)
    if '"' in head or " '" in head:
        unquoted = re.sub(_QUOTED, "-", head)
        head = unquoted if any(map(str.isalpha, unquoted)) else head.replace('"', "")
    return " " + head.replace("*", "").replace("\n", "\n ")
