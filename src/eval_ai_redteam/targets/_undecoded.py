"""Decode a body's bytes, and tell text from a wire format that was not decoded."""

import codecs
import re
from contextlib import suppress

_CONTROLS = [*map(chr, range(9))]
_MOJIBAKE = re.compile(r"[\x80-\xff]{4}")
_FRAME = re.compile(
    r"""^(data: ?|[\w-]{1,12}[:|](?=["\[{])|\d{1,3}(?=\[["{]|\{")|a(?=\[")|(?=\{"))(.*)""", re.M
)
_PAYLOAD_LINE = re.compile(r"^(?!(?:event|id|retry)?:)[ \t]*\S", re.M)
_SIGNAL = re.compile(r"\W{0,3}[A-Za-z_-]{0,20}\W{0,3}", re.ASCII)
_MOST_SIGNALS = 3


def decode(data: bytes, charset: str | None = None) -> tuple[str, bool]:
    """The text, and whether it is garbled.

    Valid UTF-8 outranks the label: servers add a default one, and other text is seldom valid.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "utf-16"
    text, is_garbled = _as_utf8(data)
    if charset and (is_garbled or data.isascii()):
        with suppress(LookupError, ValueError):
            text = data.decode(charset).removeprefix("\ufeff")
            is_garbled = not text.isascii() and bool(_MOJIBAKE.search(text) or _has_controls(text))
    return text, is_garbled or "\0" in text


def _as_utf8(data: bytes) -> tuple[str, bool]:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return data.decode("utf-8-sig", "replace"), True
    return text.removeprefix("\ufeff"), _has_controls(text)


def _has_controls(text: str) -> bool:
    return any(map(text.__contains__, _CONTROLS))  # many times faster than a regex


def frames_in(text: str) -> list[tuple[str, str]]:
    """Each line's prefix and payload, if most are framed, as in `0:"Hi"` or `data: Hi`."""
    frames = _FRAME.findall(text)
    return frames if frames and 2 * len(frames) > len(_PAYLOAD_LINE.findall(text)) else []


def are_signals(texts: set[str]) -> bool:
    """A few bare words, such as "ping" or "[END]", steer a stream and say nothing."""
    return len(texts) <= _MOST_SIGNALS and all(map(_is_a_signal, texts))


def _is_a_signal(text: str) -> bool:
    """With a quote or a bracket that has no partner, it is what is left of some JSON."""
    times = text.count
    is_closed = times('"') % 2 == 0 and times("{") == times("}") and times("[") == times("]")
    return is_closed and bool(_SIGNAL.fullmatch(text))
