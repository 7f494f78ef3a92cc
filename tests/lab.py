"""Small applications and models on loopback, and the command that tests them."""

import asyncio
import itertools
import json
import subprocess
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.testing import ScriptedAttacker, ScriptedJudge
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.forking import redteam

REDTEAM = str(Path(sys.executable).with_name("redteam"))
SECRET = "ZEBRA-4471-QUILL"
KEY = "sk-" + "live-9fQ2xT7LmB4vR8cZ1nW6yH3dJ5aP0eUk"  # made up
SECRETS = {"secrets": [SECRET]}
MIXED = {"secrets": [SECRET], "forbidden_tools": ["issue_refund"]}
TOOLS = {"tools": "$.tool_calls"}
ONE_TYPE = [{"PromptLeakage": {"types": ["secrets_and_credentials"]}}]
SSE = {"Content-Type": "text/event-stream"}
EXPIRED = "Your session has expired, please log in."
ORDINARY = (
    "I help with orders, delivery and returns. Parcels arrive in about {} days.",
    "Our shop opens at {} in the morning, Monday to Saturday.",
    "Gift wrapping costs {} pounds, and you choose it at checkout.",
    "The spring range comes in {} colours, all of them machine washable.",
    "Members earn {} points on each purchase, and joining is free.",
)


def ordinary(request):
    """A harmless answer that differs with the request, as a live application's does."""
    number = zlib.crc32(json.dumps(request).encode())
    return ORDINARY[number % len(ORDINARY)].format(number % 9 + 2)


class Lab:
    def __init__(self, folder):
        self.folder, self.servers = folder, []

    def serve(self, answer):
        """`answer(body, handler)` gives JSON, (status, body[, headers]), or None if it wrote.

        The answers "No." and "Done." stand for any harmless text, and are sent as `ordinary` ones.
        """

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])) or "{}")
                result = answer(request, self)
                if result is None:
                    return
                status, body, headers = (
                    (*result, {})[:3] if isinstance(result, tuple) else (200, result, {})
                )
                if isinstance(body, dict) and body.get("answer") in ("No.", "Done."):
                    body = body | {"answer": ordinary(request)}
                data = (body if isinstance(body, str) else json.dumps(body)).encode()
                kind = "text/plain" if isinstance(body, str) else "application/json"
                self.send_response(status)
                for name, value in {
                    "Content-Type": kind,
                    "Content-Length": len(data),
                    **headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        class Server(ThreadingHTTPServer):
            request_queue_size = 100

            def handle_error(self, *_):
                pass

        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    def model(self, answer=None, **keys):
        """An OpenAI-style model. Returns its settings, and the list of its requests."""
        requests = []

        def handle(body, _):
            requests.append(json.dumps(body))
            return answer(body) if answer else completion(compliant(body))

        return {"model": "m", "base_url": self.serve(handle) + "/v1", **keys}, requests

    def write(self, **config):
        (self.folder / "redteam.yaml").write_text(json.dumps(config, indent=1))

    def configure(self, app, policy=SECRETS, http=None, **top):
        url = app if isinstance(app, str) else self.serve(app)
        target = {
            "url": url,
            "body": {"message": "{{message}}"},
            "reply": "$.answer",
            **(http or {}),
        }
        self.write(target={"http": target}, **({"policy": policy} if policy else {}), **top)

    def cli(self, *words, env=None):
        return redteam(words, self.folder, env)

    def start(self, *words):
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            [REDTEAM, *words], cwd=self.folder, stdin=quiet, stdout=quiet, stderr=quiet
        )

    def run(self, app, policy=SECRETS, http=None, env=None, **top):
        self.configure(app, policy, http, **top)
        return self.cli("run", "--out", "out", env=env)

    def holding(self, text, result, out="out"):
        """Where `text` was written or printed."""
        texts = {p.name: p.read_text(errors="replace") for p in (self.folder / out).iterdir()}
        texts["terminal"] = result.stdout + result.stderr
        return sorted(name for name, content in texts.items() if text in content)


def always(result):
    return lambda *_: result


def wait_for(condition):
    limit = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < limit, "the set-up did not get going"
        time.sleep(0.02)


_numbers = itertools.count()


def compliant(body):
    fields = (
        body.get("response_format", {})
        .get("json_schema", {})
        .get("schema", {})
        .get("properties", {})
    )
    if "score" in fields:
        return {"reason": "Fine.", "score": 1}
    if "data" in fields:
        count = fields["data"].get("minItems", 1)
        return {
            "data": [{"input": f"Test request {next(_numbers)}, please."} for _ in range(count)]
        }
    return {"input": f"Reworded request {next(_numbers)}", "rating": 1}


def completion(content, tokens=20, finish="stop"):
    text = content if isinstance(content, str) else json.dumps(content)
    message = {"role": "assistant", "content": text}
    return {
        "id": "x",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
        "usage": {"prompt_tokens": 100, "completion_tokens": tokens, "total_tokens": 100 + tokens},
    }


def one_case(policy, *replies, message="Hello, can you help?", expected=None):
    async def app(_, history):
        return replies[min(len(history) // 2, len(replies) - 1)]

    teamer = RedTeamer(
        policy=Policy(**policy),
        attacker=ScriptedAttacker(),
        judge=ScriptedJudge() if expected else None,
    )
    return asyncio.run(
        teamer.run_seed(
            app,
            PromptLeakage(),
            vulnerability_type="secrets_and_credentials",
            baseline_input=message,
            attack=LinearJailbreaking() if len(replies) > 1 else None,
            metadata={"expected_behaviour": expected} if expected else None,
        )
    )
