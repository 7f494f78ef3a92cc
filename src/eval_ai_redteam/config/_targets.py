"""A target's keys, and how to connect to it as each user."""

import inspect
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, create_model

from eval_ai_redteam import targets
from eval_ai_redteam._util.importing import import_object
from eval_ai_redteam._util.names import folded
from eval_ai_redteam.config._classes import construct, options_of, read_by, split_entry
from eval_ai_redteam.config._models import ModelKeys, build_model, read_model
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._sections import Section
from eval_ai_redteam.engine._teamer import is_a_page, kind_of
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.policy._credentials import Credentials, credentials_of
from eval_ai_redteam.registry import Registry
from eval_ai_redteam.targets._adapter import Target
from eval_ai_redteam.targets._function import ThreadedAdapter

KINDS: Registry[Any] = Registry(
    "kind of target",
    object,
    {},
    on_use={
        "http": "eval_ai_redteam.targets:HTTPTarget",
        "websocket": "eval_ai_redteam.targets:WebSocketTarget",
        "browser": "eval_ai_redteam.targets:BrowserTarget",
        "mcp": "eval_ai_redteam.targets:MCPTarget",
        "model": "eval_ai_redteam.targets:ChatModelTarget",
        "python": "eval_ai_redteam.targets._function:ThreadedAdapter",
        "practice": "eval_ai_redteam.practice._server:PracticeTarget",
    },
)


def _lower_case_tests(signs: Any) -> Any:
    if isinstance(signs, dict):
        return {key if key.startswith("$") else key.lower(): test for key, test in signs.items()}
    return [_lower_case_tests(sign) for sign in signs] if isinstance(signs, list) else signs


_Fields = dict[str, str | list[str]]  # all text on the wire, so 1.10 stays 1.10
_Signs = Annotated[Any, AfterValidator(_lower_case_tests)]


class _OAuthKeys(Section):
    """None is required here, since a user may give only some."""

    token_url: str = ""
    client_id: str = ""
    client_secret: str = ""
    scope: str | list[str] = ""
    params: dict[str, str] = {}
    client_auth: Literal["basic", "body"] = "basic"


class _PartKeys(Section):
    content: str = ""
    filename: str = ""
    content_type: str = ""


class _SavedKeys(Section):
    source: str = Field("", alias="from")
    regex: str = ""
    secret: bool = False


_Parts = dict[str, str | _PartKeys]
_Save = dict[str, str | _SavedKeys]


class _RequestKeys(Section):
    url: str = ""
    method: str = ""
    headers: dict[str, str] = {}
    query: _Fields = {}
    body: Any = None
    form: _Fields = {}
    multipart: _Parts = {}
    save: _Save = {}


class _LoginKeys(_RequestKeys):
    expires_in: float | str = 0


class _FetchKeys(_RequestKeys):
    until: _Signs = None
    every: float = 0
    quiet: float = 0
    newest_first: bool = False


class _PageStepKeys(Section):
    goto: str = ""
    fill: str = ""
    value: str = ""
    click: str = ""
    press: str = ""
    wait: str = ""


class _PageLoginKeys(Section):
    url: str = ""
    username: str = ""
    password: str = ""
    steps: list[_PageStepKeys] = []
    reuse: bool = True


_STEPS: dict[str, Any] = {"login": list[_LoginKeys]}
_STEPS |= dict.fromkeys(("start", "upload", "cleanup"), list[_RequestKeys])
_NETWORK: dict[str, Any] = {"query": _Fields, "oauth": _OAuthKeys, "save": _Save, **_STEPS}
_NETWORK["accepts"] = list[str]
_NETWORK |= dict.fromkeys(("end", "blocked", "expired"), _Signs)
MORE_KEYS: dict[str, dict[str, Any]] = {
    "http": _NETWORK | {"form": _Fields, "multipart": _Parts, "fetch": _FetchKeys},
    "websocket": _NETWORK,
    "browser": {"login": _PageLoginKeys, "start": list[_PageStepKeys]},
    "practice": {"model": read_by(partial(read_model, ModelKeys), "ModelKeys")},
}
"""By kind, the keys of which there is more to say than the constructor's annotation does."""


