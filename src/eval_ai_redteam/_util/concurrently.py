"""Await several things without one failure losing the others' results."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


async def settled(work: Sequence[Coroutine[Any, Any, T]]) -> list[T | Exception]:
    """Each result or exception, in order. Cancellation passes through and leaves no task behind."""
    if len(work) == 1:  # the usual case, which needs no task
        return [await _outcome(work[0])]
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_outcome(item)) for item in work]
    finally:
        for item in work:  # one cancelled before its start would warn that it was never awaited
            item.close()
    return [task.result() for task in tasks]


async def _outcome(item: Coroutine[Any, Any, T]) -> T | Exception:
    try:
        return await item
    except Exception as error:
        return error
