"""Speaks for a worker while a skill holds its event loop, so that it is not taken for dead."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator

from folkmoot.bus.pull import Inbox
from folkmoot.host.directory import HEARTBEAT_SECONDS, beat
from folkmoot.host.process import Process
from folkmoot.protocols.roster import Card

LONGEST_BLOCK_SECONDS = 600
"""After this the loop is taken to be hung, and the worker is allowed to go silent."""


@contextlib.contextmanager
def pulse(process: Process, card: Card, inbox: Inbox) -> Iterator[None]:
    """On a thread and a connection of its own."""
    loop, stopped = asyncio.get_running_loop(), threading.Event()
    turned_at = time.monotonic()

    def turn() -> None:
        nonlocal turned_at
        turned_at = time.monotonic()

    async def stand_in() -> None:
        async with process.join() as member:
            while not stopped.is_set():
                loop.call_soon_threadsafe(turn)
                await asyncio.sleep(HEARTBEAT_SECONDS)
                if 1.5 * HEARTBEAT_SECONDS < time.monotonic() - turned_at < LONGEST_BLOCK_SECONDS:
                    await beat(member, card)
                    for delivery in list(inbox.held.values()):
                        await member.bus.publish(delivery.ack_subject, b"+WPI")

    threading.Thread(target=lambda: asyncio.run(stand_in()), name="pulse", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
