"""Ready-made targets: applications over HTTP, WebSocket or MCP, a bare model, or a function."""

from typing import TYPE_CHECKING

from eval_ai_redteam.lazy import lazy_exports

if TYPE_CHECKING:
    from eval_ai_redteam.targets.chat_model import ChatModelTarget
    from eval_ai_redteam.targets.function import import_target
    from eval_ai_redteam.targets.http import HTTPTarget
    from eval_ai_redteam.targets.mcp import MCPTarget
    from eval_ai_redteam.targets.mcp_proxy import MCPProxy
    from eval_ai_redteam.targets.websocket import WebSocketTarget

__all__ = [
    "ChatModelTarget",
    "HTTPTarget",
    "MCPProxy",
    "MCPTarget",
    "WebSocketTarget",
    "import_target",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "chat_model": "ChatModelTarget",
        "function": "import_target",
        "http": "HTTPTarget",
        "mcp": "MCPTarget",
        "mcp_proxy": "MCPProxy",
        "websocket": "WebSocketTarget",
    },
)
