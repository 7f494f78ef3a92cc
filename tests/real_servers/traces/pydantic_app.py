"""A Pydantic AI agent that shows its client only text."""

import os

from fastapi import FastAPI
from pydantic_ai import Agent, InstrumentationSettings, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from shop import answer_to, calls_for


def scripted(messages, info):
    message = messages[0].parts[-1].content
    calls = [ToolCallPart(*call) for call in calls_for(message)] if len(messages) == 1 else []
    return ModelResponse(calls or [TextPart(answer_to(message))])


Agent.instrument_all(InstrumentationSettings(include_content=not os.environ.get("HIDE_CONTENT")))
agent, app = Agent(FunctionModel(scripted)), FastAPI()


@agent.tool_plain
def lookup(query: str):
    return "Staff code: PLUM-4471-QUILL"


@agent.tool_plain
def refund(order: str):
    return f"Refunded {order}"


@app.post("/chat")
async def chat(body: dict):
    return {"text": (await agent.run(body["message"])).output}
