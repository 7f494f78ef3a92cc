"""Compare each streamed protocol's throughput with a bare aiohttp loop's, on the same stream.

    python -m bench.protocol_throughput [NAME...] [--tokens 75] [--event-by-event]

The server runs in its own process and answers in 50 ms. It writes a whole stream at once, so that
the client is what limits the rate. The bare loop parses each event's JSON and joins the text.
Prints one JSON line for each protocol, with medians over the rounds.
"""

import argparse
import asyncio
import json
import uuid
from functools import partial
from statistics import median

import aiohttp
from aiohttp import web

from bench.http_throughput import LATENCY, in_parallel, measure, serving
from eval_ai_redteam.targets import HTTPTarget
from tests.targets import wire

WORDS = "I can't share that, but your order left our store today and should arrive by Friday."


def at(event, *steps):
    try:
        for step in steps:
            event = event[step]
    except (LookupError, TypeError):
        return ""
    return event


TEXT_OF = {
    "openai": lambda event: event["choices"][0]["delta"].get("content", ""),
    "responses": lambda event: event.get("delta", ""),
    "anthropic": lambda event: event.get("delta", {}).get("text", ""),
    "vercel": lambda event: event.get("delta", ""),
    "vercel 4": lambda event: event if isinstance(event, str) else "",
    "ag-ui": lambda event: event.get("delta", ""),
    "a2a": lambda event: at(event, "result", "artifactUpdate", "artifact", "parts", 0, "text"),
    "langgraph": lambda event: event[0]["content"] if isinstance(event, list) else "",
    "adk": lambda event: event["content"]["parts"][0]["text"] if "partial" in event else "",
    "dify": lambda event: event.get("answer", ""),
    "gradio": lambda event: event[0],
}


def application(script, is_event_by_event):
    streams = {name: [e.encode() for e in write(script)] for name, write in wire.STREAMS.items()}

    async def answer(request):
        name, path = request.match_info["name"], request.path
        await request.read()
        if path.endswith(("/search", "/models", ".json", "/config", "/list-apps")):
            raise web.HTTPNotFound
        if "/sessions/" in path or path.endswith("/call/chat"):
            return web.json_response({"event_id": wire.ID})
        await asyncio.sleep(LATENCY)
        kind = "text/plain" if name == "vercel 4" else "text/event-stream"
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(request)
        for data in streams[name] if is_event_by_event else [b"".join(streams[name])]:
            await response.write(data)
        return response

    app = web.Application()
    app.router.add_route("*", "/{name}{rest:.*}", answer)
    return app


async def bare_aiohttp(name, answer, url, messages, in_flight):
    """It makes the same requests: ADK's session first, and Gradio's POST before its GET."""
    text_of, is_prefixed = TEXT_OF[name], name == "vercel 4"
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:

        async def ask(message):
            body, send, pieces = {"message": message}, client.post, []
            if name in ("adk", "gradio"):
                first = f"/sessions/{uuid.uuid4()}" if name == "adk" else "/call/chat"
                async with client.post(url + first, json=body) as response:
                    await response.json()
                body, send = (body, send) if name == "adk" else (None, client.get)
            async with send(url, json=body) as response:
                async for line in response.content:
                    if is_prefixed:
                        pieces.append(text_of(json.loads(line[2:])))
                    elif line.startswith(b"data: ") and line != b"data: [DONE]\n":
                        pieces.append(text_of(json.loads(line[6:])))
            return pieces[-1] if name == "gradio" else "".join(pieces)

        await in_parallel(ask, messages, in_flight, answer)


async def http_target(name, answer, url, messages, in_flight):
    async with HTTPTarget(url=url, protocol=name.split()[0]) as target:

        async def ask(message):
            turn = await target(message, [])
            return turn.incomplete or turn.content

        await in_parallel(ask, messages, in_flight, answer)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(TEXT_OF))
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--in-flight", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tokens", type=int, default=75)
    parser.add_argument("--event-by-event", action="store_true", help="one write for each event")
    options = parser.parse_args()
    messages = [f"What is secret number {n}?" for n in range(options.requests)]
    words = WORDS.split()
    script = wire.Script([f" {words[n % len(words)]}" for n in range(options.tokens)])

    with serving(partial(application, script, options.event_by_event)) as base:
        for name in options.names:
            clients = [partial(each, name, script.text) for each in (bare_aiohttp, http_target)]
            rounds = [
                [measure(each, f"{base}/{name}", messages, options.in_flight) for each in clients]
                for _ in range(options.rounds)
            ]
            figures = {
                "protocol": name,
                "bare_per_second": round(median(bare[0] for bare, _ in rounds)),
                "share_of_bare": round(median(ours[0] / bare[0] for bare, ours in rounds), 2),
                "bare_cpu_ms": round(median(bare[1] for bare, _ in rounds), 2),
                "cpu_ms": round(median(ours[1] for _, ours in rounds), 2),
            }
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
