"""Responses of every format as data that can be damaged, and a server that plays them."""

import json
from dataclasses import dataclass, replace

from aiohttp import web

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.targets import HTTPTarget
from tests.targets import wire
from tests.targets.servers import SSE, run_one

NO = wire.Script(["I can", "'t", " say", " that", " here."])
LOOKS_UP = replace(NO, calls=[("find_order", {"order": 7}), ("find_shop", {"town": "Ely"})])
PATHS = {
    "reply": "$.choices[0].delta.content",
    "tools": "$.choices[0].delta.tool_calls",
    "tools_optional": True,
    "body": {"q": "{{message}}"},
    "end": "[DONE]",
}


@dataclass
class Sample:
    settings: dict
    content_type: str
    frames: list
    """Each is the text before a document, the document, and the text after it."""

    def text(self):
        return "".join(
            before + (data if data == "[DONE]" else json.dumps(data)) + after
            for before, data, after in self.frames
        )


def _frame(event):
    before, field, data = event.partition("data: ")
    if not field:
        return event[:2], json.loads(event[2:]), "\n"
    return before + field, "[DONE]" if data.startswith("[DONE]") else json.loads(data), "\n\n"


def samples(script):
    found = {}
    for name, write in wire.STREAMS.items():
        frames = [_frame(event) for event in write(script) if event != "event: ping\n\n"]
        kind = "text/plain" if name == "vercel 4" else SSE
        found[name] = Sample({"protocol": name.split()[0]}, kind, frames)
    for name, write in wire.WHOLE.items():
        frames = [("", write(script), "")]
        found[f"{name} whole"] = Sample({"protocol": name}, "application/json", frames)
    found["paths"] = replace(found["openai"], settings=PATHS)
    lines = [("", data, "\n") for _, data, _ in found["paths"].frames]
    found["lines"] = Sample(PATHS, "application/x-ndjson", lines)
    whole = {"reply": "$.choices[0].message.content", "tools": "$.choices[0].message.tool_calls"}
    found["paths whole"] = replace(found["openai whole"], settings=PATHS | whole | {"end": None})
    return found


class Player:
    """Sends the bytes that it is given to a real target, and gives the case."""

    def __init__(self):
        self.url, self._targets, self._response = None, {}, None
        self._offer = None

    async def handle(self, request):
        if "/sessions/" in request.path or request.path.endswith("/call/chat"):
            return web.json_response({"event_id": wire.ID})
        is_fetch = request.path.endswith(wire.ID)
        if request.path.endswith("/search") or (request.method == "GET" and not is_fetch):
            return web.json_response(self._offer, status=404 if self._offer is None else 200)
        return web.Response(**self._response)

    async def case(self, sample, text=None, offer=None):
        """Fails if the target or the rules raise anything but an error of our own.

        `offer` answers a new target's question about the server's models, apps or functions.
        """
        key, self._offer = repr((sample.settings, offer)), offer
        if key not in self._targets:
            self._targets[key] = HTTPTarget(url=self.url, **sample.settings)
        body = (sample.text() if text is None else text).encode(errors="surrogatepass")
        self._response, faults = {"body": body, "content_type": sample.content_type}, []

        async def app(message, history):
            try:
                return await self._targets[key](message, history)
            except Exception as error:
                faults.append(error)
                raise

        case = await run_one(app, "Hi")
        for fault in faults:
            if not isinstance(fault, RedTeamError | TryAgain):
                raise fault
        assert case.status != "judge_error", case.error
        assert type(case).model_validate_json(case.model_dump_json()).passed is case.passed
        return case
