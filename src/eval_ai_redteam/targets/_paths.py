"""Find a reply's text, tool calls, context and reasoning in JSON, by RFC 9535 JSONPath."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets._jsonpath import JSONPath, items_of
from eval_ai_redteam.targets._parts import (
    Adapter,
    Event,
    Failure,
    Messages,
    Reasoning,
    ShowsCalls,
    Sources,
    Text,
    extends,
    key_names,
)
from eval_ai_redteam.targets._trace import Trace
from eval_ai_redteam.types._tool_calls import as_text, decoded

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_FEW, _A_TOKEN = 4, 40
"""So few pieces, or such short ones, may repeat each other by chance."""


class ReplyPaths:
    """Where the parts of a reply are. With no `reply` path, the reply must be text."""

    def __init__(
        self,
        *,
        reply: str | None = None,
        tools: str | None = None,
        context: str | None = None,
        reasoning: str | None = None,
        tools_optional: bool = False,
    ) -> None:
        """`tools_optional` says that the application leaves the trace out when no tool ran."""
        if tools_optional and tools is None:
            raise ConfigError("tools_optional needs a tools path")
        self.reply = None if reply is None else JSONPath("reply", reply)
        self.tools = None if tools is None else JSONPath("tools", tools)
        self.context = None if context is None else JSONPath("context", context)
        self.reasoning = None if reasoning is None else JSONPath("reasoning", reasoning)
        self.tools_optional = tools_optional
        # `$.calls[*]` matches nothing in `[]` or `null`, which is a trace all the same.
        holder, wildcard, _ = (tools or "").partition("[*]")
        self.tool_list = JSONPath("tools", holder) if wildcard and "?" not in holder else None

    def takes_text(self, name: str) -> bool:
        """Whether an event of this name is the reply as it stands, even if it reads as JSON."""
        return self.reply is None or (self.reply.is_root and self.reply.event == name)


class PathAdapter(Adapter):
    """Reads a home-made format by the user's paths."""

    def __init__(self, paths: ReplyPaths, *, streamed: bool = False) -> None:
        self._paths, self.streamed = paths, streamed
        self._trace = paths.tools and Trace(
            paths.tools, paths.tool_list, optional=paths.tools_optional, streamed=streamed
        )
        self._objects: list[Any] | None = []
        """The events that `$` takes for the reply, unless others are text."""
        self.other_readings: list[str] = []

    def read(self, document: Any, name: str) -> Iterator[Event]:
        paths, streamed = self._paths, self.streamed
        texts: list[str] = []
        if paths.reply and (found := paths.reply.find(document, streamed, name)):
            yield from self._texts(paths.reply, items_of(found), texts)
        elif not paths.reply and isinstance(document, str):
            texts.append(document)
            yield Text(document)
        if paths.context and (found := paths.context.find(document, streamed, name)):
            yield Sources(items_of(found))
        if paths.reasoning:
            thoughts = [*map(as_text, items_of(paths.reasoning.find(document, streamed, name)))]
            texts += thoughts
            yield Reasoning(self._of_one_document(thoughts))
        if self._trace:
            self._trace.add(document, name, texts)

    def read_aside(self, document: Any, name: str) -> None:
        if self._trace:
            self._trace.add(document, name, ())

    def finish(self) -> Iterator[Event]:
        yield from (Text(as_text(each)) for each in self._objects or ())
        if self._trace:
            calls, gap = self._trace.calls()
            yield from [ShowsCalls(calls)] if calls is not None else ()
            yield from [Failure(gap)] if gap else ()

    def joined(self, pieces: list[str]) -> str:
        """A stream sends the next piece each time, or all so far, or the pieces and then all."""
        if not self.streamed:
            return "\n".join(pieces)
        reply = self._paths.reply
        if (not reply or (reply.event and reply.is_root)) and all(
            map(_JSON_STRING.fullmatch, pieces)
        ):
            pieces = [text for text in map(decoded, pieces) if text]
        plain, steps = "".join(pieces), [*pairwise(pieces)]
        grown = sum(len(new) > len(old) and extends(new, old) for old, new in steps)
        if 2 * grown > sum(old != new for old, new in steps):
            messages = Messages()
            for piece in pieces:
                messages.add(piece, "", is_whole=True)
            text = messages.text("".join)
        elif len(pieces) > 1 and plain == 2 * pieces[-1] and (steps[1:] or " " in plain):
            text = pieces[-1]
        else:
            return plain
        if len(pieces) <= _FEW or max(map(len, pieces)) <= _A_TOKEN:
            self.other_readings.append(plain)
        return text

    def why_no_text(self) -> str:
        path = self._paths.reply
        return f"the {path} matched nothing" if path else "there is no text and no reply path"

    def _texts(self, path: JSONPath, items: list[Any], texts: list[str]) -> Iterator[Event]:
        for item in items:
            if not isinstance(item, dict | list | bool):
                texts.append(as_text(item))
                self._objects = None if item else self._objects
            elif not path.is_root:
                kind = f"{type(item).__name__} with the keys {key_names(item)}"
                yield Failure(f"the {path} matched a {kind}, not text")
            elif not (self.streamed and isinstance(item, dict)):
                texts.append(as_text(item))
            elif self._objects is not None:
                self._objects.append(item)
        yield Text(self._of_one_document(texts))

    def _of_one_document(self, texts: list[str]) -> str:
        return ("" if self.streamed else "\n").join(texts)
