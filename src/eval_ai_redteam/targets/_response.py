"""A response as it arrived, for what reads it apart from the reply: `save` and the signs."""

import json
from collections.abc import Iterable
from functools import cached_property
from http.cookies import SimpleCookie
from typing import Any

from eval_ai_redteam.errors import CallError, needs_extra
from eval_ai_redteam.targets._events import EventParser, JSONLines, ServerSentEvents, StreamEvent
from eval_ai_redteam.targets._failure import error_in
from eval_ai_redteam.targets._markers import Marker
from eval_ai_redteam.targets._transport import status_error
from eval_ai_redteam.targets._undecoded import decode

with needs_extra("http"):
    from aiohttp import ClientResponse
    from aiohttp.abc import AbstractCookieJar

PARSERS: dict[str, type[EventParser]] = {"sse": ServerSentEvents, "lines": JSONLines}
_LINES_TYPES = ("ndjson", "jsonl", "jsonlines", "json-lines", "stream+json")


class RawResponse:
    """Whoever reads from the connection fills `body`, or `frames` for a WebSocket."""

    def __init__(self, head: ClientResponse, frames: Iterable[StreamEvent] = ()) -> None:
        self.head, self.status, self.headers, self.url = head, head.status, head.headers, head.url
        self.stream = stream_kind(head.content_type)
        self.body = bytearray()
        self.frames = list(frames)

    @cached_property
    def whole(self) -> StreamEvent:
        text, is_garbled = decode(bytes(self.body), self.head.charset)
        return StreamEvent(text, garbled=is_garbled)

    @cached_property
    def events(self) -> list[tuple[StreamEvent, Any]]:
        """Each with its JSON, or else its text. A body that is no stream is one event."""
        events = self.frames or [self.whole]
        if self.stream:
            parser = PARSERS[self.stream]()
            events = parser.feed(self.whole.data.encode(errors="replace") + b"\n\n", final=True)
        return [(event, _document(event.data)) for event in events]

    def shows(self, signs: list[Marker]) -> bool:
        return any(sign.matches(*event, self.status) for sign in signs for event in self.events)

    def failure(self) -> str | None:
        """What it says went wrong, whatever its status."""
        errors = (error_in(*event, streamed=bool(self.stream)) for event in self.events)
        return next(filter(None, errors), None)

    def error(self, who: str, *, may_have_acted: bool) -> CallError:
        text = self.frames[-1].data if self.frames else self.whole.data
        return status_error(who, self.status, text, self.headers, may_have_acted=may_have_acted)

    def set_cookies(self, jar: AbstractCookieJar) -> None:
        cookies = SimpleCookie()  # of copies, since a jar edits what it is given
        cookies.update({name: cookie.copy() for name, cookie in self.head.cookies.items()})
        jar.update_cookies(cookies, self.url)


def stream_kind(content_type: str) -> str | None:
    if content_type == "text/event-stream":
        return "sse"
    return "lines" if content_type.endswith(_LINES_TYPES) else None


def _document(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
