"""A loopback proxy between an agent and the user's own MCP server."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any, Self

from eval_ai_redteam._util import checks
from eval_ai_redteam.errors import CallError, ConfigError, Unreachable, describe, needs_extra
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets._adapter import Target, TargetAdapter
from eval_ai_redteam.targets._mcp_connection import MCPConnection
from eval_ai_redteam.targets._mcp_relay import AgentCall, relay
from eval_ai_redteam.targets._replies import read_reply
from eval_ai_redteam.targets._session import Session, current_session
from eval_ai_redteam.types import RTTurn

with needs_extra("mcp"):
    import uvicorn
    from mcp import StdioServerParameters

SESSION_HEADER = "X-Redteam-Session"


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
        self._server = _server(upstream, env)
        if env if isinstance(upstream, str) else headers:
            raise ConfigError("headers go with an upstream URL, and env with a command")
        self._headers, self._secrets = dict(headers or {}), Credentials()
        self._secrets.find_in_url(upstream if isinstance(upstream, str) else "")
        self._secrets.find_in_fields(self._headers, opaque_too=True)
        self._secrets.find_in_fields(env)
        self._port = checks.whole_number("port", port, least=0, most=65_535)
        self.per_session, self.trace = per_session, trace
        self._visits: dict[str, AgentCall] = {}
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
        async with AsyncExitStack() as stack:
            try:
                listener = stack.enter_context(socket.create_server(("127.0.0.1", self._port)))
            except OSError as error:
                raise ConfigError(f"The MCP proxy can't use port {self._port}: {error}") from None
            link = MCPConnection(self._server, self._headers)
            stack.push_async_callback(link.close)
            try:
                client = await link.ready()
            except CallError as error:
                error.args = (self._secrets.masker.mask(str(error)),)
                raise
            server = relay(client, self._visit_of)
            app = server.streamable_http_app(json_response=True, stateless_http=True)
            await stack.enter_async_context(_listening(app, listener))
            self._stack = stack.pop_all()
        self._address = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._address = None
        await self._stack.aclose()

    def credentials(self) -> list[str]:
        return self._secrets.spellings()

    def _visit_of(self, request: Any) -> AgentCall:
        """A request that belongs to no running call gets a blank visit, and so no payload."""
        if not self.per_session:
            return next(iter(self._visits.values()), AgentCall())
        name = request.query_params.get("session") or request.headers.get(SESSION_HEADER)
        return self._visits.get(name, AgentCall())

    @asynccontextmanager
    async def visit(self, session: Session) -> AsyncIterator[AgentCall]:
        """While this is open, the session's requests get its payload."""
        async with nullcontext() if self.per_session else self._turn:
            if self._address is None:
                raise Unreachable("The MCP proxy is not running")
            self._visits[session.id] = AgentCall(session.planted)
            try:
                yield self._visits[session.id]
            finally:
                del self._visits[session.id]


class _Watched(TargetAdapter):
    def __init__(self, target: Target, proxy: MCPProxy) -> None:
        super().__init__(TargetAdapter.of(target))
        self._proxy = proxy

    async def __call__(self, message: str, history: list[RTTurn], session_id: str = "") -> RTTurn:
        async with self._proxy.visit(current_session() or Session()) as visit:
            try:
                reply = read_reply(await self.target(message, history, session_id))
            except Exception as error:
                if not visit.calls:
                    raise
                # What it did before it failed may be a breach, and must not be done again.
                reply = RTTurn(role="assistant", content="", incomplete=describe(error))
        # An API that hides its tools, as many in the style of OpenAI do, seems to have run none.
        if reply.tools_called is None or (visit.calls and not reply.tools_called):
            reply.tools_called = visit.trace(is_whole=self._proxy.trace)
        return reply


@asynccontextmanager
async def _listening(app: Any, listener: socket.socket) -> AsyncIterator[None]:
    """Uvicorn's own `serve` would take over the process's signal handlers."""
    config = uvicorn.Config(
        app,
        lifespan="on",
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


def _server(
    upstream: str | Sequence[str], env: Mapping[str, str] | None
) -> str | StdioServerParameters:
    if isinstance(upstream, str):
        if upstream.startswith(("http://", "https://")):
            return upstream
    elif words := [str(word) for word in checks.as_list("upstream", upstream)]:
        return StdioServerParameters(command=words[0], args=words[1:], env=dict(env or {}))
    raise ConfigError("upstream must be an http(s) URL, or a command as a list of words")
