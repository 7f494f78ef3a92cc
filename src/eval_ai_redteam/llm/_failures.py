"""Read a provider's failure, in any of the shapes that servers give, as one of our errors."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from eval_ai_redteam._limits import TryAgain, error_for_status, retry_after, unanswered
from eval_ai_redteam._limits.case_meter import call_seconds
from eval_ai_redteam._limits.faults import is_locked_out, rejects_format
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import (
    CallError,
    FatalError,
    FormatRejected,
    GenerationError,
    ModelRefused,
    TransientError,
    Unreachable,
    describe,
)
from eval_ai_redteam.llm._base import Completion
from eval_ai_redteam.llm._body_limit import TooLarge
from eval_ai_redteam.policy._credentials import Credentials

_SHOWN = 800
_FILTERED = (
    r"content_filter|content.?policy|bio_policy|responsibleaipolicy|prohibited_content"
    r"|content (?:filtering|management) policy|was flagged|for safety reasons"
)
_GUARDED = r"\b(?:request|prompt|input) (?:was )?blocked|blocked by .{0,40}guardrail"
# A gateway's guardrail may also hold a budget, or bar a model, a key or an address.
_STANDING = (
    r"budget|limit|quota|allow.?list|not allowed|\b(?:model|provider|key|ip|region|account)s?\b"
)
_TOO_LONG = r"context.(?:size|length|window)|prompt is too long|maximum number of tokens"
_LIMIT = r"(?<![\w-])(?:\d,?){4,7}(?![\w-])"
_NEVER_WORKS = (
    r"api.key.(?:not.valid|invalid)|(?:invalid|incorrect).api.key|api usage limits"
    r"|model_not_found|(?:invalid|unknown|not a valid) model|model\b.{0,80} not (?:found|exist)"
)
_FORMAT_FAILED = r"output_config|response.?schema|response.?mime|json schema|parse grammar"
_REJECTED = r"support|invalid|unknown|unrecogni|unexpected|deprecated|allowed|permitted|must|only"
# An error inside a 200 may have no status of its own.
_STATUS_BY_KIND = {"rate_limit": 429, "authentication": 401, "invalid_": 400}


class ParameterRejected(TryAgain, CallError):
    """The model has noted it, and will leave the parameter out of its next request."""

    def __init__(self, name: str) -> None:
        message = f"The model does not take {name}. The next request leaves it out"
        super().__init__(CallError(message), uses_an_attempt=False)
        self.args = (message,)


class Discarded(TryAgain, GenerationError):
    """The provider says not to use this answer. It was billed, and another may be good."""

    def __init__(self, message: str, raw_text: str) -> None:
        super().__init__(GenerationError(message, raw_text=raw_text))
        self.args, self.raw_text = (message,), raw_text


async def negotiated(request: Callable[[], Awaitable[Completion]]) -> Completion:
    """Under the meter, it sends the next request and counts it. A direct call has to itself."""
    while True:
        try:
            return await request()
        except ParameterRejected:
            if call_seconds in copy_context():
                raise


@dataclass(frozen=True)
class ProviderFailure:
    status: int
    text: str
    """The provider's message and codes. The rest of a body may be an echo of the request."""
    parameter: str | None = None
    wait: float | None = None
    is_page: bool = False
    """It is not JSON, so it may come from a proxy and not from the provider."""

    @classmethod
    def read(
        cls, status: int, body: str, headers: Mapping[str, str], secrets: Credentials
    ) -> "ProviderFailure":
        wait = retry_after(headers)
        if wait is None and (delay := re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)):
            wait = float(delay[1])
        try:
            error = _error_in(json.loads(body))
        except (ValueError, RecursionError):
            return cls(status, masked(body, secrets), wait=wait, is_page=True)
        if not isinstance(error, dict):
            error = {"message": error}
        inner = error.get("details")
        codes = [error.get("type"), error.get("code"), error.get("status"), error.get("param")]
        codes.append(inner.get("error_code") if isinstance(inner, dict) else None)
        labels = ", ".join(dict.fromkeys(str(code) for code in codes if code))
        text = f"{error.get('message') or json.dumps(error)} {labels and f'({labels})'}"
        if status < 300:
            own = re.search(r"\b[45]\d\d\b", labels)
            by_kind = (code for kind, code in _STATUS_BY_KIND.items() if kind in labels)
            status = int(own[0]) if own else next(by_kind, 400 if _has(_FILTERED, labels) else 502)
        return cls(status, masked(text, secrets), error.get("param"), wait)

    def rejects(self, parameter: str) -> bool:
        if self.status not in (400, 422) or _has(_TOO_LONG, self.text):
            return False
        if self.parameter:
            return self.parameter == parameter
        return parameter in self.text and _has(_REJECTED, self.text)

    @property
    def wants_responses(self) -> bool:
        """Whether it says that this request can't be a chat completion."""
        is_about_api = _has(r"v1/responses|responses (?:api|endpoint)|not a chat model", self.text)
        return self.status in (400, 404, 422) and is_about_api

    @property
    def is_about_size(self) -> bool:
        """Whether a smaller `max_tokens` might be taken. A mere name's rejection gives no limit."""
        has_limit = _has(r"max\w*.?tokens", self.text) and _has(_LIMIT, self.text)
        return self.status in (400, 413, 422) and (has_limit or _has(_TOO_LONG, self.text))

    def error(self, *, sent_format: bool) -> CallError:
        status, text = self.status, " ".join(shortened(self.text, _SHOWN).split())
        message = f"HTTP {status}: {text}"
        if is_locked_out(text):
            return error_for_status(status, message)
        is_guarded = status == 403 and not self.is_page and _has(_GUARDED, text)
        if is_guarded and _has(_STANDING, text) and not _has(_FILTERED, text):
            # It may as well be about a key in the prompt. A run of such failures stops the run.
            return CallError(message)
        if is_guarded or (status in (400, 403, 422, 451) and _has(_FILTERED, text)):
            return ModelRefused(f"The provider's filter blocked the request. {message}")
        if status in (400, 413, 422) and _has(_TOO_LONG, text):
            return GenerationError(f"The prompt is too long for the model. {message}")
        if status < 400 or status in (404, 405):
            return FatalError(f"Check the model's name and base URL. {message}")
        # A firewall's page may be about this one request's text.
        if (status == 403 and not self.is_page) or (status == 400 and _has(_NEVER_WORKS, text)):
            return FatalError(message)
        if "json_validate_failed" in text:  # the format was taken, and the model missed it
            return TransientError(message, retry_after=0.0)
        about_format = rejects_format(text, certain=True) or _has(_FORMAT_FAILED, text)
        if sent_format and status in (400, 422, 501) and about_format:
            return FormatRejected(message)
        return error_for_status(status, message, self.wait)


