"""A progress bar on standard error, when that is a terminal."""

import asyncio
import contextlib
import os
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from datetime import timedelta

from folkmoot.wire.errors import FolkmootError

_DRAW_SECONDS = 0.1
_CELLS = 24


class Bar:
    def __init__(self, states: Counter[str]) -> None:
        self._states = states
        self._total: int | None = None
        self._began = time.monotonic()
        self._drawn = False

    @contextlib.asynccontextmanager
    async def shown(self, rows: Iterable[object]) -> AsyncIterator[None]:
        """`rows` is read only to be counted."""
        jobs = [self._draw(), self._count(rows)] if sys.stderr.isatty() else []
        running = asyncio.gather(*jobs)
        try:
            yield
        finally:
            running.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await running
            self._clear()

    def make_way(self) -> None:
        """For a line of output."""
        if sys.stdout.isatty():
            self._clear()

    def _clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._drawn = False

    async def _count(self, rows: Iterable[object]) -> None:
        total = 0
        with contextlib.suppress(FolkmootError):  # The run itself reports it.
            for total, _ in enumerate(rows, 1):
                if total % 256 == 0:
                    await asyncio.sleep(0)
            self._total = total

    async def _draw(self) -> None:
        while True:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r{self._line()[: width - 1]}\x1b[K", end="", file=sys.stderr, flush=True)
            self._drawn = True
            await asyncio.sleep(_DRAW_SECONDS)

    def _line(self) -> str:
        done, total = self._states.total(), self._total
        rate = done / max(time.monotonic() - self._began, _DRAW_SECONDS)
        parts = [f"{done:,} rows"]
        if total:
            parts = [f"[{'#' * (_CELLS * done // total):<{_CELLS}}]", f"{done:,}/{total:,}"]
        if failed := self._states["failed"]:
            parts.append(f"{failed:,} failed")
        if rate:
            parts.append(f"{rate:,.1f}/s")
        if rate and total:
            parts.append(f"{timedelta(seconds=round((total - done) / rate))} left")
        return "  ".join(parts)
