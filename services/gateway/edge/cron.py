"""Ticks, as events. Every gateway publishes each one under the same id, so it is stored once."""

import asyncio
import contextlib
import logging

from folkmoot.bus.connection import LostSwap
from folkmoot.flow.schedule import Schedule
from folkmoot.host.arrivals import read
from folkmoot.project.tokens import PUBLISH, Bearer
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire import event, subjects
from folkmoot.wire.content import token
from folkmoot.wire.envelope import NEVER, VERSION
from folkmoot.wire.errors import Code, FolkmootError

from ..gateway import Gateway

log = logging.getLogger(__name__)

_CLOCK = Bearer(subjects.GATEWAY, (PUBLISH,))
_RETRY_SECONDS = 1
_LONGEST_SLEEP_SECONDS = 10
"""The machine may be suspended, or its clock set."""


async def keep_schedule(gateway: Gateway, schedule: Schedule) -> None:
    now, done = gateway.member.now, 0
    while True:
        try:
            done = done or await _first_run(gateway, schedule)
            if tick := schedule.due(done, now()):
                await _publish(gateway, schedule, tick)
                done = tick
        except FolkmootError as error:
            log.warning("a tick of %r will be tried again: %s", schedule.cron, error.message)
            await asyncio.sleep(_RETRY_SECONDS)
            continue
        coming = next(schedule.ticks(max(done, now() - schedule.catch_up)), NEVER)
        await asyncio.sleep(min((coming - now()) / 1000, _LONGEST_SLEEP_SECONDS))


async def _publish(gateway: Gateway, schedule: Schedule, tick: int) -> None:
    time = schedule.local(tick).isoformat()
    named = {"id": str(tick // 1000), "source": f"/cron/{schedule.type}", "type": schedule.type}
    fields = {"specversion": "1.0", **named, "time": time, "data": {"time": time}}
    try:
        await gateway.publish(_CLOCK, event.from_json(fields))
    except FolkmootError as error:
        if error.code != Code.CONFLICT:  # A gateway with other time zone data was first.
            raise


async def _first_run(gateway: Gateway, schedule: Schedule) -> int:
    """When any gateway first ran the schedule. No tick before that was missed."""
    bus, subject = gateway.member.bus, subjects.event(token(schedule.type))
    mark = Arrival(version=VERSION, stage=Arrival.DONE, at=gateway.member.now())
    with contextlib.suppress(LostSwap):
        await bus.store(subject, mark.SerializeToString(), after=0)
    first = await bus.last(subjects.EVENTS, subject)
    return (read(first) if first else mark).at