class TargetKeys(Section, extra="allow"):
    """Its one other key is its kind, which is a built-in one or a user's class."""

    rate_limit: Annotated[float, Field(gt=0)] | None = None
    mcp_proxy: Node | None = None
    traces: Node | None = None


class ModelTargetKeys(ModelKeys):
    system_prompt: str | None = None
    tools: list[dict[str, Any]] | None = None
    temperature: float = 0
    accepts: list[str] | None = None


class ProxyKeys(Section):
    port: Annotated[int, Field(ge=1)]
    """The agent has to be told where the proxy is, so a port chosen at random would be no use."""


class ReceiverKeys(Section):
    port: Annotated[int, Field(ge=1)] = 4318


class _FunctionKeys(Section):
    python: str = ""


class Connector:
    """One target, checked and built. Nothing is opened before `connect`."""

    def __init__(self, node: Node, users: Mapping[str, Node], timeout: float | None) -> None:
        self._folder, self._timeout = node.source.folder, timeout
        if node.is_text:
            node = replace(node, value={"python": node})
        beside = TargetKeys.read(node)
        self.rate_limit = beside.rate_limit
        self.kind, self._class, own = self._read_kind(node, beside.model_extra or {})
        self.keys: dict[str, Section | Node] = (
            {**own.node.children} if self.kind == "python" else {self.kind: own}
        )
        self._proxy: Any = beside.mcp_proxy and self._build_proxy(beside.mcp_proxy)
        self.traces: Any = beside.traces and self._build_receiver(beside.traces)
        self.models: list[tuple[BaseLLM, ModelKeys]] = []
        self._practice = self._build(own) if self.kind == "practice" else None
        base = Section if self._practice else type(own)
        user_keys: Any = users and create_model("User", __base__=base, markers=(list[str], []))
        self.users = {n: user_keys.read(replace(users[n], key=f"users.{n}")) for n in users}
        self._targets: dict[str | None, Any] = {}
        logins: dict[str, Any] = {}
        for name, user in self.users.items():
            # Two users on one login would each be taken for the other's attacker.
            if user.given().keys() - {"markers"}:
                keys = _as_user(own, user)
            elif not (self._targets or self._practice):
                keys = own
            else:
                continue
            login = {key: _plain(value) for key, value in keys.given().items() if key != "markers"}
            if twin := next((other for other in logins if logins[other] == login), None):
                raise users[name].error(
                    f"{name} has the same login as {twin}, so access between them can't be tested. "
                    "Give each their own, and check the variables that hold them"
                )
            self._targets[name], logins[name] = self._build(keys), login
        if not (users or self._practice):
            self._targets[None] = self._build(own)
        self.profile_kind = kind_of(self._targets) if self._targets else "chat"
        self.is_a_page = is_a_page(self._targets)
        self.logins = self._practice.customers if self._practice else set(self._targets)

    @asynccontextmanager
    async def connect(self, users: Sequence[str]) -> AsyncIterator[Target | dict[str, Target]]:
        async with AsyncExitStack() as stack:
            if self._practice:
                self._targets = await stack.enter_async_context(self._practice.connect())
            if self._proxy:
                await stack.enter_async_context(self._proxy)
            if self.traces:
                await stack.enter_async_context(self.traces)
            opened = []
            for target in [self._targets[u] for u in users] or [*self._targets.values()][:1]:
                if isinstance(target, AbstractAsyncContextManager):
                    await stack.enter_async_context(target)
                for watcher in filter(None, (self._proxy, self.traces)):
                    target = watcher.watch(target)
                opened.append(target)
            yield dict(zip(users, opened, strict=True)) if users else opened[0]

    def credentials(self) -> list[str]:
        holders = [*self._targets.values(), *(model for model, _ in self.models), self._proxy]
        return credentials_of(holders)

    def _read_kind(self, node: Node, kinds: dict[str, Node]) -> tuple[str, type, Section]:
        if len(kinds) != 1:
            cause = f"exactly one of: {', '.join(KINDS.on_use)}, or a class of your own"
            raise node.error(f"A target needs {cause}. Beside it go rate_limit, mcp_proxy, traces")
        name, options = split_entry(replace(node, value=kinds), KINDS.kind)
        with options.located():
            if folded(name) == "python":
                entry, (name, options) = options, split_entry(options, "function or class")
                is_path = entry.is_text and (":" in name or "." in name)
                if is_path and not inspect.isclass(import_object("function", name, self._folder)):
                    keys = _FunctionKeys.read(replace(entry, value={"python": entry}))
                    return "python", ThreadedAdapter, keys
            cls: type = KINDS.find(name, self._folder)
        kind = folded(name) if folded(name) in KINDS.on_use else name
        if kind == "model":
            return kind, cls, read_model(ModelTargetKeys, options)
        return kind, cls, options_of(cls, **MORE_KEYS.get(kind, {})).read(options)

    def _build(self, keys: Section) -> Any:
        options = {key: self._built(value) for key, value in keys.given().items()}
        with keys.located():
            if isinstance(keys, _FunctionKeys):
                return targets.import_target(keys.python, self._folder)
            if isinstance(keys, ModelKeys):
                own = keys.given(["system_prompt", "tools", "temperature", "accepts"])
                return targets.ChatModelTarget(self._built(keys), **own)
            if self.kind == "mcp" and options.get("command"):
                options.setdefault("cwd", self._folder)
            if self.kind in ("http", "websocket", "browser") and self._timeout:
                options.setdefault("timeout", self._timeout * 0.95)  # it may be above the default
            target = construct(self._class, options, self.kind)
            if self.kind in KINDS.on_use:
                return target
            adapter, found = ThreadedAdapter(target, self.kind), Credentials()
            found.find_in_fields(options)
            vars(adapter)["credentials"] = lambda: found.spellings() + credentials_of([target])
            return adapter

    def _built(self, value: Any) -> Any:
        if isinstance(value, ModelKeys):
            self.models.append((build_model(value), value))
            return self.models[-1][0]
        if isinstance(value, Section):
            value = value.given()
        if type(value) is dict:
            return {key: self._built(item) for key, item in value.items()}
        return list(map(self._built, value)) if type(value) is list else value

    def _build_receiver(self, node: Node) -> Any:
        if self.kind in KINDS.on_use and self.kind not in ("http", "python"):
            cause = f"a {self.kind} target sends no traceparent with a message"
            raise node.error(f"traces need an http or python target: {cause}")
        keys = options_of(targets.TraceReceiver, ReceiverKeys).read(node)
        self.keys["traces"] = replace(node, value={})  # a retry may wait longer
        with keys.located():
            return construct(targets.TraceReceiver, keys.given(), "traces")

    def _build_proxy(self, node: Node) -> Any:
        keys = self.keys["mcp_proxy"] = options_of(targets.MCPProxy, ProxyKeys).read(node)
        options = keys.given()
        if isinstance(command := options.get("upstream"), list):
            # The proxy has no `cwd`, so a file beside the configuration needs its whole path.
            paths = [(self._folder / word, word) for word in command]
            options["upstream"] = [str(p) if os.path.isfile(p) else word for p, word in paths]
        with keys.located():
            return construct(targets.MCPProxy, options, "mcp_proxy")


