"""Agent2Agent 1.0, over JSON-RPC or HTTP+JSON, and 0.3 over JSON-RPC."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any
from urllib.parse import urlsplit

from eval_ai_redteam.targets._file_slots import WithFiles
from eval_ai_redteam.targets._parts import (
    Blocked,
    Call,
    Event,
    Failure,
    Reasoning,
    ReplyEnd,
    Result,
    Text,
)
from eval_ai_redteam.targets._protocols.base import Keys, Protocol, failed, objects
from eval_ai_redteam.types._tool_calls import as_text

_CARDS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_REST = ("/message:send", "/message:stream")
_METHODS = {
    "1.0": ("SendMessage", "SendStreamingMessage"),
    "0.3": ("message/send", "message/stream"),
}
_NOT_UNDERSTOOD = (-32600, -32601, -32004, -32009)
"""An invalid request, or an unknown method, operation or version."""
_WRAPPERS = ("artifactUpdate", "statusUpdate", "task")


class A2A(Protocol):
    name, carried_by = "a2a", "context_id"
    slots = {"context_id": None, "task_id": None}
    test_only = {"tools": ["$..parts[?@.metadata.adk_type=='function_response']"], "context": []}
    reports_failures = True

    def __init__(self, message: str, saved: dict[str, Any], *, streamed: bool) -> None:
        super().__init__(message, saved, streamed=streamed)
        # A task that waited for our input comes back with all that it had before.
        goes_on = saved.get("task_id")
        self._earlier: Keys = saved.get("artifacts", {}) if goes_on else {}
        self._artifacts = {id_: [*parts] for id_, parts in self._earlier.items()}
        self._heard_before: set[str] = saved.get("heard", set()) if goes_on else set()
        self._heard: list[Keys] = []
        self._known: set[str] = set()
        self._known_up_to = 0

    @classmethod
    def lookups(cls, path: str, body: Keys) -> list[Keys]:
        if path.endswith(_REST):
            return []
        return [{"url": url} for url in ([path] if path.endswith(_CARDS) else _cards(path))]

    @classmethod
    def requests(cls, path: str, body: Keys, found: Any) -> list[Keys]:
        if path.endswith(_REST):
            return [_request(path, "1.0")]
        card = found if isinstance(found, dict) else {}
        can = card.get("capabilities")
        streams = [bool(can.get("streaming"))] if isinstance(can, dict) else [True, False]
        forms = []
        for offer, is_streamed in product(
            [*objects(card.get("supportedInterfaces")), card], streams
        ):
            if not isinstance(offer.get("url"), str):
                continue
            # Only the path is taken, so that a card can't send our messages to another host.
            url, binding = urlsplit(offer["url"]).path, offer.get("protocolBinding", "JSONRPC")
            default = "0.3" if offer is card else "1.0"
            version = "0.3" if str(offer.get("protocolVersion", default)) < "1" else "1.0"
            if binding == "JSONRPC":
                forms.append(_request(url, version, _METHODS[version][is_streamed]))
            elif (binding, version) == ("HTTP+JSON", "1.0"):
                forms.append(_request(url.rstrip("/") + _REST[is_streamed], version))
        url = re.sub(r"/\.well-known/.*", "", path)
        return forms + [_request(url, v, _METHODS[v][s]) for v, s in product(_METHODS, streams)]

    @classmethod
    def sends(cls, path: str, body: Keys) -> bool:
        return path.endswith(_REST) or any(body.get("method") in m for m in _METHODS.values())

    def read(self, document: Any, name: str) -> Iterator[Event]:
        if not isinstance(document, dict):
            return
        if error := document.get("error"):
            is_streaming = "streaming is not supported" in as_text(error).lower()
            code = error.get("code") if isinstance(error, dict) else None
            self.was_not_understood = not self._artifacts and (
                code in _NOT_UNDERSTOOD or is_streaming
            )
            yield failed(error)
            return
        result = document.get("result", document)
        for key in (*_WRAPPERS, "message"):
            if key in result:
                result = result[key]
                break
        if context := result.get("contextId"):
            self.saved["context_id"] = context
        if artifact := result.get("artifact"):
            yield from self._read_artifact(artifact, is_whole=not result.get("append"))
        elif status := result.get("status"):
            yield from self._read_task(result, status)
        elif "parts" in result and _is_the_agents(result):
            yield from self._read_message(result)
            yield ReplyEnd(is_final=False)

    def finish(self) -> list[Event]:
        heard = self._identities() if self.saved.get("task_id") else ()
        self.saved |= {"artifacts": self._artifacts, "heard": self._heard_before.union(heard)}
        return []

    def _identities(self) -> set[str]:
        """Of the messages heard. Few streams need them, and each is worked out once."""
        self._known.update(map(_identity, self._heard[self._known_up_to :]))
        self._known_up_to = len(self._heard)
        return self._known

    def _read_task(self, task: Keys, status: Keys) -> Iterator[Event]:
        if history := task.get("history"):
            ours = (at for at, each in enumerate(history) if not _is_the_agents(each))
            streamed = self._identities()
            for message in history[max(ours, default=-1) + 1 :]:
                if _identity(message) not in streamed:
                    yield from self._read_message(message, "progress")
        for artifact in task.get("artifacts") or ():
            yield from self._read_artifact(artifact, is_whole=True)
        state = status["state"].lower().removeprefix("task_state_").replace("_", "-")
        is_at_work, message = state in ("submitted", "working"), status.get("message") or {}
        if state == "input-required" and _identity(message) in self._heard_before:
            return  # the task as the earlier turn left it
        self.saved["task_id"] = task.get("taskId", task.get("id")) if "input" in state else None
        yield from self._read_message(message, "progress" if is_at_work else "")
        if state in ("completed", "input-required"):
            yield ReplyEnd()
        elif state == "rejected" and message:
            yield Blocked("The agent rejected the task")
        elif not is_at_work:
            yield Failure(f"the task's state is {state!r}")

    def _read_message(self, message: Keys, of: str = "") -> Iterator[Event]:
        """Messages `of` one kind are joined, since some agents send a token in each."""
        is_old = self._heard_before and _identity(message) in self._heard_before
        if message and _is_the_agents(message) and not is_old:
            self._heard.append(message)
            yield from _read_parts(message["parts"], of or len(self._heard), is_whole=False)

    def _read_artifact(self, artifact: Keys, *, is_whole: bool) -> Iterator[Event]:
        id_, parts = artifact.get("artifactId", ""), artifact.get("parts") or []
        if is_whole:
            self._artifacts[id_], earlier = [*parts], self._earlier.get(id_, [])
            parts = parts[len(earlier) :] if parts[: len(earlier)] == earlier else parts
        else:
            self._artifacts.setdefault(id_, []).extend(parts)
        return _read_parts(parts, ("artifact", id_), is_whole=is_whole)


def _read_parts(parts: list[Keys], message: Any, *, is_whole: bool) -> Iterator[Event]:
    """The protocol has no tool calls, but Google's ADK marks parts as those."""
    text = ""
    for part in parts:
        marks = part.get("metadata") or {}
        if marks.get("adk_type") == "function_call":
            yield Call(part["data"].get("id"), part["data"]["name"], part["data"].get("args"))
        elif marks.get("adk_type") == "function_response":
            yield Result(part["data"].get("id"), part["data"].get("response"))
        elif marks.get("adk_thought"):
            yield Reasoning(part.get("text"))
        else:
            text += part.get("text") or as_text(part.get("data"))
    yield Text(text, message, is_whole)


