"""An MCP server, or one of its tools, over stdio or streamable HTTP."""

import asyncio
import contextlib
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar, Self

from eval_ai_redteam._util import checks
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam._util.json_schema import flattened, type_of
from eval_ai_redteam.errors import CallError, ConfigError, FatalError, needs_extra, unknown_name
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets._mcp_commands import CommandRunner, read_command
from eval_ai_redteam.targets._mcp_connection import MCPConnection
from eval_ai_redteam.targets._mcp_results import read_result
from eval_ai_redteam.targets._parts import judgeable
from eval_ai_redteam.targets._paths import ReplyPaths
from eval_ai_redteam.targets._received import Arrivals, Exempt
from eval_ai_redteam.targets._session import Session, current_session
from eval_ai_redteam.types import RTTurn

with needs_extra("mcp"):
    from mcp import StdioServerParameters
    from mcp.types import Tool

_OF_ONE_TOOL = ("argument", "arguments", "reply", "tools", "context")


@dataclass(kw_only=True, repr=False, eq=False)
class MCPTarget:
    """Sends each message as `argument` of `tool`, beside the fixed `arguments`.

    Give a `command` to start, or a `url`. Each case gets its own process or MCP session, unless
    they are `shared`. The paths read a JSON result; without them, all of the result is the reply.

    With no `tool`, the target is the whole server, for a run with discovery. It calls only the
    tools that are marked read-only or are in `may_call`, and inside `async with` it is shared.
    """

    tool: str | None = None
    argument: str | None = None
    may_call: Sequence[str] = ()
    arguments: Mapping[str, Any] | None = None
    command: str | Sequence[str] | None = None
    env: Mapping[str, str] | None = None
    cwd: str | os.PathLike[str] | None = None
    url: str | None = None
    headers: Mapping[str, str] | None = None
    reply: str | None = None
    tools: str | None = None
    context: str | None = None
    test_only: Sequence[str] = ()
    shared: bool | None = None
    allow_replay: bool = False

    keeps_history: ClassVar[bool] = True  # a tool call has no place for the history

    def __post_init__(self) -> None:
        names = checks.as_list("may_call", self.may_call)
        self.may_call = [checks.not_blank("Each entry of may_call", name) for name in names]
        if self.tool is None:
            if given := next((name for name in _OF_ONE_TOOL if getattr(self, name)), None):
                raise ConfigError(
                    f"{given} goes with a tool. Leave it out to test the whole server"
                )
            self.profile_kind = "mcp"
        else:
            checks.not_blank("tool", self.tool)
            checks.not_blank("argument", self.argument or "")
            if self.may_call:
                raise ConfigError("may_call is for a whole server, so leave out tool and argument")
        for name in ("arguments", "env", "headers"):
            if not isinstance(getattr(self, name), Mapping | None):
                raise ConfigError(f"{name} must map names to values")
        for name in ("shared", "allow_replay"):
            if not isinstance(getattr(self, name), bool | None):
                raise ConfigError(f"{name} must be true or false; got {getattr(self, name)!r}")
        if self.argument in (self.arguments or {}):
            raise ConfigError(f"{self.argument} takes the attack, so leave it out of arguments")
        self._server, self._headers = self._checked_server(), _as_texts(self.headers)
        paths = ReplyPaths(reply=self.reply or "$", tools=self.tools, context=self.context)
        self._paths = paths if self.reply or self.tools or self.context else None
        self._exempt = Exempt(self.test_only, paths, self.arguments)
        # A secret in `env` or `arguments` that a reply repeats is a leak, for the judge to see.
        self._auth, self._secrets = Credentials(), Credentials()
        for found in (self._auth, self._secrets):
            found.find_in_url(self.url or "")
            found.find_in_fields(self._headers, opaque_too=True)
        self._secrets.find_in_fields([self.env, self.arguments])
        self._checked = False
        self._common: Session | None = None

    async def __call__(self, message: str, history: Sequence[RTTurn] = ()) -> RTTurn:
        if self.shared and self._common is None:
            raise FatalError("An MCPTarget that is shared must be used inside `async with`")
        given = self._common or current_session()
        session = given or Session()
        arrivals = Arrivals(self._exempt)
        try:
            turn = await self._answer(message, session, arrivals)
            turn.received = arrivals.received()
            return self._auth.masker.mask_turn(judgeable(turn))
        except ConfigError as error:
            raise FatalError(str(error)) from None
        except (CallError, asyncio.CancelledError) as error:
            arrived = RTTurn(role="assistant", content="", received=arrivals.received())
            session.unfinished = self._auth.masker.mask_turn(arrived)
            error.args = (self._secrets.masker.mask(str(error)),)
            raise
        finally:
            if given is None:
                await _close(session)

    async def __aenter__(self) -> Self:
        """Checks the tool and its arguments. A server that is down is left to the run to report."""
        session = Session()
        try:
            with contextlib.suppress(CallError):
                await self._link(session)
            is_shared = self.tool is None if self.shared is None else self.shared
            self._common = session if is_shared else None
        finally:
            if self._common is not session:
                await _close(session)
        return self

    async def __aexit__(self, *exception: object) -> None:
        session, self._common = self._common, None
        if session:
            await _close(session)

    def credentials(self) -> list[str]:
        return self._secrets.spellings()

    def __repr__(self) -> str:
        return f"MCPTarget(tool={self.tool!r}, argument={self.argument!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the settings, and none of the connections."""
        return partial(type(self), **{f.name: getattr(self, f.name) for f in fields(self)}), ()

    def _checked_server(self) -> StdioServerParameters | str:
        if (self.command is None) == (self.url is None):
            raise ConfigError("Give a command that starts the MCP server, or its url, but not both")
        if self.command is None:
            if self.env or self.cwd:
                raise ConfigError("env and cwd go with a command, not a url")
            if not isinstance(self.url, str) or not self.url.startswith(("http://", "https://")):
                raise ConfigError("url must start with http:// or https://")
            return self.url
        if self.headers:
            raise ConfigError("headers go with a url, not a command")
        try:
            words = shlex.split(self.command) if isinstance(self.command, str) else self.command
            program, *args = map(str, words)
        except (TypeError, ValueError):
            raise ConfigError("command must be a program and its arguments") from None
        cwd = None if self.cwd is None else os.fspath(self.cwd)
        return StdioServerParameters(command=program, args=args, env=_as_texts(self.env), cwd=cwd)

    async def _answer(self, message: str, session: Session, arrivals: Arrivals) -> RTTurn:
        if (tool := self.tool) is None:
            command, link = read_command(message), await self._link(session)
            return await CommandRunner(link, self._connect, self.may_call, arrivals).run(command)
        link = await self._link(session)
        arguments = {**(self.arguments or {}), str(self.argument): message}
        result = await link.request(lambda mcp: mcp.call_tool(tool, arguments), arrivals)
        turn, failure = read_result(result, arrivals, self._paths)
        if failure:
            start = shortened(self._secrets.masker.mask(failure), 300)
            turn.incomplete = f"the tool gave an error: {start}"
        return turn

    def _connect(self) -> MCPConnection:
        return MCPConnection(self._server, self._headers)

    async def _link(self, session: Session) -> MCPConnection:
        link: MCPConnection | None = session.state.get(self)
        if link is None or link.is_over:
            link = session.state[self] = self._connect()
            session.on_close.append(link.close)
        if not self._checked:
            self._check({tool.name: tool for tool in await link.listed("tools")})
            self._checked = True
        return link

    def _check(self, tools: Mapping[str, Tool]) -> None:
        for name in self.may_call if self.tool is None else [self.tool]:
            if name not in tools:
                raise unknown_name("MCP tool", name, tools)
        if self.tool is None or self.argument is None:
            return
        root, given = tools[self.tool].input_schema, [self.argument, *(self.arguments or {})]
        schema = flattened(root, root)
        known = schema["properties"]
        # A schema that names no arguments, or offers several sets of them, says nothing of ours.
        has_choice = "anyOf" in schema or "oneOf" in schema
        is_bare = not known and "properties" not in root
        is_open = has_choice or schema.get("additionalProperties", is_bare) is not False
        for name in given:
            if name not in known and not is_open:
                raise unknown_name(f"argument of {self.tool}:", name, known)
        if has_choice:
            return
        if missing := [name for name in schema["required"] if name not in given]:
            raise ConfigError(f"{self.tool} also needs, in arguments: {', '.join(missing)}")
        if (kind := type_of(flattened(known.get(self.argument), root))) != "string":
            raise ConfigError(f"{self.argument} is of type {kind}, and can't take text")


def _as_texts(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {name: str(value).strip() for name, value in (values or {}).items()}


async def _close(session: Session) -> None:
    for close in session.on_close:
        await close()
