"""Saying no in time: to a caller who is too fast, and to everyone while the queue is full."""

import asyncio
import contextlib
import math
import time
from collections import Counter
from collections.abc import Iterator

from folkmoot.bus.connection import Bus
from folkmoot.wire import subjects
from folkmoot.wire.errors import Code, FolkmootError

MAX_OPEN = 1000
"""One caller's requests at a time, waits and watches included."""
MAX_HELD_BYTES = 64 * 1024 * 1024
"""Of all the bodies that are in hand."""
MAX_CALLERS_BYTES = MAX_HELD_BYTES // 2
"""One caller's share of that. All who show no token are one caller."""

_STALE_SECONDS = 0.1
_AHEAD = 256
"""How many messages may wait for the coordinator before events wait instead."""


class Limits:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._paid_until: dict[str, float] = {}
        self._open: Counter[str] = Counter()
        self._held = 0
        self._held_by: Counter[str] = Counter()

    def charge(self, caller: str, requests: int = 1) -> None:
        """A caller may run a second ahead of its rate. A batch may overdraw, and is paid off."""
        now = time.monotonic()
        paid_until = max(self._paid_until.get(caller, now), now)
        if paid_until - now >= 1:
            raise overloaded(f"{caller} is over its {self._rate:,} requests a second")
        self._paid_until[caller] = paid_until + requests / self._rate

    @contextlib.contextmanager
    def holding(self, caller: str, size: int) -> Iterator[None]:
        if self._open[caller] >= MAX_OPEN:
            raise overloaded(f"{MAX_OPEN:,} requests are under way")
        if self._held + size > MAX_HELD_BYTES or self._held_by[caller] + size > MAX_CALLERS_BYTES:
            raise overloaded("the gateway has its hands full")
        self._open[caller] += 1
        self._held += size
        self._held_by[caller] += size
        try:
            yield
        finally:
            self._open[caller] -= 1
            self._held -= size
            self._held_by[caller] -= size


class Queue:
    """What is stored and not yet begun. The bus is asked now and then, and we count between."""

    def __init__(self, bus: Bus, most: int) -> None:
        self._bus = bus
        self._most = most
        self._events = self._messages = 0
        self._receipts = 0
        """They stand in line with the events, and are no work. Uncounted ones err towards full."""
        self._looked_at = -math.inf

    async def join(self) -> None:
        await self._look()
        if self._events + self._messages >= self._most:
            raise overloaded(f"the queue is full, with {self._most:,} events and tasks waiting")
        self._events += 1

    async def turn(self) -> bool:
        """Wait until the coordinator has room for another task, and say if that took a wait."""
        await self._look()
        full = self._messages >= _AHEAD
        while self._messages >= _AHEAD:
            await self._bus.pause(_STALE_SECONDS)
            await self._look()
        self._messages += 1
        return full

    def receipt_written(self) -> None:
        self._receipts += 1

    def receipt_passed(self) -> None:
        self._receipts = max(self._receipts - 1, 0)

    async def _look(self) -> None:
        """Only one request waits for the answer. A line of them behind a lock would be let through
        one for each turn of a busy loop."""
        if time.monotonic() - self._looked_at < _STALE_SECONDS:
            return
        self._looked_at = time.monotonic()
        events, self._messages = await asyncio.gather(
            self._bus.backlog(subjects.EVENTS, subjects.GATEWAY),
            self._bus.backlog(subjects.MESSAGES, subjects.COORDINATOR),
        )
        self._receipts = min(self._receipts, events)
        self._events = events - self._receipts


def overloaded(why: str) -> FolkmootError:
    return FolkmootError(Code.OVERLOADED, why, "Send the same request again later.")
