"""A person's part of the gateway's streams. Each record that is about them holds their label."""

from collections.abc import AsyncIterator, Collection

from folkmoot.bus.connection import Bus, Stored
from folkmoot.host.arrivals import done, key_of, read
from folkmoot.host.outbox import Parcel
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire import subjects
from folkmoot.wire.subjects import EVENTS, KEPT, OUTBOX, SIGNALS


async def erase_arrivals(bus: Bus, subject: str) -> int:
    """A receipt stays in each event's place, as it stops repeats. Return how many had content."""
    erased = set()
    async for stored in _about(bus, EVENTS, subjects.event("*"), subject):
        if (arrival := read(stored)).stage != Arrival.DONE:
            receipt = done(arrival, (), ["it was erased before it was acted on"])
            await bus.store(stored.subject, receipt)
            await bus.shred(EVENTS, stored.position)
            erased.add(key_of(stored))
    async for stored in _about(bus, KEPT, subjects.kept("*"), subject):
        await bus.shred(KEPT, stored.position)
        erased.add(key_of(stored))
    return len(erased)


async def erase_signals(bus: Bus, subject: str, tasks: Collection[str]) -> None:
    """The question of a task that goes on stays, or that task would never be woken."""
    async for stored in _about(bus, SIGNALS, subjects.signal("*", "*"), subject):
        await bus.shred(SIGNALS, stored.position)
    async for stored in _about(bus, SIGNALS, subjects.wait("*", "*"), subject):
        if parse(Envelope, parse(Signed, stored.data).body).task in tasks:
            await bus.shred(SIGNALS, stored.position)


async def erase_parcels(bus: Bus, subject: str, tasks: Collection[str]) -> None:
    """Those that still wait for their destination, and those that have failed."""
    async for stored in _about(bus, OUTBOX, subjects.parcel("*", "*"), subject):
        if Parcel.read(stored).task in tasks:
            await bus.shred(OUTBOX, stored.position)


async def _about(bus: Bus, stream: str, pattern: str, subject: str) -> AsyncIterator[Stored]:
    async for stored in bus.scan(stream, pattern):
        if subject.encode() in stored.data:
            yield stored
