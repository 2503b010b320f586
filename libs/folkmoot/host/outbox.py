"""CloudEvents on their way to a destination, and those that were given up on.

A parcel moves by being stored in its new place and then shredded in its old. Each place has a
subject that is used once, so a move is safe to repeat.
"""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass, replace

from folkmoot.bus.connection import LostSwap, Stored
from folkmoot.host.caller import Caller
from folkmoot.host.tombstone import erased_ending
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import VERSION
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import FAILED, OUTBOX, WAITING


@dataclass(frozen=True, slots=True)
class Parcel:
    """One event, for one destination."""

    destination: str
    task: str
    about: str
    """The label of the person whom the task is about, by which `erase` finds it."""
    event: Json
    at: int
    """Since when it has been waiting, or failed."""
    round: int = 0
    """How often it has been redriven."""
    attempts: int = 0
    error: str = ""
    """Once it has failed: what came of the last attempt."""

    @classmethod
    def read(cls, stored: Stored) -> "Parcel":
        fields = decode(stored.data)
        if fields.pop("version") != VERSION:
            raise FolkmootError(Code.MALFORMED, "a delivery was stored by a later release")
        return cls(**fields)


class Outbox:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._bus = caller.member.bus

    async def put(self, parcel: Parcel, state: str = WAITING) -> None:
        key = f"{parcel.event['id']}.{parcel.round}"
        subject = subjects.parcel(state, parcel.destination, key)
        with contextlib.suppress(LostSwap):
            await self._bus.store(subject, encode({"version": VERSION, **asdict(parcel)}), after=0)
        # Erasing marks the task and then looks here, so one of us sees the other.
        erased = parcel.about and erased_ending(await self._caller.opening(parcel.task))
        if erased and (stored := await self._bus.last(OUTBOX, subject)):
            await self.remove(stored)

    async def parcels(
        self, state: str = FAILED, destination: str | None = None, id: str | None = None
    ) -> AsyncIterator[tuple[Stored, Parcel]]:
        """Oldest first, and none that is stored after the first look."""
        end = await self._bus.end_of(OUTBOX)
        async for stored in self._bus.scan(OUTBOX, subjects.parcel(state, "*")):
            if stored.position > end:
                return
            parcel = Parcel.read(stored)
            if destination in (None, parcel.destination) and id in (None, parcel.event["id"]):
                yield stored, parcel

    async def give_up(self, stored: Stored, attempts: int, error: str) -> None:
        now = self._caller.member.now()
        await self.put(replace(Parcel.read(stored), at=now, attempts=attempts, error=error), FAILED)
        await self.remove(stored)

    async def redrive(self, stored: Stored) -> None:
        failed, now = Parcel.read(stored), self._caller.member.now()
        await self.put(replace(failed, at=now, round=failed.round + 1, attempts=0, error=""))
        await self.remove(stored)

    async def remove(self, stored: Stored) -> None:
        await self._bus.shred(OUTBOX, stored.position)
