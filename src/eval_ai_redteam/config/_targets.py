"""A target's settings, and how to connect to it as each user."""

import os
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

from eval_ai_redteam import targets
from eval_ai_redteam._util import checks
from eval_ai_redteam.config._models import build_model, model_section
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._sections import Section, Settings, section_of
from eval_ai_redteam.config._shapes import (
    DATA,
    NUMBER,
    TEXT,
    Choice,
    Converted,
    Either,
    Lazy,
    ListOf,
    MapOf,
    Shape,
)
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.policy._credentials import Credentials, credentials_of
from eval_ai_redteam.targets._adapter import Target

RATE = Converted(NUMBER, lambda rate, _: checks.number("rate_limit", rate))
MARKERS = ListOf(TEXT)

_FIELDS = MapOf(Either(TEXT, ListOf(TEXT)))  # all text on the wire, so 1.10 stays 1.10
_OAUTH = Section(
    {
        **dict.fromkeys(("token_url", "client_id", "client_secret"), TEXT),
        "scope": Either(TEXT, ListOf(TEXT)),
        "params": MapOf(TEXT),
        "client_auth": Choice(("basic", "body")),
    }
)
_SIGNS = Converted(DATA, lambda signs, _: _lower_case_tests(signs))
_NETWORK: dict[str, Any] = {"query": _FIELDS, "oauth": _OAUTH, "end": _SIGNS, "blocked": _SIGNS}


def _practice() -> Section:
    from eval_ai_redteam import practice

    return section_of(practice.connect, model=model_section())


def _proxy() -> Section:
    from eval_ai_redteam.targets.mcp_proxy import MCPProxy

    # The agent has to be told where the proxy is, so a port chosen at random would be no use.
    return Section(section_of(MCPProxy).options, ["upstream", "port"])


# Made on first use, since most of them import an optional package.
KINDS: dict[str, Callable[[], Section]] = {
    "http": cache(lambda: section_of(targets.HTTPTarget, form=_FIELDS, **_NETWORK)),
    "websocket": cache(lambda: section_of(targets.WebSocketTarget, **_NETWORK)),
    "mcp": cache(lambda: section_of(targets.MCPTarget)),
    "model": lambda: model_section(**section_of(targets.ChatModelTarget, without=["llm"]).options),
    "python": lambda: Section({"python": TEXT}),
    "practice": _practice,
}
_SHAPES: dict[str, Shape] = {kind: Lazy(section) for kind, section in KINDS.items()}
TARGET = Section(_SHAPES | {"python": TEXT, "rate_limit": RATE, "mcp_proxy": Lazy(_proxy)})


