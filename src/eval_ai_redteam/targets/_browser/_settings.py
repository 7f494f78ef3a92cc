"""A browser target's settings, checked once."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urljoin, urlsplit

from eval_ai_redteam._util.checks import as_list, not_blank, number, one_of, whole_number
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.targets._browser._steps import PageLogin, PageStep, note_state, read_steps
from eval_ai_redteam.targets._browser._watch import AllowedHosts

_SELECTORS = ("box", "send", "reply", "busy", "upload")


@dataclass(kw_only=True, repr=False, eq=False)
class BrowserSettings:
    """They are described in docs/reference/configuration-keys.md."""

    url: str
    box: str | None = None
    send: str | None = None
    reply: str | None = None
    busy: str | None = None
    upload: str | None = None
    blocked: Sequence[str] = ()
    accepts: Sequence[str] | None = None
    """Without it, the page says which files it takes once it has been opened."""
    login: Mapping[str, Any] | None = None
    state: str | os.PathLike[str] | None = None
    start: Sequence[Mapping[str, str]] = ()
    allow_hosts: Sequence[str] = ()
    screenshots: Literal["breaches", "all", "none"] = "breaches"
    join_lines: bool = False
    allow_replay: bool = False
    shared_history: bool = False
    quiet: float = 3.0
    timeout: float = 100.0
    max_bytes: int = 10_000_000
    executable: str | None = None
    headless: bool = True

    allowed: AllowedHosts = field(init=False)
    secrets: Credentials = field(init=False)
    sign_in: PageLogin | None = field(init=False)
    first_steps: list[PageStep] = field(init=False)
    saved_state: Any = field(init=False)

    def __post_init__(self) -> None:
        _check_url("url", self.url)
        for name in (*_SELECTORS, "executable"):
            if getattr(self, name) is not None:
                not_blank(name, getattr(self, name))
        for name in ("join_lines", "allow_replay", "shared_history", "headless"):
            if not isinstance(value := getattr(self, name), bool):
                raise ConfigError(f"{name} must be true or false; got {value!r}")
        number("quiet", self.quiet)
        number("timeout", self.timeout)
        whole_number("max_bytes", self.max_bytes)
        one_of("screenshots", self.screenshots, ("breaches", "all", "none"))
        for notice in as_list("blocked", self.blocked):
            not_blank("Each entry of blocked", notice)
        if not all("/" in str(each) for each in as_list("accepts", self.accepts or ())):
            raise ConfigError("accepts takes media types, such as application/pdf or image/*")
        self.secrets = Credentials()
        self.secrets.find_in_url(self.url)
        self.first_steps = read_steps("start", self.start, {}, self.secrets)
        self.sign_in = None if self.login is None else PageLogin.read(self.login, self.secrets)
        pages = [self.url]
        for step in (*self.first_steps, *(self.sign_in.steps if self.sign_in else ())):
            pages += [urljoin(self.url, step.subject)] if step.action == "goto" else []
        if self.sign_in and self.sign_in.url:
            pages.append(urljoin(self.url, self.sign_in.url))
        for page in pages:
            _check_url("Each page of login and start", page)
        self.allowed = AllowedHosts([*pages, *as_list("allow_hosts", self.allow_hosts)])
        self.saved_state = None if self.state is None else _read_state(self.state, self.secrets)

    @property
    def finding_seconds(self) -> float:
        """How long an element is looked for. The rest of `timeout` is for the reply."""
        return self.timeout * 0.3


def _check_url(name: str, url: str) -> None:
    """The error leaves the URL out, since it may hold a credential."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (AttributeError, TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise ConfigError(f"{name} must be a URL with a host, and start with http:// or https://")


def _read_state(path: str | os.PathLike[str], credentials: Credentials) -> Any:
    try:
        state = json.loads(Path(path).read_bytes())
        note_state(state, credentials)
    except OSError as error:
        raise ConfigError(f"state can't be read from {path}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ConfigError(
            "state must be a file that Playwright has saved, as with: "
            "playwright open --save-storage=state.json URL"
        ) from None
    return state
