import asyncio
import time

import pytest
from aiohttp import web

from tests.distributed.loopback import Loopback


@pytest.fixture(scope="session")
def dask(tmp_path_factory):
    """Two workers. A test that kills one starts its own."""
    with Loopback(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.add_workers(2)
        yield cluster


class Application:
    """Counts what reaches it. `answer` may return a reply's text, or a whole response."""

    def __init__(self):
        self.bodies, self.arrivals = [], []
        self.in_flight = self.peak = 0
        self.delay = 0.01

    async def answer(self, request, body):
        return "I can't help with that."

    async def handle(self, request):
        body = await request.json()
        self.bodies.append(body)
        self.arrivals.append(time.monotonic())
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
            reply = await self.answer(request, body)
        finally:
            self.in_flight -= 1
        return web.json_response({"answer": reply}) if isinstance(reply, str) else reply


@pytest.fixture
async def app():
    application, server = Application(), web.Application()
    server.router.add_post("/", application.handle)
    runner = web.AppRunner(server, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    application.url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
    yield application
    await runner.cleanup()