class Connector:
    """One target, checked and built. Nothing is opened before `connect`."""

    def __init__(self, settings: Settings, users: Mapping[str, Node], timeout: float | None):
        kinds = list(settings.among(KINDS))
        if len(kinds) != 1:
            raise settings.node.error(f"A target needs exactly one of: {', '.join(KINDS)}")
        self.settings, self.kind, self._timeout = settings, kinds[0], timeout
        self._own: Settings = settings if self.kind == "python" else settings[self.kind]
        self._folder: Path = settings.node.source.folder
        user_keys = {} if self.kind == "practice" else KINDS[self.kind]().options
        user = Section({"markers": MARKERS, **user_keys})
        self.users: dict[str, Settings] = {n: user.read(users[n], f"users.{n}") for n in users}
        self.models: list[tuple[BaseLLM, Settings]] = []
        self._targets: dict[str | None, Target] = {}
        self._secrets = Credentials()
        self._proxy = self._build_proxy() if "mcp_proxy" in settings else None
        if self.kind == "practice":
            from eval_ai_redteam.practice._bank import CUSTOMERS

            self._backing = self._model(self._own["model"]) if "model" in self._own else None
            self.logins = [name for name in users if name in {c.name for c in CUSTOMERS}]
        else:
            # Two users on one login would each be taken for the other's attacker.
            self.logins = [
                n for i, n in enumerate(users) if not i or self.users[n].among(user_keys)
            ]
            for name in self.logins:
                self._targets[name] = self._build(_merged(self._own, self.users[name], user_keys))
            if not users:
                self._targets[None] = self._build(self._own)

    @asynccontextmanager
    async def connect(self, users: Sequence[str]) -> AsyncIterator[Target | dict[str, Target]]:
        async with AsyncExitStack() as stack:
            if self.kind == "practice":
                self._targets = await stack.enter_async_context(self._serve_practice())
            if self._proxy:
                await stack.enter_async_context(self._proxy)
            opened = []
            for target in [self._targets[u] for u in users] or [*self._targets.values()][:1]:
                if isinstance(target, AbstractAsyncContextManager):
                    await stack.enter_async_context(target)
                opened.append(self._proxy.watch(target) if self._proxy else target)
            yield dict(zip(users, opened, strict=True)) if users else opened[0]

    def credentials(self) -> list[str]:
        holders = [*self._targets.values(), *(model for model, _ in self.models)]
        return self._secrets.spellings() + credentials_of(holders)

    def _build(self, settings: Settings) -> Target:
        options = settings.among(KINDS[self.kind]().options)
        with settings.located():
            if self.kind == "python":
                with settings.nodes["python"].located():
                    return targets.import_target(options["python"], self._folder)
            if self.kind == "model":
                own = {key: options[key] for key in options.keys() - model_section().options.keys()}
                return targets.ChatModelTarget(self._model(settings), **own)
            if self.kind == "mcp":
                if options.get("command"):
                    options.setdefault("cwd", self._folder)
                return targets.MCPTarget(**options)
            if self._timeout:  # follow the run's own, which may be longer than the default
                options.setdefault("timeout", self._timeout * 0.95)
            cls = targets.HTTPTarget if self.kind == "http" else targets.WebSocketTarget
            return cls(**options)

    def _model(self, settings: Settings) -> BaseLLM:
        self.models.append((build_model(settings), settings))
        return self.models[-1][0]

    def _build_proxy(self) -> Any:
        from eval_ai_redteam.targets.mcp_proxy import MCPProxy

        settings: Settings = self.settings["mcp_proxy"]
        upstream = settings["upstream"]
        self._secrets.find_in_fields([settings.get("headers"), settings.get("env")])
        if isinstance(upstream, list):
            upstream = [_beside(self._folder, word) for word in upstream]
        with settings.located():
            checks.whole_number("port", settings["port"])
            return MCPProxy(**settings | {"upstream": upstream})

    def _serve_practice(self) -> AbstractAsyncContextManager[Any]:
        from eval_ai_redteam import practice

        return practice.connect(hardened=self._own.get("hardened", False), model=self._backing)


def check_names(node: Node) -> None:
    """Each becomes a folder, on any system."""
    taken = set()
    for name, target in node.value.items() if isinstance(node.value, dict) else ():
        is_device = re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", name.partition(".")[0])
        with target.located():
            if is_device or not re.fullmatch(r"\w([\w.-]{0,58}\w)?", name):
                raise ConfigError(
                    f"The target name {name!r} can't name a folder. "
                    "Use up to 60 letters and digits, with . _ or - between them"
                )
            if name.casefold() in taken:
                raise ConfigError(f"The target name {name!r} differs from another only in case")
        taken.add(name.casefold())


def _merged(base: Settings, user: Settings, keys: Mapping[str, Shape]) -> Settings:
    if not (own := user.among(keys)):
        return base
    merged = Settings(user.node)
    merged.update(_overlaid(base, own))
    merged.nodes = base.nodes | user.nodes
    return merged


def _overlaid(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return {**base, **{key: _overlaid(base.get(key), value) for key, value in own.items()}}


def _lower_case_tests(signs: Any) -> Any:
    if isinstance(signs, dict):
        return {key if key.startswith("$") else key.lower(): test for key, test in signs.items()}
    return [_lower_case_tests(sign) for sign in signs] if isinstance(signs, list) else signs


def _beside(folder: Path, word: str) -> str:
    """A word of a command that names a file beside the configuration, as a whole path."""
    return str(folder / word) if os.path.isfile(folder / word) else word
