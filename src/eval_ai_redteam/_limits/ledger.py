"""Hold a run to its cap, by setting the most that each call can cost aside before it starts."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from eval_ai_redteam._limits.quote import USUAL_ANSWER, Quote
from eval_ai_redteam.types import Cap, Role, Usage

SURPRISE = 4
"""Others start beside a call with no bound only if it could cost this many calls more than was set
aside. So the last calls go one at a time, and can't pass the cap together."""


class Charge(NamedTuple):
    usd: float = 0.0
    tokens: float = 0.0
    calls: float = 0.0

    def plus(self, other: "Charge", times: float = 1) -> "Charge":
        return Charge(*(own + times * more for own, more in zip(self, other, strict=True)))


class Reservation(NamedTuple):
    """What was set aside for one call."""

    charge: Charge = Charge()
    spare: Charge = Charge()
    """Kept free beside it, in case it costs more."""
    quote: Quote = Quote()
    bound: int = 0
    """The most tokens that its answer may take, or 0."""
    if_lost: Usage | None = None
    """What it counts as if it may have been billed, and nothing says for how much."""
    number: int = 0
    """By which a Dask client knows it."""


class Ledger:
    def __init__(self, cap: Cap) -> None:
        self._limits = Charge(cap.usd or math.inf, cap.tokens or math.inf, cap.calls or math.inf)
        self._counts_usage = cap.usd is not None or cap.tokens is not None
        self.committed = self._spare = self._carried = Charge()
        self.on_change: Callable[[], None] = lambda: None
        self._dearest: dict[Role, Charge] = {}
        self._unseen: Counter[Role] = Counter()
        """The tokens that a role's server has been seen to add to a prompt."""
        self._overran: set[Role] = set()
        """The roles whose servers have passed a bound."""
        self._flying: Counter[Role] = Counter()
        self._paying = 0
        self.refusal = ""
        """Why the last reservation was refused."""

    @property
    def in_flight(self) -> int:
        return self._flying.total()

    def carry(self, committed: Charge) -> None:
        """Go on from where the ledger of an earlier part of the same run stood."""
        self.committed = self._carried = committed

    def add_spent(self, calls: int, usage: Usage | None) -> None:
        """Count what an earlier part's cases spent, as far as it was not carried."""
        spent = _charge(usage)._replace(calls=calls)
        carried = Charge(*map(min, spent, self._carried))
        self._carried = self._carried.plus(carried, -1)
        self.committed = self.committed.plus(spent).plus(carried, -1)

    def reserve(self, role: Role, quote: Quote) -> Reservation | None:
        """Set aside the prompt and a bounded answer, or the role's dearest call if that is more."""
        if not self._counts_usage:
            quote = Quote()
        elif role not in self._dearest and self._flying[role]:
            return None  # the first call goes alone, in case the server bills more than it is sent
        left = self._limits.plus(self.committed, -1).plus(self._spare, -1)
        seen = quote._replace(prompt=quote.prompt + self._unseen[role])
        # While others may give back what they set aside, a call waits for all the room it wants.
        bound = quote.wanted if self._paying else _affordable(seen, left)
        dearest = self._dearest.get(role, Charge())
        charge = _dearer(seen.usage(bound), dearest)
        for name, limit, room, more in zip(Charge._fields, self._limits, left, charge, strict=True):
            if more > room + limit * 1e-9:
                amount = f"${limit:g}" if name == "usd" else f"{limit:,.0f} {name}"
                self.refusal = f"The cap of {amount} does not leave enough for another call"
                return None
        spare, if_lost = Charge(), seen.usage(bound) if bound else None
        if self._counts_usage and (not bound or role in self._overran):
            spare = Charge(charge.usd * SURPRISE, charge.tokens * SURPRISE)
            if_lost = self._guess(seen, bound, dearest)
        self._enter(role, reservation := Reservation(charge, spare, quote, bound, if_lost), 1)
        self.on_change()
        return reservation

    def settle(self, role: Role, reserved: Reservation, usage: Usage | None) -> str | None:
        """Replace a reservation by the real cost. Returns why the cap can't be held, if so."""
        real = _charge(usage)
        self._enter(role, reserved, -1)
        self.committed = self.committed.plus(real)
        self.on_change()
        if usage is not None or not reserved.quote.prompt:
            self._dearest[role] = _dearer(usage, self._dearest.get(role, real))
        if usage is None:
            return None
        if reserved.bound:
            self._unseen[role] = max(self._unseen[role], usage.input_tokens - reserved.quote.prompt)
            if usage.output_tokens > reserved.bound or real.usd > reserved.charge.usd * (1 + 1e-9):
                self._overran.add(role)
        if usage.usd is None and self._limits.usd < math.inf:
            return f"The {role}'s price is unknown, so a cap on money can't be held. Set its price"
        return None

    def calls_left(self) -> float:
        if self._counts_usage and not self._dearest:
            return 0
        dearest = map(max, Charge(calls=1), Charge(), *self._dearest.values())
        left = zip(self._limits.plus(self.committed, -1), dearest, strict=True)
        return float(min(room / cost for room, cost in left if cost))

    def _guess(self, quote: Quote, bound: int, dearest: Charge) -> Usage | None:
        """For a lost call whose answer could have had any length."""
        usage = quote.usage(max(bound, USUAL_ANSWER) if quote.prompt else 0)
        usd, tokens, _ = _dearer(usage, dearest)
        # A model may tell its price with its first answer, so a failure before that ends no run.
        if not (usd or (tokens and (bound or quote.rates or self._limits.usd == math.inf))):
            return None
        return replace(usage, output_tokens=int(tokens) - quote.prompt, usd=usd or usage.usd)

    def _enter(self, role: Role, reservation: Reservation, sign: int) -> None:
        self.committed = self.committed.plus(reservation.charge, sign)
        self._spare = self._spare.plus(reservation.spare, sign)
        self._flying[role] += sign
        self._paying += sign * (reservation.charge != Charge(calls=1))


def _affordable(quote: Quote, left: Charge) -> int:
    """The largest of the quote's bounds that what is left pays for, or else its least."""
    prompt = _charge(quote.usage(0))
    tokens = min(quote.wanted, left.tokens - prompt.tokens)
    if quote.rates and quote.rates[1] > 0:
        tokens = min(tokens, (left.usd - prompt.usd) / quote.rates[1])
    return max(int(tokens), quote.least)


def _dearer(usage: Usage | None, other: Charge) -> Charge:
    return Charge(*map(max, _charge(usage), other))


def _charge(usage: Usage | None) -> Charge:
    return Charge(usage.usd or 0.0, usage.tokens, 1) if usage else Charge(calls=1)
