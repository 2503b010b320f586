"""Time that can be skipped."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Iterator

from folkmoot.host.member import now

_TICK_SECONDS = 0.02
_LONGEST_STALL_MS = 250


class Clock:
    """Between jumps it runs as the real one does, so a skill that hangs still times out.

    It stands still while the event loop does, so a breakpoint or a busy machine changes no outcome.
    """

    def __init__(self) -> None:
        self._skipped = 0
        self._read_at = now()
        self._timeouts: set[asyncio.Timeout] = set()

    def now(self) -> int:
        before, self._read_at = self._read_at, now()
        if (stall := self._read_at - before - _LONGEST_STALL_MS) > 0:
            self._move(-stall)
        return self._read_at + self._skipped

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Read the clock in a callback, which after a stall comes before any timeout's."""

        loop = asyncio.get_running_loop()
        coming: asyncio.Handle

        def tick() -> None:
            nonlocal coming
            self.now()
            coming = loop.call_later(_TICK_SECONDS, tick)

        coming = loop.call_soon(tick)
        try:
            yield
        finally:
            coming.cancel()

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        """Like asyncio's, but skipped time counts."""
        self.now()  # A stall that is already past must not put this one off.
        async with asyncio.timeout(seconds) as timeout:
            self._timeouts.add(timeout)
            try:
                yield timeout
            finally:
                self._timeouts.remove(timeout)

    def deadlines(self) -> list[int]:
        """When each timeout runs out."""
        moment, loop_time = self.now(), asyncio.get_running_loop().time()
        return [moment + math.ceil(1000 * (when - loop_time)) for _, when in self._ticking()]

    def jump_to(self, moment: int) -> None:
        self._move(max(0, moment - self.now()))

    def _move(self, milliseconds: int) -> None:
        self._skipped += milliseconds
        for timeout, when in self._ticking():
            timeout.reschedule(when - milliseconds / 1000)

    def _ticking(self) -> list[tuple[asyncio.Timeout, float]]:
        return [(t, when) for t in self._timeouts if (when := t.when()) and not t.expired()]
