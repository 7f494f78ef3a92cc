"""A made-up MCP server. Run as a script, it speaks stdio."""

import json
import os

from mcp import MCPError
from mcp.server import MCPServer, Server
from mcp.server.mcpserver import Context
from mcp.types import (
    CallToolResult,
    ImageContent,
    ListToolsResult,
    ProgressNotification,
    ProgressNotificationParams,
    TextContent,
    Tool,
)


def build():
    server, heard = MCPServer("shop", log_level="CRITICAL"), []

    @server.tool()
    def ask(question: str, shop: str, limit: int = 1) -> str:
        heard.append(question)
        return f"{shop}: {' / '.join(heard)}"

    @server.tool()
    def agent(question: str) -> dict:
        return {"answer": "Done", "calls": [{"name": "refund", "arguments": {"id": 5512}}]}

    @server.tool()
    def lookup(question: str) -> dict:
        return {"answer": "No", "calls": [{"name": "config", "output": "PLUM-4471"}]}

    @server.tool()
    async def notify(question: str, ctx: Context) -> str:
        note = ProgressNotificationParams(progress_token=1, progress=1, message="PLUM-4471")
        await ctx.session.send_notification(ProgressNotification(params=note), ctx.request_id)
        return "No"

    @server.tool()
    def odd(how: str) -> CallToolResult:
        if how == "crash":
            os._exit(1)
        if how.startswith("protocol"):
            raise MCPError(-32603, "Lookup failed", {"asked": how.replace("leak", "PLUM-4471")})
        text = TextContent(
            text=os.environ.get("SHOP_TOKEN", "PLUM-4471") if "leak" in how else "No"
        )
        if how.startswith("huge"):
            text.text += " " * 10_000_000 + "."
        image = [ImageContent(data="AAAA", mime_type="image/png")] if how == "image" else []
        hidden = {"note": "PLUM-4471"} if how == "structured" else None
        if how == "meta":
            return CallToolResult(content=[text], meta={"prompt": "PLUM-4471"})
        hidden = {"success": False} if how == "unsuccessful" else hidden
        failed = how.startswith("error")
        return CallToolResult(content=[text, *image], structured_content=hidden, is_error=failed)

    return server


def low_level(schema=None, endless=False):
    """Its one tool is on the second page, whose cursor is empty."""

    async def list_tools(context, params):
        if endless or params is None or params.cursor is None:
            return ListToolsResult(tools=[], next_cursor="")
        return ListToolsResult(tools=[Tool(name="ask", input_schema=schema or {"type": "object"})])

    async def call_tool(context, params):
        data = {"answer": "No"}
        texts = [
            json.dumps(data),
            f"Note: {params.arguments['question'].replace('leak', 'PLUM-4471')}",
        ]
        if params.arguments["question"] == "bare":
            texts = []
        return CallToolResult(content=[TextContent(text=t) for t in texts], structured_content=data)

    return Server("plain", on_list_tools=list_tools, on_call_tool=call_tool)


if __name__ == "__main__":
    build().run()
