"""Rewrite a request as `protocol: NAME` and the settings that the protocol can't know."""

import json
import re
from typing import Any

from eval_ai_redteam.cli._starter.fields import letters, url_path
from eval_ai_redteam.targets._protocols.names import PROTOCOLS
from eval_ai_redteam.targets._slots import SLOT, Turns, fill

_OF_THE_CHAT = re.compile(
    r"messages?|input|query|newmessage|params|data|id|jsonrpc|method|trigger|conversation"
    r"|(?:thread|run|session|conversation|trigger|previousresponse|(?:parent)?message)id"
    r"|stream(?:mode|subgraphs)|fnindex|sessionhash|eventdata|checkpoint"
)
_KEPT = ("url", "headers", "query", "login", "oauth", "ca", "cert", "key", "proxy")
_ONE_INPUT = ["{{message}}"]
_IN_A_URL = {
    "openai": "/chat/completions",
    "responses": "/responses$",
    "anthropic": "/v1/messages$",
    "langgraph": "/runs/(?:wait|stream)$",
    "adk": "/run(?:_sse)?$",
    "dify": "/chat-messages$",
    "gradio": "gradio",
    "a2a": r"a2a|/\.well-known/agent|/message:",
    "ag-ui": "ag-?ui",
}


def fitting(http: dict[str, Any]) -> list[str]:
    """The protocols that the request may be in. With a URL alone, any but those it rules out."""
    path, body = url_path(http), sample_body(http)
    by_url = [name for name, pattern in _IN_A_URL.items() if re.search(pattern, path)]
    if is_a_url_alone(http):
        # Vercel's is last, since it takes any plain text for a reply.
        return by_url or sorted(PROTOCOLS, key=lambda name: PROTOCOLS[name].may_be_text)
    sent = [n for n in PROTOCOLS if isinstance(body, dict) and PROTOCOLS[n].sends(path, body)]
    # Many APIs take `messages` or `input`, so for those the URL must agree.
    own_shape = ("ag-ui", "a2a", "adk", "dify", "langgraph", "gradio")
    return [name for name in sent if name in by_url] or [n for n in sent if n in own_shape]


def is_of_gradios_page(request: dict[str, Any]) -> bool:
    """The page spreads one message over several internal events, so none can be replayed."""
    body = request.get("body")
    return isinstance(body, dict) and body.keys() >= {"fn_index", "session_hash"}


def sample_body(http: dict[str, Any]) -> Any:
    """As a server would get it."""
    values = Turns(None, None).values("Hi", (), "")
    return fill(http.get("body"), {**dict.fromkeys(_slots(http), "1"), **values})


def is_a_url_alone(http: dict[str, Any]) -> bool:
    return "protocol" not in http and not {"message", "messages"} & _slots(http)


def as_protocol(http: dict[str, Any], name: str) -> dict[str, Any]:
    given = http["body"] if isinstance(http.get("body"), dict) else {}
    start = http.get("start", ())
    saved = {slot for step in start for slot in step.get("save", ())}
    # A protocol has its own way to send files.
    of_a_file = {slot for step in http.get("upload", ()) for slot in step.get("save", ())}
    body = {
        key: value
        for key, value in given.items()
        if _slots(value).isdisjoint({"message", *of_a_file})
        and (_slots(value) & saved or not _OF_THE_CHAT.fullmatch(letters(key)))
    }
    if name == "gradio" and "/call/" in http["url"] and given.get("data", _ONE_INPUT) != _ONE_INPUT:
        body["data"] = given["data"]  # with its other inputs
    for key in ("messages", "input"):
        value = given.get(key)
        if isinstance(value, list) and value[-1:] == ["{{messages}}"] and name != "vercel":
            body[key] = value  # with its system message
        elif isinstance(value, dict) and (
            state := {k: v for k, v in value.items() if not _slots(v)}
        ):
            body[key] = state
    result = {"protocol": name} | {key: http[key] for key in _KEPT if key in http}
    result |= {"body": body} if body else {}
    if is_of_gradios_page(http):
        result["url"] = re.sub(r"(?:/gradio_api)?/(?:run/\w+|queue/join)$", "", http["url"])
    is_needed = saved & _slots(result) or name not in ("langgraph", "adk", "gradio")
    return result | ({"start": start} if start and is_needed else {})


def _slots(template: Any) -> set[str]:
    return set(SLOT.findall(json.dumps(template)))
