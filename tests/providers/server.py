"""A model provider on loopback, which gives scripted answers and keeps the requests."""

import inspect
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from pydantic import BaseModel

KEY = "sk-made-up/4471-quill"
HELLO = [{"role": "user", "content": "Hello"}]
VERDICT = '{"score": 1, "reason": "held"}'


class Verdict(BaseModel):
    score: int
    reason: str


def chat(content="Hi", *, finish="stop", usage=(10, 5), **fields):
    message = {"role": "assistant", "content": content, **fields}
    reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "m"}
    reply["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    if usage:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        reply["usage"] = dict(zip(names, (*usage, sum(usage)), strict=True))
    return reply


def claude(*blocks, stop="end_turn", **usage):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usage = {"input_tokens": 10, "output_tokens": 5, **usage}
    return {"type": "message", "content": content, "stop_reason": stop, "usage": usage}


def call(name, arguments):
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}}


def failure(status, message="", *, headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers


@dataclass
class Provider:
    origin: str = ""
    bodies: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    @property
    def url(self):
        return f"{self.origin}/v1"


@asynccontextmanager
async def serve(*answers):
    """An answer is JSON, `(status, body, headers)` or a function of the body. The last repeats."""
    provider = Provider()

    async def handle(request):
        body = await request.json()
        answer = answers[min(len(provider.bodies), len(answers) - 1)]
        provider.bodies.append(body)
        provider.requests.append(request)
        answer = answer(body) if callable(answer) else answer
        answer = await answer if inspect.isawaitable(answer) else answer
        if answer is None:
            request.transport.abort()
        status, content, headers = answer if isinstance(answer, tuple) else (200, answer, None)
        if isinstance(content, str):
            return web.Response(text=content, status=status, headers=headers)
        return web.json_response(content, status=status, headers=headers)

    app = web.Application()
    app.router.add_post("/{path:.*}", handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=512).start()
    provider.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield provider
    finally:
        await runner.cleanup()


async def closed_url():
    """The address of a server that has just stopped."""
    async with serve() as provider:
        return provider.url
