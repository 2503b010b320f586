"""Passes spans on to the user's own collector."""

import asyncio

from folkmoot.bus.connection import Bus
from folkmoot.bus.pull import follow
from folkmoot.wire.subjects import SPANS

from .collector import collector_at
from .scribe import Scribe

FORWARDED = "collector"
_RETRY_SECONDS = 2


async def forward_spans(bus: Bus, scribe: Scribe, endpoint: str) -> None:
    """A collector that is down misses nothing, and holds up nothing else."""
    with collector_at(endpoint) as send:
        async for batch in follow(bus, SPANS, after=await scribe.cursor(FORWARDED)):
            for stored in batch:
                while not await asyncio.to_thread(send, stored.data):
                    await asyncio.sleep(_RETRY_SECONDS)
            await scribe.advance(FORWARDED, batch[-1].position)
