"""Ask for credentials again and again, without going through all the earlier ones each time."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from weakref import WeakKeyDictionary

_FEW = 16
_asking: ContextVar["tuple[News, dict[GrowingList, int]] | None"] = ContextVar(
    "asking", default=None
)


class GrowingList:
    """Distinct values, in the order in which they came."""

    def __init__(self) -> None:
        self._values: list[str] = []
        self._seen: set[str] = set()

    def __contains__(self, value: str) -> bool:
        return value in self._seen

    def add(self, value: str) -> None:
        if value not in self._seen:
            self._seen.add(value)
            self._values.append(value)

    def read(self) -> list[str]:
        """All of them or, while a `News` is asking, at least those that it has not had."""
        if len(self._values) <= _FEW or (asking := _asking.get()) is None:
            return list(self._values)
        news, reached = asking
        start = news.had.get(self, 0)
        values = self._values[start:]
        reached[self] = start + len(values)
        return values


class News:
    """Calls a function that gathers values from any holders, users' own classes among them.

    It gives every new value, and may repeat old ones that come from no `GrowingList`.
    """

    def __init__(self, ask: Callable[[], Iterable[str]]) -> None:
        self._ask = ask
        self.had: WeakKeyDictionary[GrowingList, int] = WeakKeyDictionary()

    def __call__(self) -> list[str]:
        reached: dict[GrowingList, int] = {}
        token = _asking.set((self, reached))
        try:
            values = list(self._ask())
        finally:
            _asking.reset(token)
        for source, size in reached.items():
            self.had[source] = size
        return values

    def __reduce__(self) -> tuple[object, ...]:
        return News, (self._ask,)
