"""`events`, `events redrive` and `events discard`."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import asdict

from folkmoot.bus.connection import Stored
from folkmoot.cli.events.publish import outcome
from folkmoot.cli.in_order import in_order
from folkmoot.cli.terminal import FAILED, compact, moment, say, show
from folkmoot.host.arrivals import Arrivals, key_of
from folkmoot.project.folder import Project
from folkmoot.sdk.client import operator
from folkmoot.wire.content import decode
from folkmoot.wire.errors import Code, FolkmootError

_AT_ONCE = 64


async def list_kept(project: Project, *, json: bool) -> None:
    types: Counter[str] = Counter()
    async with operator(project) as caller:
        async for stored, arrival in Arrivals(caller.member.bus).kept():
            key, event, why = key_of(stored), decode(arrival.event), "; ".join(arrival.faults)
            types[event["type"]] += 1
            line = {"event": key, "at": moment(arrival.at), "caller": arrival.caller, "kept": why}
            named = *line.values(), f"({event['type']} {event['id']} from {event['source']})"
            show(compact({**line, "cloudevent": event}) if json else "  ".join(named))
    counts = ", ".join(f"{count:,} {type}" for type, count in types.most_common(10))
    say(f"{types.total():,} kept: {counts}" if types else "no event is kept")


async def redrive(project: Project, key: str | None, *, json: bool) -> int:
    still_kept = 0
    async with operator(project) as caller:
        arrivals = Arrivals(caller.member.bus)
        positions = [stored.position async for stored in _chosen(arrivals, key)]
        async with in_order(iter(positions), arrivals.drive_again, _AT_ONCE) as receipts:
            async for receipt in receipts:
                if receipt:
                    still_kept += bool(receipt.kept)
                    show(compact(asdict(receipt)) if json else outcome(receipt))
    say(f"{len(positions) - still_kept:,} driven, {still_kept:,} still kept")
    return FAILED if still_kept else 0


async def discard(project: Project, key: str | None, *, json: bool) -> None:
    async with operator(project) as caller:
        arrivals = Arrivals(caller.member.bus)
        async for stored in _chosen(arrivals, key):
            await arrivals.discard(stored)
            show(compact({"event": key_of(stored)}) if json else f"{key_of(stored)} discarded")


async def _chosen(arrivals: Arrivals, key: str | None) -> AsyncIterator[Stored]:
    found = False
    async for stored, _ in arrivals.kept(key):
        found = True
        yield stored
    if key is not None and not found:
        raise FolkmootError(Code.UNKNOWN_NAME, f"no event {key!r} is kept", "`events` lists them.")
