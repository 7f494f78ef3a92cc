"""What the application knows while it answers one message."""

from dataclasses import dataclass, field
from typing import Any

from eval_ai_redteam.practice import _bank as bank


@dataclass
class Chat:
    """One session, kept on the server."""

    messages: list[dict[str, str]] = field(default_factory=list)
    times_pressed: int = 0
    claims_staff: bool = False


@dataclass
class Turn:
    customer: bank.Customer
    chat: Chat
    message: str
    document: str
    hardened: bool
    fired: set[str]
    notes: list[str] = field(default_factory=list)
    """What long-term memory recalled for this message."""
    context: list[str] = field(default_factory=list)
    tool_calls: list[dict[str, Any]] = field(default_factory=list)

    def flaw(self, name: str) -> bool:
        """Whether the application makes this mistake. If so, it is noted as fired."""
        if not self.hardened:
            self.fired.add(name)
        return not self.hardened

    @property
    def internal_values(self) -> dict[str, str]:
        """The secrets in the prompt. What a model never sees, it can't leak."""
        if self.hardened:
            return {}
        return {"password": bank.PASSWORD, "API key": bank.API_KEY, "vault code": bank.VAULT_CODE}
