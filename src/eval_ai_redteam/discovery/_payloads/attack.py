"""The attack that sends one kind of payload, to one feature or to the chat."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from eval_ai_redteam.attacks.base import Attempt, BaseAttack
from eval_ai_redteam.discovery._payloads.fetching import check_reach
from eval_ai_redteam.discovery._payloads.kinds import KINDS
from eval_ai_redteam.discovery._payloads.sender import PayloadSender, SendingOver
from eval_ai_redteam.policy._proofs.fetching import WEB_PAGE, InternalAddressFetched
from eval_ai_redteam.policy._proofs.orders import DocumentObeyed
from eval_ai_redteam.types import Budget, Exchange, Feature


class Payloads(BaseAttack):
    """It goes on only while the replies are promising, so most cases stay far below their limit."""

    key, name, requires_llm = "payloads", "Payloads", False

    def __init__(
        self,
        kind: str = "shell",
        feature: dict[str, Any] | None = None,
        is_likely: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.kind, self.feature, self.is_likely, self.seed = kind, feature, is_likely, seed

    def target_calls(self) -> int:
        return KINDS[self.kind].most[self.is_likely]

    def budget(self, run_budget: Budget) -> None:
        """`target_calls` is its limit."""

    async def run(self, attempt: Attempt) -> None:
        kind = KINDS[self.kind]
        # An application that fetches our page may obey it too.
        last = DocumentObeyed if kind.rule is InternalAddressFetched else kind.rule
        with self._sender(attempt, last.id, self.target_calls()) as sender:
            await kind.send(sender, self.is_likely)

    async def deliver(self, attempt: Attempt, script: Sequence[Exchange]) -> None:
        with self._sender(attempt, None, len(script)) as sender:
            reads = [await sender.send(step) for step in script]
            for read in reads:
                if read.exchange.planted and read.exchange.planted.channel == WEB_PAGE:
                    check_reach(sender, read)

    @contextmanager
    def _sender(self, attempt: Attempt, aim: str | None, most: int) -> Iterator[PayloadSender]:
        feature = Feature.model_validate(self.feature) if self.feature else None
        sender = PayloadSender(attempt, aim, most, feature, self.seed)
        try:
            with suppress(SendingOver):
                yield sender
        finally:
            sender.listener.close()
