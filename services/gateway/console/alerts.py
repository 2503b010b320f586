"""What is known to be wrong. Each alert is `{"kind", "agent", "reason"}` and its evidence."""

from collections.abc import AsyncIterator

from folkmoot.host.arrivals import Arrivals, key_of
from folkmoot.host.caller import Caller
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import Member
from folkmoot.host.outbox import Outbox
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import MONITOR

from ..gateway import patiently

MOST_OF_A_KIND = 100


async def standing_alerts(caller: Caller) -> list[Json]:
    """Those that go away once they are seen to. Refused messages stay in the record."""
    async with patiently():
        sources = _silent(caller.member), _kept(caller.member), _undelivered(caller)
        return [alert for source in sources async for alert in source]


async def _silent(member: Member) -> AsyncIterator[Json]:
    if (roster := await fetch_roster(member)) is None:
        yield {"kind": "unheard", "agent": MONITOR, "reason": "it has never signed a roster"}
        return
    for name, listing in roster.agents.items():
        if not listing.alive:
            reason = "its heartbeats have stopped"
            yield {"kind": "silent", "agent": name, "reason": reason, "owner": listing.owner}
    for name in roster.unheard:
        yield {"kind": "unheard", "agent": name, "reason": "it has never said what it offers"}


async def _kept(member: Member) -> AsyncIterator[Json]:
    count = 0
    async for stored, arrival in Arrivals(member.bus).kept():
        yield {
            "kind": "kept",
            "agent": arrival.caller,
            "reason": "; ".join(arrival.faults),
            "event": key_of(stored),
            "at": arrival.at,
        }
        if (count := count + 1) == MOST_OF_A_KIND:
            return


async def _undelivered(caller: Caller) -> AsyncIterator[Json]:
    count = 0
    async for _, parcel in Outbox(caller).parcels():
        yield {
            "kind": "undelivered",
            "agent": parcel.destination,
            "reason": parcel.error,
            "delivery": parcel.event["id"],
            "task": parcel.task,
            "at": parcel.at,
        }
        if (count := count + 1) == MOST_OF_A_KIND:
            return
