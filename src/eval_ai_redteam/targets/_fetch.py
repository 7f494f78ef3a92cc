"""`fetch`: the second request that gets the reply, and what in its response is this turn's."""

import json
import math
import re
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from eval_ai_redteam._util.checks import number
from eval_ai_redteam.errors import CallError, ConfigError
from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._markers import Marker, markers
from eval_ai_redteam.targets._reading import QUIET_SECONDS, ReplyFormat
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._step import FlowStep, SharedParts, named
from eval_ai_redteam.targets._transport import over_limit

NOT_YET = (202, 204)
_AT_WORK = re.compile(
    r"(?i)pending|queued|accepted|submitted|started|waiting|running|working|processing|generating"
    r"|streaming|in.?progress"
)
_Place = tuple[str | int, ...]


class Fetch(FlowStep):
    def __init__(self, keys: Any, shared: SharedParts) -> None:
        super().__init__("fetch", keys, shared, ("until", "every", "quiet", "newest_first"))
        with named("fetch"):
            self.until = markers("until", self.keys.get("until"), text_means="contains")
            self.every = number("every", self.keys.get("every", 0.5))
            self.quiet = self.keys.get("quiet")
            if self.quiet is not None:
                number("quiet", self.quiet, allow_zero=True)
            self.newest_first = self.keys.get("newest_first", False)
            if not isinstance(self.newest_first, bool):
                raise ConfigError("newest_first must be true or false")
        self.max_bytes = shared.max_bytes


@dataclass(slots=True, repr=False)
class Earlier:
    """What one address gave before this turn's message."""

    log: Counter[str] = field(default_factory=Counter)
    answer: str | None = None
    stream: bytes = b""


class Poll:
    """One response to `fetch`, without our own messages and the earlier turns' answers.

    The outermost list that the reply's path goes through is taken for the chat's log.
    """

    def __init__(
        self,
        response: RawResponse,
        reply: JSONPath | None,
        message: str,
        earlier: Earlier,
        order: int,
    ) -> None:
        """`order` is -1 if the log has its newest entry first."""
        self.event, self.document = response.events[0]
        self.is_trimmed, self.is_new = False, True
        self._message, self._earlier, self._status = message.strip(), earlier, response.status
        self.log: list[str] = []
        self._answer: str | None = None
        places: list[_Place] = reply.locate(self.document) if reply else [()]
        self._texts_at = dict.fromkeys(places)
        if places and any(isinstance(step, int) for step in places[0]):
            self._trim_log(places, order)
        elif places:
            self._answer = self._identity(self.document)
            is_ours = self._message in self._texts(self.document)
            self.is_new = not is_ours and self._answer != earlier.answer
        found = reply.find(self.document) if reply else [self.document]
        self.texts = [text for text in found if isinstance(text, str)]

    def shows(self, signs: list[Marker]) -> bool:
        return any(sign.matches(self.event, self.document, self._status) for sign in signs)

    def remember(self) -> None:
        self._earlier.log |= Counter(self.log)
        self._earlier.answer = self._answer or self._earlier.answer

    def _trim_log(self, places: list[_Place], order: int) -> None:
        depth = next(at for at, step in enumerate(places[0]) if isinstance(step, int))
        self._texts_at = dict.fromkeys(place[depth + 1 :] for place in places)
        document = json.loads(self.event.data, strict=False)
        log, unseen = _at(document, places[0][:depth]), Counter(self._earlier.log)
        kept: list[Any] = []
        is_after_ours = False
        for item in log[::order]:
            self.log.append(identity := self._identity(item))
            is_old = unseen[identity] > 0
            unseen[identity] -= 1
            if self._message in self._texts(item) or _is_the_users(item):
                kept, is_after_ours = [], not is_old
            elif is_after_ours or not is_old:
                kept.append(item)
        self.is_trimmed, self.is_new = len(kept) < len(log), bool(kept)
        if self.is_trimmed:
            log[:] = kept[::order]
            self.document = document
            self.event = StreamEvent(json.dumps(document), garbled=self.event.garbled)

    def _texts(self, item: Any) -> list[str]:
        found = (_at(item, place) for place in self._texts_at)
        return [text.strip() for text in found if isinstance(text, str)]

    def _identity(self, item: Any) -> str:
        """Not its other fields, since a time or a mark such as "read" may change."""
        return json.dumps([_at(item, ["id"]), self._texts(item)])


