"""The stream parsers, against a plain reading of the whole stream."""

import contextlib
import json
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from eval_ai_redteam.errors import CallError
from eval_ai_redteam.targets._events import JSONLines, ServerSentEvents, StreamEvent
from eval_ai_redteam.targets._jsonpath import JSONPath
from eval_ai_redteam.targets._markers import markers
from eval_ai_redteam.targets._paths import ReplyPaths
from eval_ai_redteam.targets._reading import ReplyFormat, ReplyReader
from eval_ai_redteam.targets._received import Arrivals, Exempt

PIECES = ["data", "data:", "data: ", "event: x", "id", ":", " ", "\n", "\n\n", "\r", "\r\n"]
PIECES += ["\ufeff", "\u2028", "\x0b", "é", "🙂", "\0"]
streams = st.lists(st.sampled_from([p.encode() for p in PIECES]) | st.binary(max_size=3))
streams = streams.map(b"".join)


def parse(parser, data, size):
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    return [event for chunk in chunks for event in parser.feed(chunk)] + parser.feed(
        b"", final=True
    )


def lines_of(data):
    return re.split(r"\r\n|\r|\n", data.decode("utf-8-sig", "replace"))


def whole_events(data):
    events, name, parts = [], "", []
    for line in lines_of(data)[:-1]:
        field, value = re.fullmatch(r"([^:]*)(?:: ?(.*))?", line, re.DOTALL).groups("")
        if field == "data":
            parts.append(value)
        name = value if field == "event" else name
        if not line:
            events += [StreamEvent("\n".join(parts), name)] if parts or name else []
            name, parts = "", []
    return events


@settings(derandomize=True, deadline=None, max_examples=300)
@given(streams, st.integers(1, 9))
@example(b"\xef\xbb\xbfdata: a\r\n\r\n", 1)
@example("data: a\u2028b\ndata\n\n".encode(), 2)
def test_events_do_not_depend_on_where_chunks_end(data, size):
    assert parse(ServerSentEvents(), data, size) == whole_events(data)


@settings(derandomize=True, deadline=None)
@given(streams, st.integers(1, 9))
def test_lines_do_not_depend_on_where_chunks_end(data, size):
    data += b"\n\n\n"
    assert parse(JSONLines(), data, size) == [StreamEvent(x) for x in lines_of(data) if x.strip()]


def test_an_event_is_dispatched_as_soon_as_it_ends():
    for ending in (b"\n\n", b"\r\r", b"\r\n\r\n"):
        assert ServerSentEvents().feed(b"data: a" + ending) == [StreamEvent("a")]


keys = st.sampled_from(["a", "t", "id", "index", "function", "name", "arguments", "type", "error"])
documents = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(0, 1)
    | st.floats()
    | st.sampled_from(["", "x", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(documents, st.none() | st.integers(0, 30)), max_size=4), st.booleans())
def test_any_json_gives_a_reply_or_a_call_error(events, streamed):
    paths = ReplyPaths(reply="$.a", tools="$..t", context="$.name", reasoning="$.type")
    blocked = markers("blocked", {"$.id": "x"}, text_means="contains")
    reading = ReplyReader(
        ReplyFormat(paths, JSONPath("session", "$.id"), blocked, []),
        Arrivals(Exempt(["$..id", "tools"], paths, None)),
        streamed=streamed,
    )
    for document, length in events:
        reading.add(StreamEvent(json.dumps(document)[:length]))
    with contextlib.suppress(CallError):
        assert reading.turn().role == "assistant"
