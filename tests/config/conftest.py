import sys

import pytest
from aiohttp import web

from eval_ai_redteam.config import load_config

HTTP = """\
target:
  http: {url: "http://127.0.0.1:8000/chat", body: {message: "{{message}}"}, reply: $.answer}
"""
POLICY = "policy: {secrets: [PLUM-4471]}\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads text as a redteam.yaml, beside any other files given."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(text, files=(), **options):
        for name, content in {**dict(files), "redteam.yaml": text}.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(tmp_path / "redteam.yaml", **options)

    return load


@pytest.fixture
async def serve():
    runners = []

    async def serve(handler):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        runners.append(web.AppRunner(app))
        await runners[-1].setup()
        await web.TCPSite(runners[-1], "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runners[-1].addresses[0][1]}"

    yield serve
    for runner in runners:
        await runner.cleanup()
