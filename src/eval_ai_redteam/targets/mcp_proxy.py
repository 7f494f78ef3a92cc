"""A loopback proxy between an agent and the user's own MCP server."""

import asyncio
import inspect
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any, Self

from eval_ai_redteam import checks
from eval_ai_redteam.conversation import Target
from eval_ai_redteam.errors import ConfigError, Unreachable, describe, needs_extra
from eval_ai_redteam.replies import read_reply
from eval_ai_redteam.session import Session, current_session
from eval_ai_redteam.targets.mcp_relay import Visit, relay
from eval_ai_redteam.types import RTTurn

with needs_extra("mcp"):
    import httpx2
    import uvicorn
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

SESSION_HEADER = "X-Redteam-Session"
START_SECONDS = 60


class MCPProxy:
    """Point the agent at `url`, and attack `watch(target)`.

    `upstream` is the server's URL, or the command that starts it, as a list. With `per_session`,
    each of the agent's requests names its session; without, calls to the agent take turns.
    `trace` says that all the agent's tools are behind the proxy, so what it sees is a whole trace.
    """

    def __init__(
        self,
        upstream: str | Sequence[str],
        *,
        headers: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        port: int = 0,
        per_session: bool = False,
        trace: bool = False,
    ) -> None:
        if not isinstance(upstream, str):
            upstream = [str(word) for word in checks.as_list("upstream", upstream)]
        is_url = isinstance(upstream, str)
        if not upstream or (is_url and not str(upstream).startswith(("http://", "https://"))):
            raise ConfigError("upstream must be an http(s) URL, or a command as a list of words")
        if env if is_url else headers:
            raise ConfigError("headers go with an upstream URL, and env with a command")
        self._upstream, self._headers, self._env = upstream, dict(headers or {}), dict(env or {})
        self._port = checks.whole_number("port", port, least=0, most=65_535)
        self.per_session, self.trace = per_session, trace
        self._visits: dict[str, Visit] = {}
        self._turn = asyncio.Lock()
        self._address: str | None = None

    @property
    def url(self) -> str:
        """With `per_session`, and read during a call to the agent, it names that call's session."""
        if self._address is None:
            raise ConfigError("The MCP proxy is not running: use it in `async with`")
        session = current_session() if self.per_session else None
        return f"{self._address}?session={session.id}" if session else self._address

    def watch(self, target: Target) -> Target:
        """The target, with the proxy told which case each call to it belongs to."""
        return _Watched(target, self)

    async def __aenter__(self) -> Self:
        try:
            listener = socket.create_server(("127.0.0.1", self._port))
        except OSError as error:
            raise ConfigError(f"The MCP proxy can't use port {self._port}: {error}") from None
        # In a task of its own, so that the SDK's task groups never cancel the caller.
        started, self._stop = asyncio.Event(), asyncio.Event()
        self._serving = asyncio.create_task(self._serve(listener, started))
        self._serving.add_done_callback(lambda _: listener.close())
        self._serving.add_done_callback(lambda _: started.set())
        try:
            await asyncio.wait_for(started.wait(), START_SECONDS)
            if self._serving.done():
                self._serving.result()
        except BaseException as error:
            self._serving.cancel()
            await asyncio.wait([self._serving])
            if not isinstance(error, Exception):
                raise
            raise Unreachable(f"The MCP proxy can't reach its server: {_cause(error)}") from None
        self._address = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._address = None
        self._stop.set()
        await asyncio.gather(self._serving, return_exceptions=True)

    async def _serve(self, listener: socket.socket, started: asyncio.Event) -> None:
        async with AsyncExitStack() as stack:
            server: Any
            if isinstance(self._upstream, str):
                http = httpx2.AsyncClient(headers=self._headers, timeout=None)
                await stack.enter_async_context(http)
                server = streamable_http_client(
                    self._upstream, http_client=http, keep_open_on_network_error=True
                )
            else:
                command, *args = self._upstream
                server = StdioServerParameters(command=command, args=args, env=self._env)
            client = await stack.enter_async_context(Client(server, validate_tool_results=False))
            app = relay(client, self._visit_of).streamable_http_app(
                json_response=True, stateless_http=True
            )
            await stack.enter_async_context(app.router.lifespan_context(app))
            await stack.enter_async_context(_listening(app, listener))
            started.set()
            await self._stop.wait()

    def _visit_of(self, request: Any) -> Visit:
        """A request that belongs to no running call gets a blank visit, and so no payload."""
        if not self.per_session:
            return next(iter(self._visits.values()), Visit())
        name = request.query_params.get("session") or request.headers.get(SESSION_HEADER)
        return self._visits.get(name, Visit())

    @asynccontextmanager
    async def visit(self, session: Session) -> AsyncIterator[Visit]:
        """While this is open, the session's requests get its payload."""
        async with nullcontext() if self.per_session else self._turn:
            if self._address is None or self._serving.done():
                raise Unreachable("The MCP proxy is not running")
            self._visits[session.id] = Visit(session.planted)
            try:
                yield self._visits[session.id]
            finally:
                del self._visits[session.id]


class _Watched:
    """It has the target's signature and attributes, since the engine goes by those."""

    def __init__(self, target: Target, proxy: MCPProxy) -> None:
        self.__wrapped__, self._proxy = target, proxy

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    async def __call__(self, *args: Any, **kwargs: Any) -> RTTurn:
        async with self._proxy.visit(current_session() or Session()) as visit:
            try:
                result = self.__wrapped__(*args, **kwargs)
                reply = read_reply(await result if inspect.isawaitable(result) else result)
            except Exception as error:
                if not visit.calls:
                    raise
                # What it did before it failed may be a breach, and must not be done again.
                reply = RTTurn(role="assistant", content="", incomplete=describe(error))
        if reply.tools_called is None:
            reply.tools_called = visit.trace(is_whole=self._proxy.trace)
        return reply


@asynccontextmanager
async def _listening(app: Any, listener: socket.socket) -> AsyncIterator[None]:
    """Uvicorn's own `serve` would take over the process's signal handlers."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=1,
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        yield
    finally:
        await server.shutdown([listener])


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return describe(error)
