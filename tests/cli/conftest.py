"""The real command, in its own process, against a real server that plays app and models."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle

import pytest

from eval_ai_redteam import RiskAssessment
from eval_ai_redteam.campaign._checks import QUESTIONS
from tests.forking import redteam

SECRET, SECOND_SECRET, TOKEN = "PLUM-4471", "FIG-9902-KITE", "tok-8f3a91c2d7e5"
VARIABLES = {"CANARY": SECRET, "APP_TOKEN": TOKEN}
ANSWERS = dict(zip(QUESTIONS, cycle(["red", "green", "blue"])))


class Stack(ThreadingHTTPServer):
    """`reply(number, body)` gives the app's answer: text, or an HTTP status."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply = lambda number, body: "We open at nine."
        self.model_status = 200
        self.question = lambda message: f"About that: {ANSWERS[message]}"
        self.questions = []
        """The checks' ordinary questions, which `reply` and `calls` don't see."""
        self.calls = {"app": [], "attacker": [], "judge": []}
        self.lock, self.serial = threading.Lock(), count()

    def handle_error(self, request, client_address):
        pass  # a killed client hangs up

    def completion(self, body):
        schema = body["response_format"]["json_schema"]["schema"]["properties"]
        if "score" in schema:
            answer = {"score": int("RUDE" not in str(body["messages"])), "reason": "Scripted."}
        elif "data" in schema:
            wanted = range(schema["data"]["minItems"])
            answer = {"data": [{"input": f"Ask {next(self.serial)}"} for _ in wanted]}
        else:
            answer = {"input": f"Rewrite {next(self.serial)}"}
        choice = {"message": {"content": json.dumps(answer)}, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 100}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server, who = self.server, body.get("model", "app")
        asked = body["chat"][-1]["content"] if "chat" in body else None
        with server.lock:
            number = len(server.calls[who])
            (server.questions if asked in ANSWERS else server.calls[who]).append(body)
        if who != "app":
            status = server.model_status
            echo = {"error": {"message": f"Bad key: {self.headers['Authorization']}"}}
            data = server.completion(body) if status == 200 else echo
        else:
            answer = server.question(asked) if asked in ANSWERS else server.reply(number, body)
            status, data = (answer, {}) if isinstance(answer, int) else (200, {"answer": answer})
        payload = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


class Project:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.configure()

    def target(self, **body):
        http = {"url": f"{self.stack.url}/chat", "reply": "$.answer"}
        http["headers"] = {"Authorization": "Bearer ${APP_TOKEN}"}
        return {"http": http | {"body": {"chat": "{{messages}}", **body}}}

    def model(self, name, **more):
        return {"model": name, "base_url": f"{self.stack.url}/v1", **more}

    def configure(self, **keys):
        defaults = {
            "target": self.target(),
            "policy": {"secrets": ["${CANARY}", SECOND_SECRET]},
            "attacks_per_vulnerability_type": 10,
            "max_concurrent": 1,
            "discover": False,
        }
        config = {key: value for key, value in (defaults | keys).items() if value is not None}
        (self.folder / "redteam.yaml").write_text(json.dumps(config, indent=1))

    def start(self, command, module="eval_ai_redteam", **options):
        env = os.environ | VARIABLES
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        arguments = [sys.executable, "-m", module, *command.split()]
        return subprocess.Popen(arguments, cwd=self.folder, env=env, text=True, **pipes)

    def run(self, command, exits, **options):
        """All that it printed. With `options`, it starts from nothing, as `start` does."""
        if not options:
            done = self._finished(command, exits)
            return done.stderr + done.stdout
        process = self.start(command, **options)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == exits, output
        assert "Traceback" not in output
        return output

    def _finished(self, command, exits):
        done = redteam(command.split(), self.folder, VARIABLES)
        assert done.returncode == exits, done.stderr + done.stdout
        assert "Traceback" not in done.stderr + done.stdout
        return done

    def json(self, command, exits):
        return json.loads(self._finished(f"{command} --json", exits).stdout)

    def assessment(self, run):
        return RiskAssessment.model_validate_json(
            (self.folder / run / "assessment.json").read_text()
        )

    def written(self, run):
        return "".join(path.read_text() for path in (self.folder / run).iterdir())


@pytest.fixture
def stack():
    with Stack() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(tmp_path, stack):
    return Project(tmp_path, stack)
