"""How far the archive is behind the bus, as a metric."""

import asyncio
import contextlib

from folkmoot.bus.connection import Bus
from folkmoot.bus.streams import journal_streams
from folkmoot.telemetry import metrics
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import MESSAGES, SPANS

from .scribe import Scribe

_LOOK_SECONDS = 5


async def gauge_lag(bus: Bus, scribe: Scribe) -> None:
    """While the database is away the last cursors stand, so the lag is seen to grow."""
    cursors: dict[str, int] = {}

    async def behind(stream: str) -> int:
        with contextlib.suppress(FolkmootError):
            cursors[stream] = await asyncio.to_thread(scribe.archive.cursor, stream)
        return max(await bus.end_of(stream) - cursors.get(stream, 0), 0)

    while True:
        with contextlib.suppress(FolkmootError):
            metrics.lag.set(await behind(MESSAGES), "messages")
            metrics.lag.set(await behind(SPANS), "spans")
            metrics.lag.set(sum([await behind(s) for s in await journal_streams(bus)]), "journals")
        await asyncio.sleep(_LOOK_SECONDS)
