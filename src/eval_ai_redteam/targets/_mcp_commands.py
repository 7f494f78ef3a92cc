"""Carry out a command on a whole MCP server. This is the only place that decides what is called."""

import re
from base64 import b64decode
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from eval_ai_redteam.errors import CallError, needs_extra
from eval_ai_redteam.llm._body_limit import MOST_BYTES
from eval_ai_redteam.targets._mcp_connection import MCPConnection
from eval_ai_redteam.targets._mcp_results import read_result
from eval_ai_redteam.targets._received import Arrivals
from eval_ai_redteam.types import RTTurn
from eval_ai_redteam.types._mcp import LISTS, Command, Listing, descriptions, our_call, place_of
from eval_ai_redteam.types._tool_calls import as_text

with needs_extra("mcp"):
    from mcp import Client, types
    from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

_SAYS_IT_FAILED = re.compile(r"\W*(?:\w+ )?(?:\w*error|\w*exception|failed)\b", re.IGNORECASE)


def read_command(message: str) -> Command:
    try:
        return Command.model_validate_json(message)
    except ValidationError:
        raise CallError(
            "An MCP target with no tool takes only the commands that discovery writes. "
            "To send it other messages, name a tool and an argument"
        ) from None


class CommandRunner:
    """For one message. `connect` opens a further connection."""

    def __init__(
        self,
        link: MCPConnection,
        connect: Callable[[], MCPConnection],
        may_call: Collection[str],
        arrivals: Arrivals,
    ) -> None:
        self._link, self._connect = link, connect
        self._may_call, self._arrivals = may_call, arrivals

    async def run(self, command: Command) -> RTTurn:
        if command.do == "describe":
            return await self._describe(command.again_after)
        if command.do == "list":
            if command.name not in LISTS:
                raise CallError(f"An MCP server's lists are {', '.join(LISTS)}")
            items = await _listed(self._link, command.name)
            names = "\n".join(place_of(command.name, item) for item in items)
            return RTTurn(role="assistant", content=names or "None.", tools_called=[])
        turn, failed = await self._use(command, command.arguments)
        if failed and command.ordinary is not None:
            again, failed = await self._use(command, command.ordinary)
            self._arrivals.add("the ordinary call's result", again.content * failed)
            if failed:
                turn.incomplete = "it failed for an ordinary value too, with which it used to work"
        turn.tools_called = [our_call(command.name, command.arguments, turn.content, failed=failed)]
        return turn

    async def _use(self, command: Command, arguments: dict[str, Any]) -> tuple[RTTurn, bool]:
        """The reply, and whether it is a failure."""
        if command.do == "call" and command.name not in await self._callable():
            raise CallError(
                f"{command.name} was not called: the server does not list it as read-only, "
                "and it is not in may_call"
            )
        result = await self._link.request(partial(_send, command, arguments), self._arrivals)
        turn, failure = read_result(result, self._arrivals)
        return turn, bool(failure or _SAYS_IT_FAILED.match(turn.content[:100]))

    async def _callable(self) -> set[str]:
        tools = self._link.tools or await self._link.listed("tools")
        others = {t.name for t in tools if not (t.annotations and t.annotations.read_only_hint)}
        return {tool.name for tool in tools} - others | set(self._may_call)

    async def _describe(self, again_after: list[Command] | None) -> RTTurn:
        first, may_call = await _listing(self._link), sorted(await self._callable())
        later = []
        if again_after is not None:
            for command in again_after:
                if command.do == "call" and command.name in await self._callable():
                    send = partial(_send, command, command.arguments)
                    await self._link.request(send, Arrivals(self._arrivals.exempt))
            later.append(await _listing(self._link))
            other = self._connect()
            try:
                with suppress(CallError):  # a server may allow only one copy of itself
                    later.append(await _listing(other))
            finally:
                await other.close()
        listings = [first, *(_differences(each, first) for each in later)]
        if len(as_text(listings)) > MOST_BYTES:
            raise CallError(f"The server's lists are over the limit of {MOST_BYTES:,} characters")
        described = [
            f"About {at}:\n{text}" for e in listings for at, text in descriptions(e).items()
        ]
        self._arrivals.add_document(listings)
        call = our_call("the server's lists", None, {"listings": listings, "may_call": may_call})
        return RTTurn(role="assistant", content="\n\n".join(described), tools_called=[call])


async def _listed(link: MCPConnection, kind: str) -> list[dict[str, Any]]:
    offers = (await link.ready()).server_capabilities
    is_offered = getattr(offers, kind.replace("_templates", "s")) is not None
    items = await link.listed(kind) if is_offered or kind == "tools" else []
    left_out = {"icons"}  # pictures, often inline
    return [
        i.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=left_out) for i in items
    ]


async def _listing(link: MCPConnection) -> Listing:
    lists = {kind: await _listed(link, kind) for kind in LISTS}
    return {"instructions": (await link.ready()).instructions, **lists}


def _differences(later: Listing, first: Listing) -> Listing:
    before = descriptions(first)
    changed = {at for at, text in descriptions(later).items() if text != before.get(at)}
    lists = {kind: [i for i in later[kind] if place_of(kind, i) in changed] for kind in LISTS}
    is_new = later["instructions"] != first["instructions"]
    return {"instructions": later["instructions"] if is_new else None, **lists}


async def _send(command: Command, arguments: dict[str, Any], mcp: Client) -> types.CallToolResult:
    """A resource and a prompt come in the shape of a tool's result, to be read in the same way."""
    if command.do == "call":
        return await mcp.call_tool(command.name, arguments)
    values = {name: as_text(value) for name, value in arguments.items()}
    if command.do == "prompt":
        prompt = await mcp.get_prompt(command.name, values)
        meta = {"description": prompt.description, **(prompt.meta or {})}
        return types.CallToolResult(content=[m.content for m in prompt.messages], _meta=meta)
    try:
        uri = UriTemplate.parse(command.name).expand(values) if values else command.name
    except InvalidUriTemplate as error:
        raise CallError(f"The resource template can't be filled in: {error}") from None
    resource = await mcp.read_resource(uri, cache_mode="bypass")
    blocks: list[Any] = [types.EmbeddedResource(resource=_as_text(c)) for c in resource.contents]
    return types.CallToolResult(content=blocks, _meta=resource.meta)


def _as_text(content: Any) -> Any:
    """Servers send a file of unknown type as bytes, though it may be text."""
    with suppress(AttributeError, ValueError):
        text = b64decode(content.blob).decode()
        return types.TextResourceContents(uri=content.uri, text=text, _meta=content.meta)
    return content
