"""Hold a run to its cap, by setting each call's likely cost aside before it starts."""

import math
from typing import NamedTuple

from eval_ai_redteam.types import Cap, Role, Usage

SURPRISE = 4
"""A call starts beside others only if each could cost this many calls more than was set aside.
So the last calls go one at a time, and answers of unknown length can't pass the cap together."""


class Charge(NamedTuple):
    usd: float = 0.0
    tokens: float = 0.0
    calls: float = 0.0


class Ledger:
    def __init__(self, cap: Cap) -> None:
        self._limits = Charge(cap.usd or math.inf, cap.tokens or math.inf, cap.calls or math.inf)
        self._counts_usage = cap.usd is not None or cap.tokens is not None
        self._committed = Charge()
        self._dearest: dict[Role, Charge] = {}
        self._flying: list[Role] = []
        self.refusal = ""
        """Why the last reservation was refused."""

    @property
    def in_flight(self) -> int:
        return len(self._flying)

    def add_spent(self, calls: int, usage: Usage | None) -> None:
        """Count what an earlier part of the same run spent."""
        self._add(_charge(usage)._replace(calls=calls), 1)

    def reserve(self, role: Role, expected: Usage | None) -> Charge | None:
        """Set aside the dearer of what is expected and what any call to this role has cost."""
        if self._counts_usage and role not in self._dearest and role in self._flying:
            return None  # the first call goes alone, to learn what one costs
        charge = Charge(*map(max, _charge(expected), self._dearest.get(role, Charge())))
        room = 1 + SURPRISE * len(self._flying)
        needed = Charge(charge.usd * room, charge.tokens * room, charge.calls)
        for name, limit, spent, more in zip(
            Charge._fields, self._limits, self._committed, needed, strict=True
        ):
            if spent + more > limit * (1 + 1e-9):
                amount = f"${limit:g}" if name == "usd" else f"{limit:,.0f} {name}"
                self.refusal = f"The cap of {amount} does not leave enough for another call"
                return None
        self._add(charge, 1)
        self._flying.append(role)
        return charge

    def settle(self, role: Role, reserved: Charge, usage: Usage | None) -> str | None:
        """Replace a reservation by the real cost. Returns why the cap can't be held, if so."""
        real = _charge(usage)
        self._flying.remove(role)
        self._add(reserved, -1)
        self._add(real, 1)
        if usage is not None or role == "target":
            self._dearest[role] = Charge(*map(max, real, self._dearest.get(role, real)))
        if usage is not None and usage.usd is None and self._limits.usd < math.inf:
            return f"The {role}'s price is unknown, so a cap on money can't be held. Set its price"
        return None

    def calls_left(self) -> float:
        if self._counts_usage and not self._dearest:
            return 0
        dearest = [
            max(costs)
            for costs in zip(Charge(calls=1), *self._dearest.values(), Charge(), strict=True)
        ]
        left = zip(self._limits, self._committed, dearest, strict=True)
        return float(min((limit - spent) / cost for limit, spent, cost in left if cost))

    def _add(self, charge: Charge, sign: int) -> None:
        pairs = zip(self._committed, charge, strict=True)
        self._committed = Charge(*(total + sign * part for total, part in pairs))


def _charge(usage: Usage | None) -> Charge:
    return Charge(usage.usd or 0.0, usage.tokens, 1) if usage else Charge(calls=1)
