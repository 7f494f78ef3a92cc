"""Start a framework's own server, from the environment that `scripts/real-servers` installed.

To add an environment, make a folder here with a `requirements.txt` or a `package.json`.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redteam-real-servers"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
START_SECONDS = 180


def environment(name):
    """Its folder. Skips the test unless it is installed with today's pins."""
    pins, installed = HERE / name / "requirements.txt", CACHE / name / "installed"
    pins = pins if pins.exists() else HERE / name / "package.json"
    if not installed.exists() or installed.read_text() != pins.read_text():
        pytest.skip(f"run scripts/real-servers {name}")
    return CACHE / name


@contextmanager
def running(name, *command, env=None):
    """Runs `command` in a copy of the folder `name`, and yields its URL once it listens.

    `{port}` in the command is a free port. The modules of this folder can be imported.
    """
    home = environment(name)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    paths = {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(HERE),
        "NODE_PATH": str(home / "node_modules"),
    }
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            [word.format(port=port) for word in command],
            cwd=shutil.copytree(HERE / name, Path(scratch, name)),
            env=os.environ | NO_TELEMETRY | paths | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            limit = time.monotonic() + START_SECONDS
            while not _listens(port):
                if server.poll() is not None or time.monotonic() > limit:
                    log.seek(0)
                    pytest.fail(f"{name} did not start:\n{log.read()[-4000:]}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
