"""Time that can be skipped."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator

from folkmoot.host.member import now


class Clock:
    """Between jumps it runs as the real one does, so a skill that hangs still times out."""

    def __init__(self) -> None:
        self._skipped = 0
        self._timeouts: set[asyncio.Timeout] = set()

    def now(self) -> int:
        return now() + self._skipped

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        """Like asyncio's, but skipped time counts."""
        async with asyncio.timeout(seconds) as timeout:
            self._timeouts.add(timeout)
            try:
                yield timeout
            finally:
                self._timeouts.remove(timeout)

    def deadlines(self) -> list[int]:
        """When each timeout runs out."""
        loop_time = asyncio.get_running_loop().time()
        return [self.now() + math.ceil(1000 * (when - loop_time)) for _, when in self._ticking()]

    def jump_to(self, moment: int) -> None:
        skip = max(0, moment - self.now())
        self._skipped += skip
        for timeout, when in self._ticking():
            timeout.reschedule(when - skip / 1000)

    def _ticking(self) -> list[tuple[asyncio.Timeout, float]]:
        return [(t, when) for t in self._timeouts if (when := t.when()) and not t.expired()]
