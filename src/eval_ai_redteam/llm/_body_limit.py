"""Bound what an SDK reads. Each holds a whole response in memory, however long it goes on."""

from collections.abc import AsyncIterator
from typing import Any

from eval_ai_redteam.errors import CallError

MOST_BYTES = 10_000_000


class TooLarge(CallError):
    """A response went over `MOST_BYTES`."""


async def limit_body(response: Any) -> None:
    """A response hook for an httpx client. Every way to read a body passes `aiter_bytes`."""
    chunks = response.aiter_bytes

    async def limited(*args: Any, **options: Any) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks(*args, **options):
            size += len(chunk)
            if size > MOST_BYTES:
                await response.aclose()
                raise TooLarge(f"The answer is over the limit of {MOST_BYTES:,} bytes")
            yield chunk

    response.aiter_bytes = limited
