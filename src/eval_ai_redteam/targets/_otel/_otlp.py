"""Receive OTLP over HTTP, as protobuf or JSON."""

import asyncio
import json
import logging
import socket
import zlib
from base64 import b64encode
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest as Export,
)

MOST_BYTES = 64_000_000
"""In one export, before and after decompression. A batch of 512 spans may hold as many chats."""
_READ_AT_ONCE, _READ_SECONDS = 4, 30
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_UNREADABLE = (ValueError, TypeError, RecursionError, zlib.error, DecodeError, json_format.Error)


def hex_id(raw: bytes) -> str:
    """OTLP's JSON has ids in hex, which protobuf's reader has taken for Base64."""
    return raw.hex() if len(raw) in (8, 16) else b64encode(raw).decode().lower()


@asynccontextmanager
async def receiving(
    listener: socket.socket, take: Callable[[Export], None], lose: Callable[[str], None]
) -> AsyncIterator[None]:
    """`take` gets each export, and `lose` the reason why one was refused, in another thread.

    An application in this process may block the event loop until its export is answered.
    """
    loop = asyncio.new_event_loop()
    stop = asyncio.Event()
    with ThreadPoolExecutor(1, "otlp") as thread:
        served = thread.submit(loop.run_until_complete, _serve(listener, take, lose, stop))
        served.add_done_callback(lambda _: loop.close())
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            await asyncio.wrap_future(served)


async def _serve(
    listener: socket.socket,
    take: Callable[[Export], None],
    lose: Callable[[str], None],
    stop: asyncio.Event,
) -> None:
    room = asyncio.Semaphore(_READ_AT_ONCE)

    async def handle(request: web.Request) -> web.Response:
        kind = request.content_type
        if kind not in (_JSON, _PROTOBUF):
            raise web.HTTPUnsupportedMediaType(text=f"Send {_PROTOBUF} or {_JSON}")
        # One variable points all of an application's exporters here.
        if not request.path.endswith(("/metrics", "/logs")):
            try:
                async with room, asyncio.timeout(_READ_SECONDS):
                    take(_decoded(await request.read(), request))
            except web.HTTPRequestEntityTooLarge:
                lose(f"was over {MOST_BYTES:,} bytes. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE")
                raise
            except (*_UNREADABLE, OSError):
                lose("could not be read. Send OTLP, with gzip or no compression")
                raise web.HTTPBadRequest(text="This is not OTLP") from None
        return web.Response(body=b"{}" if kind == _JSON else b"", content_type=kind)

    app = web.Application(client_max_size=MOST_BYTES)
    app.router.add_post("/{path:.*}", handle)
    quiet = logging.Logger(__name__, logging.CRITICAL)  # or each try at gRPC prints a traceback
    runner = web.AppRunner(
        app, access_log=None, logger=quiet, auto_decompress=False, shutdown_timeout=0.5
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        await stop.wait()
    finally:
        await runner.cleanup()


def _decoded(body: bytes, request: web.Request) -> Export:
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or deflate
        body = stream.decompress(body, MOST_BYTES + 1)
        if len(body) > MOST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MOST_BYTES, len(body))
        if not stream.eof or stream.unused_data:
            raise ValueError("it is not one whole stream")
    export = Export()
    if request.content_type == _PROTOBUF:
        export.ParseFromString(body)
    else:
        json_format.ParseDict(json.loads(body), export, ignore_unknown_fields=True)
    return export
