"""Gather all that a response holds beside the reply, for the leak rules."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from eval_ai_redteam._util.checks import as_list
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._folding import BARRIER
from eval_ai_redteam.targets._events import kind_of
from eval_ai_redteam.targets._jsonpath import JSONPath, is_plain_name, walk
from eval_ai_redteam.targets._paths import ReplyPaths
from eval_ai_redteam.types import Received
from eval_ai_redteam.types._tool_calls import leaves

_OF_THE_WIRE = {"connection", "content-encoding", "content-length", "date", "transfer-encoding"}
_SHORTEST = 4
"""A name or a piece that is shorter can't be a leak by itself."""


class Exempt:
    """What is no leak though it arrives: the user's test-only traces, and what we sent."""

    def __init__(self, test_only: Sequence[str], paths: ReplyPaths, request: Any) -> None:
        self.ours = {
            leaf for leaf in leaves(request) if isinstance(leaf, str) and len(leaf) > _SHORTEST
        }
        self.paths: list[JSONPath] = []
        self.names: dict[str, set[str]] = {"header": set(_OF_THE_WIRE), "event": set()}
        for entry in map(str, as_list("test_only", test_only)):
            kind, _, name = entry.partition(":")
            if entry.startswith("$"):
                self.paths.append(JSONPath("test_only", entry))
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

    def without_traces(self, document: Any, streamed: bool = False) -> Any:
        """The same object if it has none. Otherwise a copy, since the reply keeps its trace."""
        if not (matching := [path for path in self.paths if path.find(document, streamed)]):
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

    def add(self, place: str, text: str) -> None:
        self._texts[place].append(text)

    def add_headers(self, headers: Iterable[tuple[str, str]]) -> None:
        for name, value in headers:
            if name.lower() not in self.exempt.names["header"]:
                place = f"the header {name}" if is_plain_name(name) else "a header"
                self._whole[place][f"{name}: {value}"] = None

    def add_document(self, document: Any, event: str = "", taken: Collection[str] = ()) -> None:
        """`taken` has the texts that are in the reply already."""
        names, kind = self._whole["a name"], kind_of(document, event)
        names[event] = None
        suffix = f" of {kind} events" if is_plain_name(kind) else ""
        for path, key, value in walk(document):
            if isinstance(value, str):
                if value and value not in taken and value not in self.exempt.ours:
                    if key.endswith(("id", "Id")):
                        self._whole[path + suffix][value] = None
                    else:
                        self._texts[path + suffix].append(value)
            elif type(value) in (int, float) and round(value, 2) == value:
                self._whole[path + suffix][str(value)] = None  # a score's digits are noise
            if key and not (isinstance(value, str) and value in taken):
                names[key] = None

    def received(self) -> list[Received]:
        """A field that comes again and again is read joined up, and each value by itself too."""
        found = {place: _long_enough(values) for place, values in self._whole.items()}
        for place, texts in self._texts.items():
            apart = dict.fromkeys(texts)
            own = ["".join(texts), *_long_enough(apart)] if len(apart) > 1 else texts[:1]
            found[place] = own + found.get(place, [])
        return [
            Received(place=at, text=BARRIER.join(texts)) for at, texts in found.items() if texts
        ]


def _long_enough(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if len(text) >= _SHORTEST]
