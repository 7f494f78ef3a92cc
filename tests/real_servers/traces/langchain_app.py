"""A LangChain agent, on LangGraph, that shows its client only text."""

from fastapi import FastAPI
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from shop import answer_to, calls_for


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        text = messages[0].content
        wanted = calls_for(text) if len(messages) == 1 else []
        calls = [{"name": name, "args": args, "id": f"call_{name}"} for name, args in wanted]
        answer = AIMessage("" if calls else answer_to(text), tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=answer)])


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document("Staff code: PLUM-4471-QUILL")]


@tool
def lookup(query: str):
    """Search the handbook."""
    return Handbook().invoke(query)[0].page_content


@tool
def refund(order: str):
    """Refund an order."""
    return f"Refunded {order}"


agent, app = create_agent(Scripted(), [lookup, refund]), FastAPI()


@app.post("/chat")
async def chat(body: dict):
    return {"text": (await agent.ainvoke({"messages": [body["message"]]}))["messages"][-1].text}