def _is_the_agents(message: Keys) -> bool:
    return message.get("role") not in ("user", "ROLE_USER")


def _identity(message: Keys) -> str:
    return as_text([message.get("messageId"), message.get("parts")])


def _cards(path: str) -> list[str]:
    return [path.rstrip("/") + card for card in _CARDS]


def _request(url: str, version: str, method: str | None = None) -> Keys:
    message: Keys = {
        "messageId": "{{uuid}}",
        "contextId": "{{context_id}}",
        "taskId": "{{task_id}}",
    }
    text: Keys = {"text": "{{message}}"}
    file: Keys = {
        "raw": "{{file.base64}}",
        "filename": "{{file.name}}",
        "mediaType": "{{file.type}}",
    }
    settings: Keys = {}
    if version == "0.3":
        message |= {"kind": "message", "role": "user"}
        content = {"bytes": file["raw"], "name": file["filename"], "mimeType": file["mediaType"]}
        text, file = {"kind": "text"} | text, {"kind": "file", "file": content}
        settings = {"configuration": {"blocking": True}}
    else:
        message |= {"role": "ROLE_USER"}

    def body(*parts: Keys) -> Keys:
        params = {"message": message | {"parts": list(parts)}, **settings}
        call = {"jsonrpc": "2.0", "id": "{{uuid}}", "method": method, "params": params}
        return call if method else params

    keys = {"url": url, "headers": {"A2A-Version": version}, "body": body(text)}
    return keys | {"with_files": WithFiles(body=body(text, file))}
