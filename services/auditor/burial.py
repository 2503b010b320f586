"""Taking things off the bus, for trimming and erasing alike. Each step is safe to repeat.

A subject's messages always go oldest first, and what replaces them is stored before they go.
nats-server 2.10 loses track of a subject whose newest message is removed while older ones remain.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Iterable, Sequence
from itertools import islice

from folkmoot.archive.erasure import holdings
from folkmoot.bus.connection import LostSwap, Stored
from folkmoot.bus.snapshots import list_consumers
from folkmoot.bus.streams import journal_streams
from folkmoot.host.member import Member
from folkmoot.host.tombstone import ERASED, TRIMMED, is_tombstone, tombstone
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Entry, StoredEntry
from folkmoot.wire import subjects
from folkmoot.wire.errors import FolkmootError

from .footprint import Footprint, Place
from .scribe import Scribe

_LOOK_SECONDS = 0.05
_AT_ONCE = 16


async def together(steps: Iterable[Awaitable[object]]) -> None:
    """A few at a time, so that live work keeps its share of the server."""
    rest = iter(steps)
    while some := list(islice(rest, _AT_ONCE)):
        await asyncio.gather(*some)


class Burial:
    def __init__(self, member: Member, scribe: Scribe) -> None:
        self._member = member
        self._bus = member.bus
        self._scribe = scribe

    async def footprint(self, task: str) -> Footprint:
        return await self._scribe.do(lambda: Footprint.of(holdings(self._scribe.archive, task)))

    async def floors(self, stream: str) -> dict[str, int]:
        """For each durable consumer, the position up to which it has acknowledged everything."""
        consumers = await list_consumers(self._bus, stream)
        durable = [each for each in consumers if each["config"].get("durable_name")]
        return {each["name"]: each["ack_floor"]["stream_seq"] for each in durable}

    async def archived(self, stream: str, position: int | None = None) -> int:
        """Wait for the archive to reach a position, or else the stream's end. Return which."""
        position = await self._bus.end_of(stream) if position is None else position
        while await self._scribe.cursor(stream) < position:
            await self._bus.pause(_LOOK_SECONDS)
        return position

    async def catch_up(self) -> dict[str, int]:
        """How far each inbox had got, once the archive has all that came of that."""
        floors = await self.floors(subjects.MESSAGES)
        for stream in (*await journal_streams(self._bus), subjects.MESSAGES, subjects.SPANS):
            await self.archived(stream)
        return floors

    async def shred(self, stream: str, positions: Iterable[int]) -> None:
        for position in sorted(positions):
            await self._bus.shred(stream, position)

    async def shred_messages(self, positions: Iterable[int]) -> None:
        """In any order, as nobody asks for the newest message of an inbox."""
        await together(self._bus.shred(subjects.MESSAGES, each) for each in positions)

    async def bury(
        self, place: Place, task: str, kind: str, answers: Sequence[Signed] = ()
    ) -> None:
        """Put a tombstone on a task's journal, and remove the entries under it."""
        stream, subject = subjects.journal_stream(place[0]), subjects.journal(*place)
        while True:
            top = await self._bus.last(stream, subject)
            last = _read(top)[1] if top else Entry(task=task)
            if last.task != task:
                return
            if top and is_tombstone(last) and (last.machine == ERASED or kind == TRIMMED):
                break
            last.journal, after = place[1], top.position if top else 0
            stone = tombstone(self._member.signer, kind, last, after, answers, self._member.now())
            with contextlib.suppress(LostSwap):
                await self._bus.store(subject, stone.SerializeToString(), after=after)
        if under := await self._under(stream, top):
            await self.archived(stream, under[0])
            await self.shred(stream, under)

    async def _under(self, stream: str, page: Stored) -> list[int]:
        """The positions of the entries before a page that are still there, newest first."""
        found: list[int] = []
        while 0 < (position := _read(page)[0]) < page.position:
            before = await self._bus.at(stream, position)
            if before is None or before.subject != page.subject:
                break
            found.append(position)
            page = before
        return found


def _read(page: Stored) -> tuple[int, Entry]:
    """Where the entry before is, and the entry. An agent may have stored anything."""
    try:
        record = parse(StoredEntry, page.data)
        return record.previous_position, parse(Entry, record.entry.body)
    except FolkmootError:
        return 0, Entry()
