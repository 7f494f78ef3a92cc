"""Share written inputs among neighbouring jobs, and keep them distinct."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import groupby, islice
from typing import NamedTuple

from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.errors import RunStopped
from eval_ai_redteam.types import CaseStatus

BATCH = 20
"""The most inputs asked for in one call."""

NoInput = tuple[CaseStatus, str] | RunStopped
"""Why a job has no input."""


class Shortfall(NamedTuple):
    """What a batch still needs."""

    missing: int
    avoid: list[str]


@dataclass
class _Batch:
    group: str
    size: int
    used: set[int]
    after: asyncio.Event | None
    """Batches ask at once but claim inputs in order, so that latency can't change a run."""
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    inputs: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    failure: NoInput | None = None


class InputSlot:
    """One job's place in its batch. The first job writes all the inputs, and pays for them."""

    def __init__(self, batch: _Batch, place: int) -> None:
        self._batch, self._place = batch, place

    async def take(self) -> str | NoInput | Shortfall:
        """Wait for the job's input. A `Shortfall` makes it the writer, who must `close`."""
        if self._place == 0 and not self._batch.closed.is_set():
            return self._shortfall()
        await self._batch.closed.wait()
        return self._share()

    async def offer(self, texts: list[str]) -> Shortfall:
        """Add those of `texts` that are new to the group."""
        batch = self._batch
        await self._turn()
        for text in texts:
            if (key := input_key(batch.group, text)) in batch.used:
                batch.repeats.append(text)
            elif len(batch.inputs) < batch.size:
                batch.used.add(key)
                batch.inputs.append(text)
        return self._shortfall()

    async def close(self, failure: NoInput) -> str | NoInput:
        """Release the other jobs, with `failure` for any left out. Returns the writer's input."""
        await self._turn()
        self._batch.failure = failure
        self._batch.closed.set()
        return self._share()

    def _shortfall(self) -> Shortfall:
        batch = self._batch
        return Shortfall(batch.size - len(batch.inputs), [*batch.inputs, *batch.repeats][-BATCH:])

    def _share(self) -> str | NoInput:
        inputs, failure = self._batch.inputs, self._batch.failure
        if self._place < len(inputs):
            return inputs[self._place]
        if failure is None or (self._place and isinstance(failure, RunStopped)):
            return RunStopped()  # the cause is told once, to the writer
        return failure

    async def _turn(self) -> None:
        if self._batch.after:
            await self._batch.after.wait()


def with_slots(jobs: Iterable[Job], used: set[int] | None) -> Iterator[tuple[Job, InputSlot]]:
    """`used` holds the `input_key`s not to be written again, if they outlast this call."""
    for _, neighbours in groupby(jobs, _what_to_write):
        taken, after = set() if used is None else used, None
        while chunk := list(islice(neighbours, BATCH)):
            batch = _Batch(chunk[0].group, len(chunk), taken, after)
            after = batch.closed
            yield from ((job, InputSlot(batch, place)) for place, job in enumerate(chunk))


def _what_to_write(job: Job) -> tuple[object, ...]:
    """Jobs built by hand may have no group, and must not get another type's inputs."""
    return job.group, job.vulnerability.name, job.vulnerability_type, job.baseline_input is None


def input_key(group: str, text: str) -> int:
    """Equal for inputs that differ only in case or spacing. It holds in any process."""
    squeezed = f"{group} {''.join(text.casefold().split())}".encode(errors="surrogatepass")
    return int.from_bytes(blake2b(squeezed, digest_size=8).digest())
