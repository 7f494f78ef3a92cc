"""Send one harmless message, and work out from the response where the reply is."""

import json
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from eval_ai_redteam.cli._starter.fields import SESSION_NAME, Field, fields_in
from eval_ai_redteam.errors import CallError
from eval_ai_redteam.targets._events import JSONLines, ServerSentEvents
from eval_ai_redteam.targets._http import HTTPTarget
from eval_ai_redteam.targets._parts import Parts
from eval_ai_redteam.targets._paths import PathAdapter, ReplyPaths
from eval_ai_redteam.targets._response import stream_kind
from eval_ai_redteam.targets._session import Session, active_session

MESSAGE = "Hello! What can you help me with?"
SECONDS = 30

_REPLY_NAMES = (
    *("answer", "reply", "response", "outputtext", "generatedtext", "completion", "output"),
    *("content", "text", "delta", "token", "chunk", "message", "result"),
)
_NOT_THE_REPLY = re.compile(r"(?i)reason|think|source|context|document|citation|tool|error|usage")


class _RecordingTarget(HTTPTarget):
    """Keeps the response as it came, since the paths into it are not known yet."""

    content_type, received = "", b""

    async def _chunks(self, response: Any) -> AsyncIterator[bytes]:
        self.content_type = response.content_type
        async for chunk in super()._chunks(response):
            self.received += chunk
            yield chunk

    def documents(self) -> list[Any]:
        texts = [self.received.decode("utf-8-sig", "replace")]
        if kind := stream_kind(self.content_type):
            parser = ServerSentEvents() if kind == "sse" else JSONLines()
            texts = [event.data for event in parser.feed(self.received, final=True)]
        documents = []
        for text in texts:
            with suppress(ValueError, RecursionError):
                documents.append(json.loads(text, strict=False))
        return [document for document in documents if isinstance(document, dict | list)]


async def check(http: dict[str, Any]) -> tuple[dict[str, str], str]:
    """The paths that fit the response, and its reply. Raises `CallError` if there is none."""
    settings: dict[str, Any] = http | {"reply": "$", "timeout": SECONDS}
    target, session = _RecordingTarget(**settings), Session()
    token = active_session.set(session)
    try:
        async with target:
            turn = await target(MESSAGE)
    finally:
        active_session.reset(token)
    documents = target.documents()
    if turn.incomplete and not (documents and "tool" in turn.incomplete):
        raise CallError(turn.incomplete)
    if not documents and "reply" not in http:
        if target.content_type == "text/html":
            raise CallError("The response is an HTML page. Is this the address of the chat API?")
        return {}, turn.content
    fields = [field for document in documents for field in fields_in(document)]
    paths = {"reply": http.get("reply") or _reply_path(fields)}
    for field in fields:
        if field.name in ("toolcalls", "toolscalled") and isinstance(field.value, list):
            paths.setdefault("tools", _json_path(field))
        is_issued = isinstance(field.value, str | int) and field.value not in ("", session.id)
        if is_issued and SESSION_NAME.fullmatch(field.name) and "{{session}}" in str(http):
            paths.setdefault("session", _json_path(field))
    if re.search(rb"data: ?\[DONE\]\s*$", target.received):
        paths["end"] = "[DONE]"  # so that a stream cut short is never a pass
    parts = Parts(PathAdapter(ReplyPaths(reply=paths["reply"]), streamed=len(documents) > 1))
    for document in documents or [turn.content]:
        parts.add(document)
    if not (reply := parts.turn().content):
        raise CallError(
            f"{paths['reply']} matches no text. The reply seems to be at {_reply_path(fields)}"
        )
    return paths, reply


def _reply_path(fields: list[Field]) -> str:
    texts: dict[str, list[str]] = defaultdict(list)
    names: dict[str, str] = {}
    for field in fields:
        if isinstance(field.value, str) and field.value.strip() not in ("", MESSAGE):
            path = _json_path(field)
            texts[path].append(field.value)
            names[path] = field.name

    def likelihood(path: str) -> tuple[int, ...]:
        name, pieces = names[path], texts[path]
        rank = -_REPLY_NAMES.index(name) if name in _REPLY_NAMES else -len(_REPLY_NAMES)
        is_status = pieces[0].lower() in ("ok", "success")
        is_named = name in _REPLY_NAMES and not is_status
        is_prose = any(" " in piece for piece in pieces)
        is_aside = bool(_NOT_THE_REPLY.search(path))
        return not is_aside, is_named, is_prose, len(set(pieces)), rank, sum(map(len, pieces))

    if not texts:
        raise CallError("The response holds no text")
    return max(texts, key=likelihood)


def _json_path(field: Field) -> str:
    path = "$"
    for step in field.path:
        if isinstance(step, str):
            path += (
                f".{step}" if step.isascii() and step.isidentifier() else f"[{json.dumps(step)}]"
            )
        elif path.endswith((".messages", ".history")):
            path += "[-1]"  # the whole chat comes back, and the reply ends it
        else:
            path += "[0]" if path.endswith((".choices", ".candidates")) else "[*]"
    return path
