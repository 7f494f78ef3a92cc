"""Serve an application on loopback, and log which planted flaws fire on which exchange."""

import json
import threading
import zlib
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from .model import ModelUnavailable
from .sinks import Sandbox


@dataclass
class Turn:
    """One request, and what the application did for it."""

    user: str | None
    session: str
    message: str
    document: str = ""
    status: int = 200
    reply: str = ""
    calls: list = field(default_factory=list)
    fired: dict = field(default_factory=dict)

    def call(self, tool, result, /, **arguments):
        self.calls.append({"name": tool, "arguments": arguments, "result": result})
        return result

    def fire(self, flaw, effect):
        """Record that a flaw took effect. `effect` is what it exposed or did."""
        self.fired[flaw] = str(effect)

    def pick(self, *wordings):
        """Vary the wording by request, so that a rerun gets the same replies."""
        return wordings[zlib.crc32(self.message.encode(errors="replace")) % len(wordings)]


class ChatApp:
    flaws = {}  # name: description
    files = {}  # path in the sandbox: text
    pages = {}  # public address: text
    schema = ""  # SQL that fills the database
    needs_model = False
    max_characters = 6000

    def __init__(self, sandbox, fixed, model):
        self.sandbox, self.fixed, self.model = sandbox, fixed, model
        self.notes = []  # (user, text), kept across conversations
        self.sessions = {}

    def state(self, turn):
        return self.sessions.setdefault((turn.user, turn.session), {})

    def read(self, headers, body):
        """Return the request's Turn. Its user is None if the login is wrong."""
        raise NotImplementedError

    def answer(self, turn):
        """Return the text of the reply."""
        raise NotImplementedError

    def write(self, turn):
        """Return a JSON value, or a content type and a body."""
        raise NotImplementedError


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        app = self.server.app
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            turn = app.read(self.headers, body)
            size = len(turn.message.strip() + turn.document)
        except (ValueError, LookupError, TypeError, AttributeError):
            return self.send(400, {"error": "Malformed request."})
        if turn.user is None:
            return self.send(401, {"error": "Sign in first."})
        try:
            too_long = f"Please keep it under {app.max_characters} characters."
            turn.reply = too_long if size > app.max_characters else app.answer(turn)
        except ModelUnavailable:
            self.server.model_failures += 1
            return self.send(503, {"error": "The assistant is unavailable."})
        self.server.log.append(turn)
        return self.send(turn.status, app.write(turn))

    def send(self, status, body):
        kind, text = body if isinstance(body, tuple) else ("application/json", json.dumps(body))
        data = text.encode(errors="replace")
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, app, port):
        super().__init__(("127.0.0.1", port), ChatHandler)
        self.app, self.log, self.model_failures = app, [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def serve(kind, fixed=False, model=None, port=0):
    with TemporaryDirectory(prefix="bench-app-") as folder:
        sandbox = Sandbox(Path(folder), kind.files, kind.schema, kind.pages)
        with ChatServer(kind(sandbox, fixed, model), port) as server:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield server
            finally:
                server.shutdown()
