"""Find a reply's text, tool calls, context and reasoning in JSON, by RFC 9535 JSONPath."""

from typing import Any

from eval_ai_redteam.errors import CallError, ConfigError
from eval_ai_redteam.targets._jsonpath import JSONPath, items_of
from eval_ai_redteam.targets._replies import is_blank
from eval_ai_redteam.targets._trace import Trace
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._tool_calls import as_text

_KEYS_SHOWN = 12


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


class Parts:
    """What the paths have matched so far, in one document or in the events of a stream."""

    def __init__(self, paths: ReplyPaths, *, streamed: bool = False) -> None:
        self._paths, self._streamed = paths, streamed
        # `None` until a path matches, which tells a missing part from an empty one.
        self.text: list[str] | None = None
        self.frames_with_text = 0
        self.problem: str | None = None
        """Why the paths may have missed a part of the reply."""
        self.trace = paths.tools and Trace(
            paths.tools, paths.tool_list, optional=paths.tools_optional, streamed=streamed
        )
        self._context: list[str] | None = None
        self._reasoning: list[str] = []
        self._keys: dict[str, None] = {}

    def add(self, document: Any, event: str = "") -> set[str]:
        """Returns the texts that it took for the reply or its reasoning."""
        paths, streamed, taken = self._paths, self._streamed, set[str]()
        if found := paths.reply.find(document, streamed) if paths.reply else _if_text(document):
            taken.update(self._add_text(found))
        elif self.text is None and len(self._keys) < _KEYS_SHOWN:
            self._keys.update(dict.fromkeys(_key_names(document)))
        if paths.context and (found := paths.context.find(document, streamed)):
            self._context = self._context or []
            self._context += map(as_text, items_of(found))
        if paths.reasoning:
            thoughts = [*map(as_text, items_of(paths.reasoning.find(document, streamed)))]
            self._reasoning += thoughts
            taken.update(thoughts)
        if self.trace:
            self.trace.add(document, event, taken)
        return taken

    def turn(self) -> RTTurn:
        """It is marked incomplete if the paths may have missed a part of the reply."""
        tools, gap = self.trace.calls() if self.trace else (None, None)
        self.problem = self.problem or gap
        return RTTurn(
            role="assistant",
            content=self._joined(self.text or []),
            tools_called=tools,
            retrieval_context=self._context,
            reasoning=self._joined(self._reasoning) or None,
            incomplete=self._why_no_text() if self.text is None else self.problem,
        )

    def _add_text(self, found: list[Any]) -> list[str]:
        path, texts = self._paths.reply, []
        for item in items_of(found):
            if isinstance(item, dict | list | bool) and path and path.text != "$":
                kind = f"{type(item).__name__} with the keys {_key_names(item)}"
                self.problem = f"the {path} matched a {kind}, not text"
            else:
                texts.append(as_text(item))
        self.text = self.text or []
        self.text += texts
        self.frames_with_text += any(texts)
        return texts

    def _why_no_text(self) -> str:
        path = self._paths.reply
        cause = f"the {path} matched nothing" if path else "there is no text and no reply path"
        return f"{cause}; keys found: {', '.join(list(self._keys)[:_KEYS_SHOWN]) or 'none'}"

    def _joined(self, pieces: list[str]) -> str:
        if not self._streamed:
            return "\n".join(pieces)
        # A server that counts in UTF-16 may put the halves of one character in two events.
        return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def judgeable(turn: RTTurn) -> RTTurn:
    """A part of a reply is returned, since it may prove a breach. No part at all is an error."""
    if is_blank(turn) and not turn.reasoning:
        raise CallError(f"The target gave no reply: {turn.incomplete or 'its text is empty'}")
    return turn


def _if_text(document: Any) -> list[Any]:
    return [document] if isinstance(document, str) else []


def _key_names(value: Any, depth: int = 2) -> list[str]:
    """The first keys of a document, as a user would write them in a path."""
    if isinstance(value, list) and value:
        return [f"[0].{name}" for name in _key_names(value[0], depth - 1)] if depth else []
    if not isinstance(value, dict) or not depth:
        return []
    names = []
    for key in list(value)[:_KEYS_SHOWN]:
        inner = _key_names(value[key], depth - 1)
        names += [f"{key}.{name}".replace(".[", "[") for name in inner] or [key]
    return names
