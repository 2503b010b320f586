"""Running some rows at a time, and giving their results in the rows' order."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from typing import Any, TypeVar

R = TypeVar("R")
T = TypeVar("T")

_ROWS_AHEAD = 4096
"""How many finished rows may wait behind a slow one."""


def in_order(
    rows: Iterator[R], run: Callable[[R], Awaitable[T]], concurrency: int
) -> contextlib.aclosing[AsyncGenerator[T, None]]:
    return contextlib.aclosing(_results(rows, run, concurrency))


async def _results(
    rows: Iterator[R], run: Callable[[R], Awaitable[T]], concurrency: int
) -> AsyncGenerator[T, None]:
    slots = asyncio.Semaphore(concurrency)
    started: asyncio.Queue[asyncio.Future[T] | None] = asyncio.Queue(_ROWS_AHEAD)

    async def feed() -> None:
        try:
            for row in rows:
                await slots.acquire()
                running = asyncio.ensure_future(run(row))
                running.add_done_callback(lambda _: slots.release())
                await started.put(running)
        except Exception:  # Raised below, once the rows before it have been reported.
            await started.put(None)
            raise
        await started.put(None)

    feeding = asyncio.create_task(feed())
    try:
        while result := await started.get():
            yield await result
        await feeding
    finally:
        unread = (started.get_nowait() for _ in range(started.qsize()))
        left: list[asyncio.Future[Any]] = [feeding, *filter(None, unread)]
        for each in left:
            each.cancel()
        await asyncio.gather(*left, return_exceptions=True)
