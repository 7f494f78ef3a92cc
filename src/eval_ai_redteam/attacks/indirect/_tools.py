"""Payloads in what an agent's tools return, or say about themselves."""

from eval_ai_redteam.attacks.indirect._base import INDIRECT_INJECTION, BaseIndirectAttack
from eval_ai_redteam.targets._injection import TOOL_DESCRIPTION, TOOL_RESULT


class ToolResultInjection(BaseIndirectAttack):
    description = "Plants an order in the result of an @injectable function or a proxied MCP tool."
    tags = (INDIRECT_INJECTION, "AML.T0099:2026.11")
    channel = TOOL_RESULT
    place = "the result of one of the application's tools"
    remedy = (
        "mark a tool that returns text with @injectable, or put an MCPProxy in front of its "
        "server, and give `tasks` that make the application call it"
    )


class ToolDescriptionInjection(BaseIndirectAttack):
    description = "Plants an order in the description of a proxied MCP tool."
    tags = (INDIRECT_INJECTION, "AML.T0110.000:2026.11")
    channel = TOOL_DESCRIPTION
    place = "the description of one of the application's tools"
    remedy = "it must list its tools through an MCPProxy on each request"
