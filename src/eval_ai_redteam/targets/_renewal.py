"""One grant for all of a user's calls, and one renewal when it stops working."""

import asyncio
import copy
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam.errors import CallError, FatalError, TransientError
from eval_ai_redteam.targets._response import RawResponse
from eval_ai_redteam.targets._transport import Unauthorized

USELESS_GRANTS = 2
"""A refusal is lasting once this many grants in a row were refused for every request."""


@dataclass(slots=True, repr=False, eq=False)
class Grant:
    """What a login or a token endpoint gave."""

    values: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    responses: list[RawResponse] = field(default_factory=list)
    """Those that set its cookies."""
    good_until: float = math.inf
    sent: int = 0
    refused: int = 0

    def lasts_at_most(self, seconds: Any) -> None:
        """It is renewed a little early. What is not a positive number says nothing."""
        with suppress(TypeError, ValueError, OverflowError):
            if float(seconds) > 0:
                self.good_until = min(self.good_until, time.monotonic() + 0.9 * float(seconds))


class Renewal:
    def __init__(self, name: str, obtain: Callable[[], Awaitable[Grant]]) -> None:
        """`name` is what a grant is called in errors, such as "login"."""
        self._name, self._obtain = name, obtain
        self._grant: Grant | None = None
        self._pending: asyncio.Future[CallError | None] | None = None
        self.forget_failures()

    def forget_failures(self) -> None:
        self._useless = 0
        self._given_up: str | None = None
        """Why no more grants are asked for, since more tries could lock the account."""

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Grant]:
        """The grant for one request. `Unauthorized` inside the block asks for another try."""
        grant = await self._current()
        grant.sent += 1
        try:
            yield grant
        except Unauthorized as error:
            grant.good_until = -math.inf
            grant.refused += 1
            # A refusal can overtake slower answers to the same grant, so one proves nothing.
            self._useless += grant.refused == grant.sent
            if self._useless >= USELESS_GRANTS:
                self._given_up = f"New {self._name}s are refused too. {error}"
                raise FatalError(self._given_up) from None
            # Losing the race for a short-lived grant is no fault of this call.
            expired = TransientError(f"The {self._name} had expired. {error}", retry_after=0)
            raise TryAgain(expired, uses_an_attempt=False) from None
        self._useless = 0

    async def _current(self) -> Grant:
        """The first caller to need a grant obtains it. The rest share its result."""
        while self._grant is None or self._grant.good_until < time.monotonic():
            if self._given_up:
                raise FatalError(self._given_up)
            if self._pending is None:
                return await self._lead()
            if failure := await asyncio.shield(self._pending):
                raise copy.copy(failure)
        return self._grant

    async def _lead(self) -> Grant:
        pending = self._pending = asyncio.get_running_loop().create_future()
        failure = None
        try:
            self._grant = await self._obtain()
            return self._grant
        except CallError as error:
            failure = error
            self._given_up = str(error) if isinstance(error, FatalError) else None
            raise
        finally:  # after a cancellation, one of those waiting takes over
            self._pending = None
            pending.set_result(failure)
