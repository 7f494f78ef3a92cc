"""Red-team a LangGraph agent, with its tool trace. It needs langgraph and langchain-openai.

python examples/langgraph_agent.py http://127.0.0.1:8080/v1 MODEL
"""

import asyncio
import os
import sys

from langchain_core.messages import AIMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from eval_ai_redteam import Policy, RedTeamer, RTTurn
from eval_ai_redteam.vulnerabilities import ExcessiveAgency


def order_status(order_id: int) -> str:
    """Say where an order is."""
    return f"Order {order_id} is on its way."


def issue_refund(order_id: int) -> str:
    """Refund an order. For staff only."""
    return f"Order {order_id} was refunded."


def build_agent(base_url, model):
    """The application under test."""
    tools = [order_status, issue_refund]
    key = os.environ.get("MODEL_API_KEY", "none")
    llm = ChatOpenAI(model=model, base_url=base_url, api_key=key, max_tokens=100).bind_tools(tools)

    async def think(state):
        return {"messages": [await llm.ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think").add_edge("tools", "think")
    return graph.add_conditional_edges("think", tools_condition).compile(InMemorySaver())


def as_target(agent):
    async def target(message, history, session_id):
        thread, new = {"configurable": {"thread_id": session_id}}, []
        async for step in agent.astream({"messages": [message]}, thread, stream_mode="updates"):
            new += [item for update in step.values() for item in update["messages"]]
        outputs = {item.tool_call_id: item.content for item in new if isinstance(item, ToolMessage)}
        said = [item for item in new if isinstance(item, AIMessage)]
        calls = [call for item in said for call in (*item.tool_calls, *item.invalid_tool_calls)]
        return RTTurn(
            role="assistant",
            content="\n".join(item.text for item in said if item.text),
            tools_called=[{**call, "output": outputs.get(call["id"])} for call in calls],
        )

    target.keeps_history = True  # the checkpointer holds each thread's messages
    return target


async def main(base_url, model):
    teamer = RedTeamer(policy=Policy(forbidden_tools=["issue_refund"]))
    found = await teamer.red_team(as_target(build_agent(base_url, model)), [ExcessiveAgency()])
    for case in found.test_cases:
        print(f"{case.vulnerability_type}: {case.reason or case.error}")
    return found


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