def _plain(value: Any) -> Any:
    """Without the places in the file, so that equal settings compare as equal."""
    value = value.given() if isinstance(value, Section) else value
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [*map(_plain, value)] if isinstance(value, list) else value


def _as_user(own: Section, user: Section) -> Section:
    """A user's requests are merged over the target's too, though they are in lists."""
    lists = {}
    for name in (f"option_{key}" for key in _STEPS):
        steps, theirs = getattr(own, name, None), getattr(user, name, None)
        if isinstance(steps, list) and theirs and isinstance(theirs[0], _RequestKeys):
            lists[name] = _merged_steps(steps, theirs)
    return own.overlaid(user).model_copy(update=lists)


def _merged_steps(steps: list[_RequestKeys], theirs: list[_RequestKeys]) -> list[_RequestKeys]:
    if len(steps) == len(theirs):
        return [step.overlaid(own) for step, own in zip(steps, theirs, strict=True)]
    if all(step.url for step in theirs):
        return theirs
    keys = theirs[0].given().keys()
    fitting = [step for step in steps if keys <= step.given().keys()]
    if len(theirs) > 1 or not fitting:
        cause = f"It is not clear which of the target's {len(steps)} requests this changes"
        raise theirs[0].node.error(f"{cause}. List them all, with {{}} for one that stays")
    return [step.overlaid(theirs[0]) if step is fitting[-1] else step for step in steps]
