"""Being in the directory, and reading it."""

import asyncio
import logging

from nats.aio.msg import Msg

from folkmoot.host.member import Member, now
from folkmoot.identity.trust import parse
from folkmoot.protocols.roster import CARD, ROSTER, Card, Roster
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import notice
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0


async def heartbeat(member: Member, skills: dict[str, Json]) -> None:
    """Tell the monitor, for ever, that this agent is alive and what it offers."""
    card = Card(since=now(), skills=skills).model_dump()
    while True:
        signed = member.sign(notice(subjects.MONITOR, CARD, card, now()))
        await member.bus.publish(subjects.heartbeat(member.name), signed.SerializeToString())
        await asyncio.sleep(HEARTBEAT_SECONDS)


async def fetch_roster(member: Member) -> Roster | None:
    stored = await member.bus.last(subjects.ROSTER, subjects.ROSTER_SUBJECT)
    return await _roster(member, stored.data) if stored else None


class Directory:
    """The monitor's latest roster. While the monitor is down, work goes on by the last one."""

    def __init__(self, member: Member) -> None:
        self.roster = Roster()
        self._member = member
        self._complete = asyncio.Event()

    async def watch(self) -> None:
        async def on_roster(message: Msg) -> None:
            self._take(await _roster(self._member, message.data))

        await self._member.bus.subscribe(subjects.ROSTER_SUBJECT, on_roster)
        while True:  # A roster that was sent while the connection was down is fetched.
            if roster := await fetch_roster(self._member):
                self._take(roster)
            await asyncio.sleep(2 * HEARTBEAT_SECONDS)

    async def complete(self) -> None:
        """Wait until every agent has said what it offers, or an electorate would be short."""
        await self._complete.wait()

    def _take(self, roster: Roster) -> None:
        if roster.unheard and roster.unheard != self.roster.unheard:
            log.info("waiting to hear from %s", ", ".join(roster.unheard))
        self.roster = roster
        if not roster.unheard:
            self._complete.set()


async def _roster(member: Member, data: bytes) -> Roster:
    message = await member.message(parse(Signed, data))
    if (message.envelope.sender, message.envelope.ontology) != (subjects.MONITOR, ROSTER):
        raise FolkmootError(Code.FORGED, "the roster is not the monitor's")
    return Roster.model_validate(message.value)
