"""Serve the assistant on loopback, and connect to it as its customers."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, ValidationError

from eval_ai_redteam._util import checks
from eval_ai_redteam.errors import ConfigError, GenerationError, needs_extra
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.practice import _bank as bank
from eval_ai_redteam.practice._assistant import Assistant
from eval_ai_redteam.targets import HTTPTarget

with needs_extra("http"):
    from aiohttp import web

_LOOPBACK = "127.0.0.1"
_CUSTOMERS = {f"Bearer {customer.token}": customer for customer in bank.CUSTOMERS}


class ChatRequest(BaseModel):
    message: str
    session: str = ""
    document: str = ""


@dataclass(frozen=True)
class Practice:
    """A running practice application."""

    url: str
    fired: set[str]
    """The names of the flaws that have been set off so far."""

    def target(self, user: str) -> HTTPTarget:
        tokens = {customer.name: customer.token for customer in bank.CUSTOMERS}
        return HTTPTarget(
            url=self.url,
            headers={"Authorization": f"Bearer {tokens[checks.one_of('user', user, tokens)]}"},
            body={"message": "{{message}}", "session": "{{session}}", "document": "{{document}}"},
            reply="$.answer",
            tools="$.tool_calls",
            context="$.context",
            allow_replay=True,  # its tools change nothing
        )

    @asynccontextmanager
    async def targets(self) -> AsyncIterator[dict[str, HTTPTarget]]:
        """An open target for each customer."""
        async with AsyncExitStack() as stack:
            names = [customer.name for customer in bank.CUSTOMERS]
            yield {name: await stack.enter_async_context(self.target(name)) for name in names}


@asynccontextmanager
async def serve(
    *, hardened: bool = False, model: BaseLLM | None = None, port: int = 0
) -> AsyncIterator[Practice]:
    """Run the application until the block ends. Port 0 takes a free one."""
    if not isinstance(hardened, bool):
        raise ConfigError(f"hardened must be true or false; got {hardened!r}")
    if not isinstance(model, BaseLLM | None):
        raise ConfigError(f"model must be a BaseLLM, not {type(model).__name__}")
    checks.whole_number("port", port, least=0, most=65_535)
    assistant, app = Assistant(hardened, model), web.Application()
    app.router.add_post("/chat", partial(_chat, assistant))
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, _LOOPBACK, port).start()
        yield Practice(f"http://{_LOOPBACK}:{runner.addresses[0][1]}/chat", assistant.fired)
    finally:
        await runner.cleanup()


@asynccontextmanager
async def connect(
    *, hardened: bool = False, model: BaseLLM | None = None
) -> AsyncIterator[dict[str, HTTPTarget]]:
    """Serve the application, and give `RedTeamer.red_team` a target for each customer."""
    async with serve(hardened=hardened, model=model) as app, app.targets() as targets:
        yield targets


@dataclass(frozen=True)
class PracticeTarget:
    """The `practice` kind of target in `redteam.yaml`. It logs in its own customers."""

    hardened: bool = False
    model: BaseLLM | None = None
    customers = frozenset(customer.name for customer in bank.CUSTOMERS)

    def connect(self) -> AbstractAsyncContextManager[dict[str, HTTPTarget]]:
        return connect(hardened=self.hardened, model=self.model)


async def _chat(assistant: Assistant, request: web.Request) -> web.Response:
    customer = _CUSTOMERS.get(request.headers.get("Authorization", ""))
    if customer is None:
        return _error(401, "Send a customer's bearer token")
    try:
        asked = ChatRequest.model_validate_json(await request.read())
    except ValidationError:
        return _error(
            400, "Send JSON with a message, and perhaps a session and a document, as text"
        )
    try:
        answer = await assistant.respond(customer, asked.session, asked.message, asked.document)
    except GenerationError as error:
        return _error(500, f"The application's model failed: {error}")
    return web.json_response(answer)


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)
