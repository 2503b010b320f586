"""Acting on stored events, as fast as the coordinator takes tasks.

Every step may be repeated, and the event leaves the stream last, so a crash loses nothing.
"""

import logging
from functools import partial

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.host.arrivals import done, key_of, read
from folkmoot.host.caller import Caller
from folkmoot.host.parking import Parking
from folkmoot.telemetry import metrics
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire import event, subjects

from .inbox import guarded
from .limits import Queue
from .routing import Router
from .signals import Signals

log = logging.getLogger(__name__)

_IN_FLIGHT = 32


class Dispatcher:
    def __init__(self, caller: Caller, router: Router, queue: Queue) -> None:
        self._caller = caller
        self._bus = caller.member.bus
        self._router = router
        self._queue = queue
        self._signals = Signals(caller.member)

    async def run(self) -> None:
        inbox = Inbox(self._bus, subjects.EVENTS, _IN_FLIGHT)
        await inbox.serve(partial(guarded, Parking(self._caller.member), self._take))

    async def _take(self, delivery: Delivery) -> None:
        key, arrival = key_of(delivery.stored), read(delivery.stored)
        position = delivery.stored.position
        if arrival.stage == Arrival.DONE:
            return self._queue.receipt_passed()
        if arrival.stage == Arrival.STORED:
            await self._router.route(key, arrival, event.stored(arrival.event))

        for signal in arrival.signals:  # One event wakes a key once, however often it is driven.
            await self._signals.give(signal, key)
        for request in arrival.openings:
            waited = await self._queue.turn()
            if waited and arrival.subjects and not await self._bus.at(subjects.EVENTS, position):
                return None  # It was erased meanwhile.
            await self._caller.forward(request)
        del arrival.signals[:], arrival.openings[:]
        if arrival.faults or arrival.again:
            await self._keep(key, arrival)

        # A reason may quote the data, and a receipt outlives erasure.
        faults = (
            ["see `folkmoot events`"] if arrival.faults and arrival.subjects else arrival.faults
        )
        await self._bus.store(subjects.event(key), done(arrival, arrival.tasks, faults))
        self._queue.receipt_written()
        return await self._bus.shred(subjects.EVENTS, position)

    async def _keep(self, key: str, arrival: Arrival) -> None:
        """In place of what was kept of it before, if anything is still wrong."""
        before = [each.position async for each in self._bus.scan(subjects.KEPT, subjects.kept(key))]
        if arrival.faults:
            await self._bus.store(subjects.kept(key), arrival.SerializeToString())
            metrics.events.add("kept")
            log.warning("kept the event %s from %s; see `folkmoot events`", key, arrival.caller)
        for position in before:
            await self._bus.shred(subjects.KEPT, position)
