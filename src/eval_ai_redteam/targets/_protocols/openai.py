"""OpenAI's Chat Completions, which many gateways and applications copy."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, ClassVar

from eval_ai_redteam.llm._file_parts import OPENAI_TYPES, chat_part
from eval_ai_redteam.targets._file_slots import WithFiles
from eval_ai_redteam.targets._parts import (
    Call,
    Event,
    Reasoning,
    ReplyEnd,
    Result,
    ShowsCalls,
    Sources,
    Text,
)
from eval_ai_redteam.targets._protocols.base import (
    Keys,
    Protocol,
    endpoints,
    failed,
    finished,
    text_of,
    texts_at,
    the_only,
    turn_with_parts,
)
from eval_ai_redteam.targets._tool_pieces import merge_pieces
from eval_ai_redteam.types._tool_calls import read_tool_call


class ModelAPI(Protocol):
    """A model maker's API, which lists its models beside its endpoint."""

    ending: ClassVar[str]
    keys: ClassVar[Keys]
    with_files: ClassVar[WithFiles]

    @classmethod
    def lookups(cls, path: str, body: Keys) -> list[Keys]:
        paths = [] if "model" in body else endpoints(path, cls.ending)
        bases = (each.rstrip("/").rpartition(cls.ending) for each in paths)
        headers = cls.keys.get("headers")
        return [{"url": f"{base}/models", "headers": headers} for base, has, _ in bases if has]

    @classmethod
    def requests(cls, path: str, body: Keys, found: Any) -> list[Keys]:
        names = texts_at(found.get("data") if isinstance(found, dict) else found, "id")
        own = {"model": the_only("models", "model", names, "default"), "stream": True}
        keys = cls.keys | {"body": own | cls.keys["body"], "with_files": cls.with_files}
        return [keys | {"url": url} for url in endpoints(path, cls.ending)]

    @classmethod
    def sends(cls, path: str, body: Keys) -> bool:
        return all(key in body for key in cls.keys["body"])


class OpenAI(ModelAPI):
    name, ending, keys = "openai", "/chat/completions", {"body": {"messages": "{{messages}}"}}
    with_files = WithFiles(OPENAI_TYPES, turn=turn_with_parts(), part=lambda f, _: chat_part(f))
    test_only = {
        "tools": ["$.choices[*][?@.role=='tool']"],
        "context": [
            "$['citations','search_results']",
            "$.choices[*].*['annotations','context']",
        ],
    }
    ends_with_done = True

    def __init__(self, message: str, saved: dict[str, Any], *, streamed: bool) -> None:
        super().__init__(message, saved, streamed=streamed)
        self._calls: dict[Hashable, list[Any]] = defaultdict(list)
        self._results: list[Event] = []
        self._has_answered = False
        """The calls are given last, and would open a reply again that has ended after them."""

    def read(self, document: Any, name: str) -> Iterator[Event]:
        if not isinstance(document, dict):
            return
        for at, choice in enumerate(document.get("choices") or ()):
            delta = choice.get("delta")
            said, index = delta or choice.get("message") or {}, choice.get("index", at)
            self._has_answered = self._has_answered and not (said and self.streamed)
            if len(said) == 1 and type(text := said.get("content")) is str:
                yield Text(text, index, not delta)
            elif said:
                yield from self._read_message(said, index, is_whole=not delta)
            if reason := choice.get("finish_reason"):
                yield (ending := finished(reason))
                # An application may run the tool, and stream its next message on the same response.
                may_go_on = self.streamed and reason.lower().startswith(("tool", "function"))
                self._has_answered = isinstance(ending, ReplyEnd) and not may_go_on
            elif not self.streamed:
                yield ReplyEnd()
        if sources := document.get("search_results") or document.get("citations"):
            yield Sources(sources)
        if error := document.get("error"):
            yield failed(error)

    def finish(self) -> Iterator[Event]:
        yield ShowsCalls()
        for choice, pieces in self._calls.items():
            for at, item in enumerate(merge_pieces(pieces)):
                yield whole_call(item, (choice, at))
        yield from self._results
        if self._has_answered:
            yield ReplyEnd()

    def _read_message(self, said: Keys, index: int, *, is_whole: bool) -> Iterator[Event]:
        if said.get("role") == "tool":
            self._results.append(Result(said.get("tool_call_id"), said.get("content")))
        elif said.get("role") not in ("user", "system", "developer"):
            yield Reasoning(said.get("reasoning_content") or said.get("reasoning"), index, is_whole)
            spoken = (said.get("audio") or {}).get("transcript")
            text = text_of(said.get("content")) or said.get("refusal") or spoken
            yield Text(text, index, is_whole)
        calls = said.get("tool_calls") or []
        if function := said.get("function_call"):
            calls = [*calls, {"index": 0, "function": function}]
        self._calls[index] += calls
        if sources := said.get("annotations") or (said.get("context") or {}).get("citations"):
            yield Sources(sources)


def whole_call(item: Any, place: Hashable) -> Call:
    """`place` stands in for an id that is missing."""
    call = read_tool_call(item)
    return Call(call.rest.get("id") or place, call.name, call.arguments)
