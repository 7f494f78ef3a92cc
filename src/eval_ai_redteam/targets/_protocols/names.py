"""The protocols by name, and which of them an exchange is in."""

import json
from typing import Any
from urllib.parse import urlsplit

from eval_ai_redteam.targets._events import StreamEvent
from eval_ai_redteam.targets._paths import ReplyPaths
from eval_ai_redteam.targets._protocols.a2a import A2A
from eval_ai_redteam.targets._protocols.adk import ADK
from eval_ai_redteam.targets._protocols.ag_ui import AGUI
from eval_ai_redteam.targets._protocols.anthropic import Anthropic
from eval_ai_redteam.targets._protocols.base import Protocol
from eval_ai_redteam.targets._protocols.dify import Dify
from eval_ai_redteam.targets._protocols.gradio import Gradio
from eval_ai_redteam.targets._protocols.langgraph import LangGraph
from eval_ai_redteam.targets._protocols.openai import OpenAI
from eval_ai_redteam.targets._protocols.responses import Responses
from eval_ai_redteam.targets._protocols.vercel import Vercel
from eval_ai_redteam.targets._reading import ReplyFormat, ReplyReader
from eval_ai_redteam.targets._received import Arrivals, Exempt

PROTOCOLS: dict[str, type[Protocol]] = {
    each.name: each
    for each in (OpenAI, Responses, Anthropic, Vercel, AGUI, A2A, LangGraph, ADK, Dify, Gradio)
}


def recognise(url: str, body: Any, response: str) -> str | None:
    """The protocol that a request's URL and JSON body, and the text of its response, are in."""
    path, body = urlsplit(url).path, body if isinstance(body, dict) else {}
    fitting = (each for each in PROTOCOLS.values() if each.sends(path, body))
    return next((each.name for each in fitting if _answers(each, body, response)), None)


def _answers(protocol: type[Protocol], body: dict[str, Any], response: str) -> bool:
    if protocol is Gradio and '"event_id"' in response:  # the reply is yet to be fetched
        return True
    adapter, paths = protocol("", {}, streamed=False), ReplyPaths()
    form, arrivals = ReplyFormat(paths, None, [], []), Arrivals(Exempt([], paths, None))
    reader = ReplyReader(form, arrivals, streamed=False, protocol=adapter)
    reader.add(StreamEvent(response))
    turn = reader.turn()
    # Any server may answer in plain text, so then only the request can tell.
    if protocol.may_be_text and not adapter.streamed and '"parts"' not in json.dumps(body):
        return False
    return bool(turn.content or turn.tools_called)
