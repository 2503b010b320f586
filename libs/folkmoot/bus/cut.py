"""Many streams as they were at one instant, though each is copied at a time of its own.

Whatever is stored while the copies are made is recorded too, with the server's time. One instant
is then chosen, and every stream's tail ends there. Nothing is stored before its cause, so no effect
is left without its cause, whichever streams the two are in.
"""

import asyncio
import contextlib
import struct
import time
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import IO

from nats.aio.msg import Msg

from folkmoot.bus.connection import Bus
from folkmoot.wire.errors import Code, FolkmootError

_HEAD = struct.Struct(">QHHI")
_MOST_BYTES = 64 * 1024 * 1024
_WINDOW_SECONDS = 0.3
_STALLED_SECONDS = 30
_TRIES = 20


class Disturbed(Exception):
    """Something happened that this copy cannot account for. The next may be luckier."""


@dataclass(frozen=True, slots=True)
class Item:
    position: int
    subject: str
    unique: str
    """By which the server drops a repeat."""
    data: bytes

    def packed(self) -> bytes:
        parts = self.subject.encode(), self.unique.encode(), self.data
        return _HEAD.pack(self.position, *map(len, parts)) + b"".join(parts)


def read_items(file: IO[bytes]) -> Iterator[Item]:
    """Raises ValueError at bytes that are no items."""
    while head := file.read(_HEAD.size):
        position, *sizes = _HEAD.unpack(head.ljust(_HEAD.size, b"\xff"))
        subject, unique, data = parts = [file.read(min(size, _MOST_BYTES)) for size in sizes]
        if len(head) < _HEAD.size or [*map(len, parts)] != sizes:
            raise ValueError("an item is cut short")
        yield Item(position, subject.decode(), unique.decode(), data)


class Tail:
    """What a stream is given from now on, as it comes, so before anyone can have removed it."""

    def __init__(self, bus: Bus, stream: str, spool: IO[bytes], after: int) -> None:
        self.stream = stream
        self.position = after
        self.missed = 0
        """The last position that was removed before it could be recorded."""
        self.stamps: list[tuple[int, int]] = []
        """The server's time and the position of each item since `mark`, and of the one before."""
        self._bus = bus
        self._spool = spool
        self._marked = False
        self._count = 0
        self._whole = True

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, bus: Bus, stream: str, spool: IO[bytes]) -> AsyncIterator["Tail"]:
        tail, inbox = cls(bus, stream, spool, await bus.end_of(stream)), bus.new_inbox()
        subscription = await bus.subscribe(inbox, tail._take)
        config = {
            "deliver_subject": inbox,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": tail.position + 1,
            "ack_policy": "none",
            "mem_storage": True,
            "num_replicas": 1,
        }
        request = {"stream_name": stream, "config": config}
        name = (await bus.manage(f"CONSUMER.CREATE.{stream}", request))["name"]
        try:
            yield tail
        finally:
            await subscription.unsubscribe()
            with contextlib.suppress(FolkmootError):  # It would lapse, but an account has few.
                await bus.manage(f"CONSUMER.DELETE.{stream}.{name}")

    async def _take(self, message: Msg) -> None:
        position, count, stamp = map(int, message.reply.split(".")[-4:-1])
        self._count += 1
        self._whole &= count == self._count
        if position > self.position:
            self._skip_to(position - 1)
            unique = (message.headers or {}).get("Nats-Msg-Id", "")
            self._spool.write(Item(position, message.subject, unique, message.data).packed())
            self.position = position
            if not self._marked:
                self.stamps.clear()
            self.stamps.append((stamp, position))

    def _skip_to(self, position: int) -> None:
        if position > self.position:
            self.position = self.missed = position

    def mark(self) -> int:
        self._marked, self.stamps = True, self.stamps[-1:]
        return self.position

    async def catch_up(self) -> None:
        end, moved_at = await self._bus.end_of(self.stream), time.monotonic()
        while (position := self.position) < end and self._whole:
            await asyncio.sleep(0.05)
            if self.position > position:
                moved_at = time.monotonic()
                continue
            following = await self._bus.next(self.stream, ">", position + 1)
            if following is None or following.position > end:
                self._skip_to(end)
            self._whole &= time.monotonic() - moved_at < _STALLED_SECONDS
        if not self._whole:
            raise Disturbed(f"some of {self.stream} was lost on its way")

    def items(self, after: int, end: int) -> Iterator[Item]:
        """Once it is closed."""
        self._spool.seek(0)
        return (each for each in read_items(self._spool) if after < each.position <= end)


async def cut(tails: Collection[Tail]) -> dict[Tail, int]:
    """Where each stream ended at one instant, which is later than this call.

    An item that was missed must have been removed before that instant, when its replacement, if
    it has one, was stored already.
    """
    for _ in range(_TRIES):
        missed = [tail.missed for tail in tails]
        await asyncio.gather(*(tail.catch_up() for tail in tails))
        least = {tail: tail.mark() for tail in tails}
        earliest = max((stamp for tail in tails for stamp, _ in tail.stamps), default=0)
        await asyncio.sleep(_WINDOW_SECONDS)
        later = [stamp for tail in tails for stamp, _ in tail.stamps if stamp > earliest]
        instant = quietest([earliest, *sorted(later)])
        await asyncio.gather(*(tail.catch_up() for tail in tails))
        if missed == [tail.missed for tail in tails]:
            return {
                tail: max([least[tail], *(at for stamp, at in tail.stamps if stamp <= instant)])
                for tail in tails
            }
    raise Disturbed("messages are removed faster than they can be read")


def quietest(stamps: Sequence[int]) -> int:
    """The start of the longest silence. In a cluster each stream's leader has its own clock, and
    the cut holds as long as they differ by less than that silence."""
    return max(pairwise(stamps), key=lambda pair: pair[1] - pair[0], default=stamps)[0]


async def append(bus: Bus, stream: str, items: Iterable[Item], end: int) -> None:
    """Put a tail after its snapshot, each item at its position, and leave the stream at `end`."""
    described = await bus.manage(f"STREAM.INFO.{stream}")
    last: int = described["state"]["last_seq"]
    # With no subject to spare it is a stream of latest values, whose positions mean nothing.
    spare = next((each for each in described["config"]["subjects"] if "*" in each), None)

    async def skip_to(position: int) -> None:
        nonlocal last
        while spare and last < position:
            last = await bus.store(spare.replace("*", "_").replace(">", "_"), b"")
            await bus.shred(stream, last)

    for item in items:
        if item.position > last:
            await skip_to(item.position - 1)
            stored = await bus.store(item.subject, item.data, unique=item.unique)
            # The server drops a repeat that it had once let pass, as it came minutes later.
            last = stored if stored > last else await bus.store(item.subject, item.data)
            if spare and last != item.position:
                message = f"something else has written to {stream}"
                raise FolkmootError(Code.CONFLICT, message, "Stop every service first.")
    await skip_to(end)
