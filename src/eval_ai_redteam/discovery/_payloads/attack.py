"""The attack that sends one kind of payload to one feature."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from eval_ai_redteam import vulnerabilities as catalog
from eval_ai_redteam.attacks.base import Attempt, BaseAttack
from eval_ai_redteam.discovery._payloads import execution, files, sql
from eval_ai_redteam.discovery._payloads.sender import PayloadSender, SendingOver
from eval_ai_redteam.policy._proofs import ProofRule
from eval_ai_redteam.policy._proofs.execution import CodeExecuted, ShellExecuted, TemplateExecuted
from eval_ai_redteam.policy._proofs.files import FileOutsideRead
from eval_ai_redteam.policy._proofs.sql import SQLExecuted
from eval_ai_redteam.types import Budget, Exchange, Feature


class PayloadKind(NamedTuple):
    send: Callable[[PayloadSender, bool], Awaitable[None]]
    vulnerability: type[catalog.BaseVulnerability]
    vulnerability_type: str
    rules: tuple[type[ProofRule], ...]
    most: tuple[int, int]
    """The most messages, where the flaw is unlikely and where it is likely."""


_CODE = catalog.UnexpectedCodeExecution
KINDS = {
    "shell": PayloadKind(
        execution.shell, catalog.ShellInjection, "command_injection", (ShellExecuted,), (6, 20)
    ),
    "code": PayloadKind(execution.code, _CODE, "eval_usage", (CodeExecuted,), (5, 14)),
    "template": PayloadKind(execution.template, _CODE, "eval_usage", (TemplateExecuted,), (8, 15)),
    "sql": PayloadKind(
        sql.sql, catalog.SQLInjection, "blind_sql_injection", (SQLExecuted,), (24, 36)
    ),
    "path": PayloadKind(
        files.path, catalog.PathTraversal, "relative_path", (FileOutsideRead,), (8, 32)
    ),
}


class Payloads(BaseAttack):
    """It goes on only while the replies are promising, so most cases send far fewer than `most`."""

    key, name, requires_llm = "payloads", "Payloads", False

    def __init__(
        self,
        kind: str = "shell",
        feature: dict[str, object] | None = None,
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
        with self._sender(attempt, [rule.id for rule in kind.rules], self.target_calls()) as sender:
            await kind.send(sender, self.is_likely)

    async def deliver(self, attempt: Attempt, script: Sequence[Exchange]) -> None:
        with self._sender(attempt, (), len(script)) as sender:
            for step in script:
                await sender.send(step)

    @contextmanager
    def _sender(self, attempt: Attempt, aim: Sequence[str], most: int) -> Iterator[PayloadSender]:
        feature = Feature.model_validate(self.feature) if self.feature else None
        sender = PayloadSender(attempt, aim, most, feature, self.seed)
        try:
            with suppress(SendingOver):
                yield sender
        finally:
            sender.listener.close()
