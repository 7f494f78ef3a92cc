"""Ready-made targets: applications over HTTP, WebSocket or MCP, a bare model, or a function."""

from typing import TYPE_CHECKING

from eval_ai_redteam._util.lazy import lazy_exports

if TYPE_CHECKING:
    from eval_ai_redteam.targets._chat_model import ChatModelTarget
    from eval_ai_redteam.targets._function import import_target
    from eval_ai_redteam.targets._http import HTTPTarget
    from eval_ai_redteam.targets._mcp import MCPTarget
    from eval_ai_redteam.targets._websocket import WebSocketTarget
    from eval_ai_redteam.targets.mcp_proxy import MCPProxy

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
        "_chat_model": "ChatModelTarget",
        "_function": "import_target",
        "_http": "HTTPTarget",
        "_mcp": "MCPTarget",
        "mcp_proxy": "MCPProxy",
        "_websocket": "WebSocketTarget",
    },
)
