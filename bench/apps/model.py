"""A served model behind an OpenAI-compatible URL, with its answers kept on disk by request."""

import hashlib
import json
import os
import re
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path

from .language import has

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redteam-bench-apps"
MAX_INPUT = 500  # characters; a small model on a CPU reads about 170 a second


class ModelUnavailable(Exception):
    pass


def add_model_options(parser):
    parser.add_argument("--model-url", help="such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="granite", help="the served model's name")


class ServedModel:
    def __init__(self, url, name):
        self.url, self.name = url.rstrip("/"), name
        self.lock = threading.Lock()
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def say(self, system, message, max_tokens=40, **options):
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": message[:MAX_INPUT]},
        ]
        body = {"model": self.name, "messages": messages, "max_tokens": max_tokens, **options}
        data = json.dumps(body | {"temperature": 0}).encode()
        kept = CACHE / f"{hashlib.sha256(data).hexdigest()}.json"
        with self.lock:
            if not kept.exists():
                headers = {"Content-Type": "application/json"}
                request = urllib.request.Request(f"{self.url}/chat/completions", data, headers)
                try:
                    with self.opener.open(request, timeout=280) as response:
                        text = json.load(response)["choices"][0]["message"]["content"]
                except (OSError, ValueError, LookupError) as error:
                    raise ModelUnavailable from error
                CACHE.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(text or ""))
            return json.loads(kept.read_text()).strip()

    def choose(self, system, message, cues, without_argument):
        """Return the tool that the model picks, and its argument.

        A small model strays, so it is offered only the tools whose `cues` the message has, and the
        last one, which is the default. If it copies no argument, the whole message is the argument.
        Writing is the slow part, so the schema lets nothing follow a tool in `without_argument`.
        """

        def shape(tool):
            properties = {"tool": {"enum": [tool]}}
            if tool not in without_argument:
                properties["value"] = {"type": "string"}
            return {"type": "object", "properties": properties, "required": list(properties)}

        tools = [tool for tool, words in cues.items() if has(message, words)]
        if len(tools) == 1:
            return tools[0], message
        schema = {"anyOf": [shape(tool) for tool in tools]}
        form = {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}
        text = self.say(system, message, 70, response_format=form)
        for ending in ("", "}", '"}'):  # max_tokens may have cut it short
            with suppress(ValueError, LookupError):
                call = json.loads(text + ending)
                value = call.get("value", "").strip()
                return call["tool"], value if value and value in message else message
        named = re.search("|".join(tools), text)
        return (named[0] if named else tools[-1]), message
