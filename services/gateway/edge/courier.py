"""Taking one destination's parcels to it. Each has its own consumer, so none holds up another."""

import asyncio
import logging
import random
from functools import partial

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.host.member import Member
from folkmoot.host.outbox import Outbox, Parcel
from folkmoot.project.folder import Project
from folkmoot.wire.subjects import OUTBOX

from .senders import Sender, Undelivered, sender_for

log = logging.getLogger(__name__)

_AT_ONCE = 16
_LONGEST_PAUSE_SECONDS = 3600


class Courier:
    def __init__(self, project: Project, member: Member, outbox: Outbox, name: str) -> None:
        self._project = project
        self._member = member
        self._outbox = outbox
        self._name = name
        self._destination = project.config.destinations[name]
        self._trouble = ""

    async def run(self) -> None:
        inbox = Inbox(self._member.bus, OUTBOX, _AT_ONCE, self._name)
        async with sender_for(self._project, self._name) as send:
            await inbox.serve(partial(self._take, send))

    async def _take(self, send: Sender, delivery: Delivery) -> None:
        try:
            pause = await self._attempt(send, delivery)
        except Exception:
            log.exception("delivery %d to %s", delivery.stored.position, self._name)
            pause = backoff(delivery.count)
        await (delivery.ack() if pause is None else delivery.put_back(pause))

    async def _attempt(self, send: Sender, delivery: Delivery) -> float | None:
        """The seconds until the next attempt, if there is to be one."""
        parcel, timeout = Parcel.read(delivery.stored), self._destination.timeout / 1000
        try:
            async with asyncio.timeout(timeout):
                await send(parcel.event)
        except TimeoutError:
            failure = Undelivered(f"no answer within {timeout:g} s")
        except Undelivered as undelivered:
            failure = undelivered
        else:
            self._trouble = ""
            await self._outbox.remove(delivery.stored)
            return None

        left = (parcel.at + self._destination.retry_for - self._member.now()) / 1000
        if failure.final or left <= 0:
            await self._outbox.give_up(delivery.stored, delivery.count, failure.why)
            log.warning(
                "gave up on %s to %s; see `folkmoot deliveries`", parcel.event["id"], self._name
            )
            return None
        if failure.why != self._trouble:
            log.warning("deliveries to %s will be tried again: %s", self._name, failure.why)
            self._trouble = failure.why
        return min(max(backoff(delivery.count), failure.pause), _LONGEST_PAUSE_SECONDS, left)


def backoff(attempts: int) -> float:
    """From a second, doubling. The jitter keeps a backlog from returning all at once."""
    return min(2.0 ** min(attempts - 1, 32), _LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1)
