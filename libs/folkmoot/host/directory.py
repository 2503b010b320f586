"""Being in the directory, and reading it."""

import asyncio
import logging
from collections.abc import Collection

from nats.aio.msg import Msg

from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.protocols.register import REGISTER, Register
from folkmoot.protocols.roster import CARD, ROSTER, Card, Roster
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.envelope import notice
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0

_REFETCH_BEATS = 5


async def heartbeat(member: Member, card: Card) -> None:
    while True:
        await beat(member, card)
        await asyncio.sleep(HEARTBEAT_SECONDS)


async def beat(member: Member, card: Card) -> None:
    """Tell the monitor that this agent is alive, and what it offers."""
    signed = member.sign(notice(subjects.MONITOR, CARD, card.model_dump(), member.now()))
    await member.bus.publish(subjects.heartbeat(member.name), signed.SerializeToString())


async def fetch_roster(member: Member) -> Roster | None:
    stored = await member.bus.last(subjects.ROSTER, subjects.ROSTER_SUBJECT)
    return await _roster(member, stored.data) if stored else None


async def fetch_register(member: Member) -> Register:
    if (stored := await member.bus.last(subjects.ROSTER, subjects.REGISTER_SUBJECT)) is None:
        return Register()
    message = await member.message(parse(Signed, stored.data))
    if (message.envelope.sender, message.envelope.ontology) != (subjects.REGISTRAR, REGISTER):
        raise FolkmootError(Code.FORGED, "the register is not the registrar's")
    return Register.model_validate(message.value)


class Directory:
    """The monitor's latest roster. While the monitor is down, work goes on by the last one."""

    def __init__(self, member: Member, enrolled: Collection[str]) -> None:
        self._enrolled = enrolled
        self.roster = Roster()
        self._member = member
        self._complete = asyncio.Event()

    async def watch(self) -> None:
        async def on_roster(message: Msg) -> None:
            self._take(await _roster(self._member, message.data))

        bus, told = self._member.bus, self._member.name in subjects.PLATFORM
        if told:  # Other accounts can only ask.
            await bus.subscribe(subjects.ROSTER_SUBJECT, on_roster)
        while True:  # A roster that was sent while the connection was down is fetched.
            reconnects = bus.reconnects
            if roster := await fetch_roster(self._member):
                self._take(roster)
            if not self._complete.is_set():
                await asyncio.sleep(self._member.pace.batch_seconds)
                continue
            for _ in range(_REFETCH_BEATS if told else 1):
                if bus.reconnects == reconnects:
                    await asyncio.sleep(HEARTBEAT_SECONDS)

    async def complete(self) -> None:
        """Wait until every agent has said what it offers, or an electorate would be short."""
        await self._complete.wait()

    def _take(self, roster: Roster) -> None:
        if roster.unheard and roster.unheard != self.roster.unheard:
            log.info("waiting to hear from %s", ", ".join(roster.unheard))
        self.roster = roster
        if all(agent in roster.agents or agent in roster.revoked for agent in self._enrolled):
            self._complete.set()


async def _roster(member: Member, data: bytes) -> Roster:
    message = await member.message(parse(Signed, data))
    if (message.envelope.sender, message.envelope.ontology) != (subjects.MONITOR, ROSTER):
        raise FolkmootError(Code.FORGED, "the roster is not the monitor's")
    return Roster.model_validate(message.value)