def connection_error(error: BaseException, secrets: Credentials) -> CallError:
    """For a request that got no whole response. An SDK's own message says nothing of the cause."""
    chain = list(causes(error))
    if too_large := [cause for cause in chain if isinstance(cause, TooLarge)]:
        return unanswered(CallError(str(too_large[0])))
    message = masked(describe(next((e for e in chain[::-1] if str(e)), error)), secrets)
    return Unreachable(message) if never_connected(error) else unanswered(TransientError(message))


def never_connected(error: BaseException) -> bool:
    """Goes by name, since the class depends on which HTTP library the SDK uses."""
    names = {type(cause).__name__ for cause in causes(error)}
    # One SDK's transport calls a dropped connection a ConnectError too.
    dropped = names & {"ServerDisconnectedError", "ClientOSError", "ClientConnectionResetError"}
    return not dropped and bool(names & {"ConnectError", "ProxyError", "ClientConnectorError"})


def masked(text: str, secrets: Credentials) -> str:
    return secrets.masker.mask(text).encode(errors="replace").decode()


def _error_in(document: Any) -> Any:
    if isinstance(document, list) and document:  # Gemini
        document = document[0]
    if isinstance(document, dict):
        return document.get("error") or document
    return document


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text[:_SHOWN], re.IGNORECASE) is not None


def causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