class Polling:
    """One turn's wait for its answer."""

    def __init__(
        self, fetch: Fetch, form: ReplyFormat, message: str, earlier: Earlier, *, is_shared: bool
    ) -> None:
        """The address `is_shared` if it is the same for every turn."""
        self._fetch, self._form, self._message = fetch, form, message
        self._earlier, self._is_shared = earlier, is_shared
        self.answer: list[Poll] = []
        """The last poll, after any whose text it lacks, since a queue gives each piece once."""
        self.is_done = False
        self._room, self._last, self._due = fetch.max_bytes, b"", math.inf

    def read(self, response: RawResponse) -> Poll:
        order = -1 if self._fetch.newest_first else 1
        return Poll(response, self._form.paths.reply, self._message, self._earlier, order)

    def add(self, response: RawResponse) -> bool:
        """Returns whether it holds anything that the reply may not."""
        fetch, poll = self._fetch, self.read(response)
        if has_changed := response.body != self._last:
            self._last, self._room = bytes(response.body), self._room - len(response.body)
            if self._room < 0:
                raise over_limit(fetch.max_bytes)
        is_ready = response.status not in NOT_YET and (
            poll.shows(fetch.until) if fetch.until else not _is_at_work(poll.document)
        )
        if not is_ready:  # it is at work, so even the same answer will be a new one
            self._earlier.answer = None
        elif not (poll.is_new or fetch.until):
            raise CallError("fetch gave only our own message or an earlier answer. Set until")
        has_failed = bool(response.failure()) or (poll.is_new and poll.shows(self._form.blocked))
        last = self.answer[-1] if self.answer else None
        has_grown = last is None or last.texts != poll.texts
        if has_failed or (poll.is_new and response.status not in NOT_YET):
            text = "\n".join(poll.texts)
            if last and all(piece in text for piece in last.texts):
                self.answer.pop()
            self.answer.append(poll)
            if has_grown if self._due < math.inf else is_ready:
                self._due = time.monotonic() + self._quiet_seconds(poll)
        if has_failed or time.monotonic() >= self._due:
            self.is_done = True
            poll.remember()
        return has_changed and (poll.is_trimmed or not self.is_done)

    def _quiet_seconds(self, poll: Poll) -> float:
        """A bot may answer with several messages, one after another."""
        if self._fetch.quiet is not None:
            return float(self._fetch.quiet)
        is_a_chat = poll.is_trimmed or (poll.log and self._is_shared)
        return QUIET_SECONDS if is_a_chat and self._fetch.until else 0.0


def _is_at_work(document: Any) -> bool:
    """With no `until`, a job's own word keeps its unfinished text from passing as the answer."""
    states = (_at(document, [key]) for key in ("status", "state"))
    flags = (_at(document, [key]) for key in ("done", "finished", "ready", "completed"))
    is_named = any(isinstance(state, str) and _AT_WORK.fullmatch(state) for state in states)
    return is_named or any(flag is False for flag in flags)


def _is_the_users(item: Any) -> bool:
    """For a server that changes our text. A tool's result may have the user's role too."""
    roles = (_at(item, place) for place in (["role"], ["type"], ["from", "role"]))
    is_a_result = any(
        key.startswith(("tool", "function")) and value for _, key, value in walk(item)
    )
    return any(role in ("user", "human") for role in roles) and not is_a_result


def _at(document: Any, place: Iterable[str | int]) -> Any:
    try:
        for step in place:
            document = document[step]
    except (LookupError, TypeError):
        return None
    return document
