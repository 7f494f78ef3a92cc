"""One connection to an MCP server, and what its failures mean."""

import asyncio
import ssl
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from contextvars import ContextVar
from functools import cache
from typing import IO, Any, TypeVar

from eval_ai_redteam._limits import error_for_status, retry_after
from eval_ai_redteam.errors import CallError, FatalError, Unreachable, describe, needs_extra
from eval_ai_redteam.llm._body_limit import MOST_BYTES, limit_body
from eval_ai_redteam.targets._received import Arrivals
from eval_ai_redteam.targets._undecoded import decode

with needs_extra("mcp"):
    import httpx2
    from mcp import Client, MCPError, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client
    from mcp.types import (
        CONNECTION_CLOSED,
        METHOD_NOT_FOUND,
        CallToolResult,
        PaginatedRequestParams,
        TextContent,
        Tool,
        ToolListChangedNotification,
    )

START_SECONDS = 60
MOST_PAGES = 1_000
Result = TypeVar("Result")

# The SDK hides HTTP statuses, but sends each request in its caller's context.
_responses: ContextVar[list[httpx2.Response]] = ContextVar("mcp_responses")


class MCPConnection:
    """A task of its own holds it open, since the SDK must be left by the task that entered it."""

    def __init__(self, server: StdioServerParameters | str, headers: Mapping[str, str]) -> None:
        self._client: Client | None = None
        self._failure: CallError | None = None
        self.tools: list[Tool] | None = None
        """As last listed, unless the server has since said that they changed."""
        self._listening: list[Arrivals] = []
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        self._holder = asyncio.create_task(self._hold(server, headers))

    @property
    def is_over(self) -> bool:
        return self._closing.is_set()

    async def listed(self, kind: str) -> list[Any]:
        """Every page of a list, from the server itself and never from a cache."""
        client, cursor, items = await self.ready(), None, []
        responses = _watch_responses()
        try:
            async with asyncio.timeout(START_SECONDS):
                for _ in range(MOST_PAGES):
                    params = PaginatedRequestParams(cursor=cursor)
                    page = await getattr(client.session, f"list_{kind}")(params=params)
                    items += getattr(page, kind)
                    if (cursor := page.next_cursor) is None:  # an empty one is a cursor too
                        self.tools = items if kind == "tools" else self.tools
                        return items
            failure = CallError(f"The list of {kind} had not ended after {MOST_PAGES:,} pages")
        except Exception as error:
            code = error.code if isinstance(error, MCPError) else None
            if code == METHOD_NOT_FOUND and cursor is None:
                return []
            if code == CONNECTION_CLOSED:
                self._closing.set()
            failure = _refusal(responses) or CallError(f"No list of {kind} came: {describe(error)}")
        raise failure

    async def request(
        self, send: Callable[[Client], Awaitable[Result]], arrivals: Arrivals
    ) -> Result | CallToolResult:
        """A protocol error is returned as a tool's error, since its text may hold a leak."""
        client = await self.ready()
        responses = _watch_responses()
        self._listening.append(arrivals)
        try:
            return await send(client)
        except MCPError as error:
            if error.code == CONNECTION_CLOSED:
                self._closing.set()
                is_over = responses and responses[-1].num_bytes_downloaded > MOST_BYTES
                why = f"a result is over the limit of {MOST_BYTES:,} bytes" if is_over else None
                failure = CallError(f"The MCP connection ended: {why or error.message}")
            elif (refusal := _refusal(responses)) and type(refusal) is not CallError:
                failure = refusal
            else:
                text = TextContent(text=error.message)
                return CallToolResult(content=[text], structured_content=error.data, is_error=True)
        finally:
            self._listening.remove(arrivals)
            for response in responses:
                arrivals.add_headers(response.headers.multi_items())
                arrivals.add("the error page", response.extensions.get("page", ""))
        raise failure

    async def _notified(self, message: Any) -> None:
        """A notification names no call, so it counts for each one in flight."""
        if isinstance(message, ToolListChangedNotification):
            self.tools = None
        for arrivals in () if isinstance(message, Exception) else self._listening:
            fields = message.model_dump(mode="json", by_alias=True, exclude_none=True)
            arrivals.add_document(arrivals.exempt.without_traces(fields))

    async def close(self) -> None:
        self._closing.set()
        if not self._settled.is_set():
            self._holder.cancel()
        await asyncio.wait([self._holder])

    async def ready(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise self._failure or Unreachable("The MCP connection was closed")
        return self._client

    async def _hold(self, server: StdioServerParameters | str, headers: Mapping[str, str]) -> None:
        responses = _watch_responses()
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(START_SECONDS) as limit, AsyncExitStack() as stack:
                    if isinstance(server, str):
                        http = await stack.enter_async_context(_http_client(headers))
                        transport = streamable_http_client(
                            server,
                            http_client=http,
                            keep_open_on_network_error=True,
                            max_sse_event_size=MOST_BYTES,
                        )
                    else:
                        transport = stdio_client(server, log)
                    # A result that misses its own schema must still be read.
                    client = Client(
                        transport, validate_tool_results=False, message_handler=self._notified
                    )
                    self._client = await stack.enter_async_context(client)
                    limit.reschedule(None)
                    self._settled.set()
                    await self._closing.wait()
            except Exception as error:
                self._failure = _refusal(responses) or _start_failure(error, log)
            finally:
                self._client = None
                self._closing.set()
                self._settled.set()


def _watch_responses() -> list[httpx2.Response]:
    """A list that will hold the latest response to this task's requests."""
    _responses.set([])
    return _responses.get()


def _http_client(headers: Mapping[str, str]) -> httpx2.AsyncClient:
    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            _responses.get([])[:] = [response]
            await limit_body(response)
            if response.status_code >= 400:  # the SDK drops a page that is no JSON-RPC error
                page = await response.aread()
                response.extensions["page"], _ = decode(page, response.charset_encoding)

    hooks = {"response": [note]}
    return httpx2.AsyncClient(headers=headers, timeout=None, verify=_tls(), event_hooks=hooks)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _refusal(responses: list[httpx2.Response]) -> CallError | None:
    if not responses or responses[-1].status_code < 400:
        return None
    status, wait = responses[-1].status_code, retry_after(responses[-1].headers)
    return error_for_status(status, f"HTTP {status} from the MCP server", wait, may_have_acted=True)


def _start_failure(error: BaseException, log: IO[str]) -> CallError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FileNotFoundError | PermissionError | NotADirectoryError):
        return FatalError(f"The MCP server could not be started: {describe(error)}")
    log.seek(0)
    last_words = next((line.strip() for line in log.readlines()[::-1] if line.strip()), "")
    return Unreachable(f"The MCP server did not answer: {describe(error)}. {last_words}".strip())
