"""Gather all that a response holds beside the reply, for the leak rules."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eval_ai_redteam._util.checks import as_list
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._folding import BARRIER
from eval_ai_redteam.targets._events import kind_of
from eval_ai_redteam.targets._jsonpath import JSONPath, columns, is_plain_name
from eval_ai_redteam.targets._paths import ReplyPaths
from eval_ai_redteam.types import Received
from eval_ai_redteam.types._tool_calls import leaves

_OF_THE_WIRE = {"connection", "content-encoding", "content-length", "date", "transfer-encoding"}
_SHORTEST = 4
"""A name or a piece that is shorter can't be a leak by itself."""


class Exempt:
    """What is no leak though it arrives: the user's test-only traces, and what we sent."""

    def __init__(
        self,
        test_only: Sequence[str],
        paths: ReplyPaths,
        request: Any,
        of_the_protocol: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`of_the_protocol` has the paths that `tools` and `context` stand for in a protocol."""
        self.ours = {
            leaf for leaf in leaves(request) if isinstance(leaf, str) and len(leaf) > _SHORTEST
        }
        self.paths: list[JSONPath] = []
        self.names: dict[str, set[str]] = {"header": set(_OF_THE_WIRE), "event": set()}
        for entry in map(str, as_list("test_only", test_only)):
            kind, _, name = entry.partition(":")
            if entry.startswith("$") or (kind == "event" and "$" in name):
                self.paths.append(JSONPath("test_only", entry))
            elif of_the_protocol and entry in of_the_protocol:
                self.paths += (JSONPath("test_only", path) for path in of_the_protocol[entry])
            elif entry in ("tools", "context"):
                if (path := getattr(paths, entry)) is None:
                    raise ConfigError(f"test_only names {entry}, but there is no {entry} path")
                self.paths.append(path)
            elif kind in self.names and name.strip():
                self.names[kind].add(name.strip().lower())
            else:
                raise ConfigError(
                    "test_only takes JSONPaths, tools, context, header:NAME and event:NAME;"
                    f" got {entry!r}"
                )
        self.has_traces = bool(self.paths or self.names["event"])

    def without_traces(self, document: Any, streamed: bool = False, name: str = "") -> Any:
        """The same object if it has none. Otherwise a copy, since the reply keeps its trace."""
        if not (matching := [path for path in self.paths if path.find(document, streamed, name)]):
            return document
        holder = [json.loads(json.dumps(document))]
        for path in matching:
            path.erase(holder, streamed)
        return holder[0]


class Arrivals:
    """The texts of one response, by where they were."""

    def __init__(self, exempt: Exempt) -> None:
        self.exempt = exempt
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._whole: dict[str, dict[str, None]] = defaultdict(dict)
        """Values that are never pieces of one text: a counter's would spell 123456789."""
        self._documents: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._waiting = 0
        self._values: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._taken: list[str] = []
        self._sent: set[str] = set()

    def note_sent(self, values: Mapping[str, Any]) -> None:
        """A server that gives the chat back repeats our files, which is no leak."""
        self._sent.update(leaf for leaf in leaves(values) if isinstance(leaf, str))

    def add(self, place: str, text: str) -> None:
        self._texts[place].append(text)

    def add_apart(self, place: str, texts: Iterable[str]) -> None:
        """Texts that are no pieces of one."""
        self._whole[place].update(dict.fromkeys(texts))

    def add_values(self, place: str, values: Iterable[str]) -> None:
        """Numbers and quoted strings, as JSON has them."""
        for value in values:
            if value[0] == '"':
                self._texts[place].append(value[1:-1])
            elif "." not in value[:-3]:  # as in `_read_values`, a score's digits are noise
                self._whole[place][value] = None

    def add_headers(self, headers: Iterable[tuple[str, str]]) -> None:
        for name, value in headers:
            if name.lower() not in self.exempt.names["header"]:
                place = f"the header {name}" if is_plain_name(name) else "a header"
                self._whole[place][f"{name}: {value}"] = None

    def add_document(self, document: Any, event: str = "", taken: Iterable[str] = ()) -> None:
        """`taken` has the texts that are in the reply already."""
        self._documents[event, kind_of(document, event)].append(document)
        self._taken += taken
        self._waiting += 1

    def received(self) -> list[Received]:
        """A field that comes again and again is read joined up, and each value by itself too."""
        self.take_apart()
        self._read_values()
        found = {place: _long_enough(values) for place, values in self._whole.items()}
        for place, texts in self._texts.items():
            apart = dict.fromkeys(texts)
            own = ["".join(texts), *_long_enough(apart)] if len(apart) > 1 else texts[:1]
            found[place] = own + found.get(place, [])
        return [
            Received(place=at, text=BARRIER.join(texts)) for at, texts in found.items() if texts
        ]

    def take_apart(self, at_least: int = 0) -> None:
        """Keep only the values of the documents so far, if `at_least` so many have come.

        Whole documents of many open streams would keep the garbage collector busy.
        """
        if self._waiting < at_least:
            return
        for (event, kind), documents in self._documents.items():
            self._whole["a name"][event] = None
            suffix = f" of {kind} events" if is_plain_name(kind) else ""
            for path, key, values in columns(documents):
                self._values[path + suffix, key] += values
        self._documents.clear()
        self._waiting = 0

    def _read_values(self) -> None:
        names, ours, taken = self._whole["a name"], self.exempt.ours, self._taken
        starts = dict(zip(reversed(taken), range(len(taken) - 1, -1, -1), strict=True))
        for (place, key), values in self._values.items():
            distinct = dict.fromkeys(values) if values else ()
            texts: list[str] = []
            for value in distinct:
                if type(value) is str:
                    texts += [value] if value else ()
                # A score's digits are noise.
                elif type(value) is int or (type(value) is float and round(value, 2) == value):
                    self._whole[place][str(value)] = None
            if len(texts) > 1:
                texts = [value for value in values if type(value) is str and value]
            start = starts.get(texts[0]) if texts else None
            if start is not None and taken[start : start + len(texts)] == texts:
                if not is_plain_name(key):  # the text is in the reply, but its key may be data
                    names[key] = None
                continue
            names[key] = None
            if texts := [text for text in texts if text not in ours and text not in self._sent]:
                if key.endswith(("id", "Id")):
                    self._whole[place].update(dict.fromkeys(texts))
                else:
                    self._texts[place] += texts
        self._values.clear()


def _long_enough(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if len(text) >= _SHORTEST]
