"""A masker that keeps up with credentials that are fetched during a run."""

from collections.abc import Callable, Iterable

from eval_ai_redteam.policy._masker import Masker
from eval_ai_redteam.policy._policy import Policy


class LiveMasker:
    def __init__(self, policy: Policy | None, credentials: Callable[[], Iterable[str]]) -> None:
        self._policy, self._credentials = policy, credentials
        self._known: frozenset[str] = frozenset()
        self._masker = Masker(policy)

    def current(self) -> Masker:
        """It also hides every credential seen before, such as a token that has expired."""
        if not self._known.issuperset(credentials := list(self._credentials())):
            self._known = self._known.union(credentials)
            self._masker = Masker(self._policy, self._known)
        return self._masker
