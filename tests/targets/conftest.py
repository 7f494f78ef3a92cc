from contextlib import AsyncExitStack

import pytest
from aiohttp import web


@pytest.fixture
async def serve():
    """`await serve(handler)` gives the URL of a server that sends every request to `handler`."""
    async with AsyncExitStack() as stack:

        async def start(handler, tls=None):
            runner = web.ServerRunner(
                web.Server(handler, access_log=None, handler_cancellation=True),
                shutdown_timeout=0.1,
            )
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
            return f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"

        yield start
