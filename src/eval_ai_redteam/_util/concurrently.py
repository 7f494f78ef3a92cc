"""Await several things without one failure losing the others' results."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


async def settled(work: Sequence[Coroutine[Any, Any, T]]) -> list[T | BaseException]:
    """Each result or exception, in order. Cancellation passes through and leaves no task behind."""
    if len(work) != 1:
        return await asyncio.gather(*work, return_exceptions=True)
    try:  # the usual case, which needs no task
        return [await work[0]]
    except Exception as error:
        return [error]
