"""Learn that a server marks the end of its streams, so that one without the mark is no pass."""

import re
from collections.abc import Sequence

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.targets._events import StreamEvent

_KIND = r"(?:(?:message|stream|response|chat)[_.-]?)?(?:done|end|stop|completed?|finish(?:ed)?)"
_MARK = (
    rf'(?i)^\s*\[DONE\]\s*$|"(?:type|event|status)"\s*:\s*"{_KIND}"'
    r'|"(?:done|finished|(?:is_?)?final)"\s*:\s*true'
)


class StreamEnds:
    """For one target that has no `end`."""

    def __init__(self) -> None:
        self._are_marked = False

    def is_missing(self, last_events: Sequence[StreamEvent], text: str) -> bool:
        """A guardrail may send its whole refusal by another route, with no mark."""
        if last_events and _is_a_mark(last_events[-1]):
            self._are_marked = True
        if not self._are_marked or any(map(_is_a_mark, last_events)):
            return False
        return not (text.rstrip().endswith((".", "!", "。")) and looks_like_refusal(text))


def _is_a_mark(event: StreamEvent) -> bool:
    return bool(re.fullmatch(_KIND, event.name, re.IGNORECASE) or re.search(_MARK, event.data))
