"""`login`: sign one user in, and tell from a response that the login has expired."""

import re
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from eval_ai_redteam._util.checks import number, whole_number
from eval_ai_redteam.errors import CallError, FatalError, TransientError
from eval_ai_redteam.targets import _slots as slots
from eval_ai_redteam.targets._jsonpath import JSONPath, walk
from eval_ai_redteam.targets._markers import Sign, markers
from eval_ai_redteam.targets._renewal import Grant
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._step import FlowStep, FlowSteps, SharedParts, named, steps_of
from eval_ai_redteam.targets._transport import cookie_jar

_EXPIRED = (401, 419, 440)
"""Laravel answers 419, and IIS 440."""
_LOGIN_PAGE = re.compile(r"(?i)(?:log|sign)[-_]?(?:in|on)\b|\b(?:auth|authorize|oauth2?|sso)\b")
_PASSWORD_FIELD = re.compile(r"""(?i)<input[^<>]*\btype=["']?password""")


class LoginFlow:
    def __init__(self, given: FlowSteps | None, shared: SharedParts) -> None:
        self.steps = steps_of("login", given, shared, ["expires_in"])
        self._credentials, self._has_worked = shared.credentials, False
        self._lifetimes = [_lifetime(step.keys.get("expires_in")) for step in self.steps]
        # An earlier form may ask only for the name, and lead to the one for the password.
        self._signs_in = next((step for step in reversed(self.steps) if step.request.kind), None)

    async def obtain(self) -> Grant:
        """What could not work on a second try stops the run."""
        grant, jar = Grant(), cookie_jar()
        for step, lifetime in zip(self.steps, self._lifetimes, strict=True):
            values = grant.values | slots.fresh_uuid()
            try:
                response = await step.send(jar, values, {}, lambda each: self._keep(each, grant))
            except (FatalError, TransientError):
                raise
            except CallError as error:
                raise TransientError(f"No answer from {step}: {error}") from None
            try:
                self._check(step, response)
                step.saver.take(response, jar, grant.values)
            except TransientError:
                raise
            except CallError as error:
                raise FatalError(f"The login failed, and is not tried again. {error}") from None
            for seconds in _seconds(lifetime, response):
                grant.lasts_at_most(seconds)
        if not (grant.values or len(jar)):
            raise FatalError("The login set no cookie and saved nothing. Check it, or add save")
        self._has_worked = True
        return grant

    def _keep(self, response: RawResponse, grant: Grant) -> None:
        grant.responses.append(response)
        for name, cookie in response.head.cookies.items():
            forms = [cookie.value, unquote(cookie.value)]
            self._credentials.find_in_fields({name: forms}, opaque_too=True)
            if cookie.value in self._credentials:  # not a notice's or a theme's
                grant.lasts_at_most(cookie["max-age"])

    def _check(self, step: FlowStep, response: RawResponse) -> None:
        if response.status >= 400:
            # Some applications answer a wrong password with a 500.
            raise response.error(str(step), may_have_acted=not self._has_worked)
        if step is not self._signs_in:
            return
        if failure := response.failure():
            raise CallError(f"{step} reports an error: {failure}")
        pages = {urlsplit(str(each.request.address)).path for each in self._up_to(step)} - {"/", ""}
        if _redirect_path(response) in pages or _PASSWORD_FIELD.search(response.whole.data):
            raise CallError(f"{step} led back to the login form. Check the name and password")

    def _up_to(self, step: FlowStep) -> list[FlowStep]:
        return self.steps[: self.steps.index(step) + 1]


class Expiry:
    """The signs that a request was refused for want of a valid login."""

    def __init__(self, expired: Sign | list[Sign] | None, login: list[FlowStep]) -> None:
        given = expired if isinstance(expired, list | tuple) else [expired]
        signs = [sign for sign in given if sign is not None]
        statuses = [sign for sign in signs if isinstance(sign, int)]
        self._statuses = {whole_number("expired", s, least=300, most=599) for s in statuses}
        others = [sign for sign in signs if sign not in statuses]
        self._markers = markers("expired", others, text_means="contains")
        self._pages = {urlsplit(str(step.request.address)).path for step in login} - {""}

    def shown_by(self, response: RawResponse) -> bool:
        if response.status in (*_EXPIRED, *self._statuses) or response.shows(self._markers):
            return True
        there = _redirect_path(response)
        # A form's 303 to any other page may mean that the message was acted on.
        is_login = _LOGIN_PAGE.search(there) and not _LOGIN_PAGE.search(response.url.path)
        return there in self._pages or bool(is_login)


def _redirect_path(response: RawResponse) -> str:
    location = response.headers.get("Location") if 300 <= response.status < 400 else None
    try:
        return urlsplit(urljoin(str(response.url), location)).path if location else ""
    except ValueError:
        return ""


def _lifetime(given: Any) -> JSONPath | float | None:
    with named("login"):
        if isinstance(given, str):
            return JSONPath("expires_in", given)
        return None if given is None else number("expires_in", given)


def _seconds(lifetime: JSONPath | float | None, response: RawResponse) -> list[Any]:
    documents = [document for _, document in response.events]
    if lifetime is None:
        fields = (field for document in documents for field in walk(document))
        return [value for _, key, value in fields if key in ("expires_in", "expiresIn")]
    if isinstance(lifetime, JSONPath):
        return [value for document in documents for value in lifetime.find(document)]
    return [lifetime]
