"""Events from outside, on the bus: stored once each, and kept if nothing came of them.

An event's key is claimed by compare-and-swap, and a receipt stays under it for ever. So a repeat
is known for one however late it comes, and is told what the first one led to.
"""

import hmac
import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from folkmoot.bus.connection import Bus, LostSwap, Stored
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire import subjects
from folkmoot.wire.content import encode, token
from folkmoot.wire.envelope import VERSION
from folkmoot.wire.errors import Code, FolkmootError

if TYPE_CHECKING:
    from folkmoot.project.keys import Keys
    from folkmoot.wire.event import Event

EVENT_TASK = re.compile(r"[^:]+:event-([0-9a-f]{32})-.+")
_KEY = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True, slots=True)
class Receipt:
    """An event is stored, and this is what comes of it."""

    event: str
    """Our key for it."""
    tasks: tuple[str, ...] = ()
    """The ids of the tasks that it starts."""
    kept: str | None = None
    """Why it is kept for an operator: nothing matched it, or a trigger could not map it."""
    repeat: bool = False
    """It had come before."""

    @classmethod
    def of(cls, key: str, arrival: Arrival, *, repeat: bool = False) -> "Receipt":
        return cls(key, tuple(arrival.tasks), "; ".join(arrival.faults) or None, repeat)


def task_of(caller: str, key: str, name: str) -> str:
    return f"{caller}:event-{key}-{name}"


def key_of(stored: Stored) -> str:
    return stored.subject.rpartition(".")[2]


def read(stored: Stored) -> Arrival:
    arrival = parse(Arrival, stored.data)
    if arrival.version != VERSION:
        raise FolkmootError(Code.MALFORMED, "an event was stored by a later release")
    return arrival


def done(arrival: Arrival, tasks: Iterable[str], faults: Iterable[str]) -> bytes:
    """What stays of an event for ever: enough to know a repeat, and to answer it."""
    return Arrival(
        version=arrival.version,
        stage=Arrival.DONE,
        at=arrival.at,
        fingerprint=arrival.fingerprint,
        tasks=tasks,
        faults=faults,
    ).SerializeToString()


def arrival_of(caller: str, event: "Event", keys: "Keys", now: int) -> tuple[str, Arrival]:
    """With its key. One caller cannot use up another's ids."""
    said = encode([event.type, event.fields["data"], event.fields.get("data_base64")])
    arrival = Arrival(
        version=VERSION,
        caller=caller,
        at=now,
        fingerprint=hmac.digest(keys.subject_key, said, "sha256")[:16],
        event=encode(event.fields),
    )
    if person := event.fields.get("subject"):
        arrival.subjects.append(keys.subject_label(person))
    return token(caller, event.source, event.id), arrival


class Arrivals:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    async def store(self, key: str, arrival: Arrival) -> Receipt:
        while True:
            try:
                await self._bus.store(subjects.event(key), arrival.SerializeToString(), after=0)
            except LostSwap:
                if (first := await self._last(key)) is None:
                    continue  # It has just been erased.
                if first.fingerprint != arrival.fingerprint:
                    raise FolkmootError(
                        Code.CONFLICT,
                        "an event with this source and id came before, with another type or data",
                        "Give each event an id of its own.",
                    ) from None
                return Receipt.of(key, first, repeat=True)
            return Receipt.of(key, arrival)

    async def send(self, key: str, arrival: Arrival) -> Receipt:
        """Store an event for the gateway to route, and wait for it to have done so."""
        repeat = (await self.store(key, arrival)).repeat
        return replace(await self._acted_on(key), repeat=repeat)

    async def _acted_on(self, key: str) -> Receipt:
        pause = 0.005
        while (arrival := await self._last(key)) and arrival.stage != Arrival.DONE:
            await self._bus.pause(pause := min(2 * pause, 0.5))
        return Receipt.of(key, arrival or Arrival())

    async def opening(self, task: str) -> Signed | None:
        """The request for a task whose event still waits its turn."""
        named = EVENT_TASK.fullmatch(task)
        arrival = await self._last(named[1]) if named else None
        requests = arrival.openings if arrival else ()
        return next((each for each in requests if parse(Envelope, each.body).task == task), None)

    async def kept(self, key: str | None = None) -> AsyncIterator[tuple[Stored, Arrival]]:
        """Oldest first, and none that is kept after the first look."""
        if key is not None and not _KEY.fullmatch(key):
            return
        end = await self._bus.end_of(subjects.KEPT)
        async for stored in self._bus.scan(subjects.KEPT, subjects.kept(key or "*")):
            if stored.position > end:
                return
            yield stored, read(stored)

    async def drive_again(self, position: int) -> Receipt | None:
        """Put a kept event through today's triggers. The tasks that it did start do not repeat."""
        if (stored := await self._bus.at(subjects.KEPT, position)) is None:
            return None
        arrival = read(stored)
        arrival.stage, arrival.again = Arrival.STORED, True
        await self._bus.store(subjects.event(key_of(stored)), arrival.SerializeToString())
        return await self._acted_on(key_of(stored))

    async def discard(self, stored: Stored) -> None:
        await self._bus.shred(subjects.KEPT, stored.position)

    async def _last(self, key: str) -> Arrival | None:
        stored = await self._bus.last(subjects.EVENTS, subjects.event(key))
        return read(stored) if stored else None
