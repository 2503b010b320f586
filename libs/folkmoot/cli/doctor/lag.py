"""Whoever has work, and gets no further with it between two looks."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from folkmoot.archive.store import Archive
from folkmoot.bus.connection import Bus
from folkmoot.bus.pull import ACK_WAIT_SECONDS
from folkmoot.bus.snapshots import list_consumers, list_streams
from folkmoot.project.archive import open_archive
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import MESSAGES, SPANS, journal_stream

from .finding import Check, Finding

LAG = Check("lag")

_LOOKS = ACK_WAIT_SECONDS + 1
"""A second apart, so that a dead replica's deliveries have time to come round."""
_LOGS = "See that it runs, and read its log."


@dataclass(frozen=True, slots=True)
class Look:
    consumers: Mapping[tuple[str, str], Json]
    """By stream and name."""
    cursors: Mapping[str, int]
    ends: Mapping[str, int]


async def check(project: Project, bus: Bus) -> list[Finding]:
    with open_archive(project) as archive:
        first = await _look(bus, archive)
        found = list(stalls(first, first))
        for _ in range(_LOOKS):
            if found:
                await asyncio.sleep(1)
                found = list(stalls(first, await _look(bus, archive)))
    return LAG.unless(found, "every consumer and the auditor is idle or getting on")


def stalls(then: Look, now: Look) -> Iterator[Finding]:
    for (stream, name), consumer in now.consumers.items():
        before = then.consumers.get((stream, name))
        if before and before["num_pending"] and _progress(before) == _progress(consumer):
            waiting = f"{name} has {consumer['num_pending']:,} waiting in {stream}"
            if held := consumer["num_ack_pending"]:
                yield LAG.warning(
                    f"{waiting}, behind {held:,} in hand", f"{_LOGS} Or add replicas."
                )
            else:
                yield LAG.failure(f"{waiting}, and takes none", _LOGS)
    behind = 0
    for stream, cursor in now.cursors.items():
        if cursor > now.ends[stream]:
            message = f"{stream} ends before the archive does, so NATS has lost data"
            yield LAG.failure(message, "Restore both from one backup.")
        elif cursor == then.cursors.get(stream) and cursor < then.ends[stream]:
            behind += now.ends[stream] - cursor
    if behind:
        yield LAG.failure(f"the auditor is {behind:,} items behind, and is not catching up", _LOGS)


def _progress(consumer: Json) -> tuple[int, int]:
    return consumer["delivered"]["stream_seq"], consumer["ack_floor"]["stream_seq"]


async def _look(bus: Bus, archive: Archive) -> Look:
    """Cursors are read before ends, so that none seems ahead."""
    names = list(await list_streams(bus))
    archived = [n for n in names if n in (MESSAGES, SPANS) or n.startswith(journal_stream(""))]
    cursors = await asyncio.to_thread(lambda: {name: archive.cursor(name) for name in archived})
    consumers = {
        (name, each["name"]): each
        for name in names
        for each in await list_consumers(bus, name)
        if each["config"].get("durable_name")
    }
    return Look(consumers, cursors, {name: await bus.end_of(name) for name in archived})
