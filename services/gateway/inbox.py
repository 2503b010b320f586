"""What all the gateway's inboxes do with a delivery, and when they stop."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from folkmoot.bus.connection import Bus
from folkmoot.bus.pull import Delivery
from folkmoot.host.parking import Parking
from folkmoot.telemetry import metrics

_DRAIN_SECONDS = 3


async def guarded(
    parking: Parking, handle: Callable[[Delivery], Awaitable[None]], delivery: Delivery
) -> None:
    """Acknowledge a delivery once it is handled, or have it come again."""
    metrics.delivered(delivery.count)
    try:
        await handle(delivery)
    except Exception as error:
        await parking.put_back(delivery, error)
    else:
        await delivery.ack()


async def drain(bus: Bus) -> None:
    """Take no more deliveries, and give those in hand a while to finish."""
    for inbox in bus.inboxes:
        inbox.close()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while any(inbox.held for inbox in bus.inboxes):
                await asyncio.sleep(0.02)
