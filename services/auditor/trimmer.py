"""Keeps the streams a working set: what has long been at rest lives on in the archive alone.

The message stream is its own list of what is left to do. A task's messages go after its journals,
so a round that is cut short is taken up by the next.
"""

import logging

from folkmoot.archive.search import summary
from folkmoot.bus.connection import Stored
from folkmoot.host.directory import fetch_roster
from folkmoot.host.docket import ORDERS, REPORTS
from folkmoot.host.member import Member
from folkmoot.host.tombstone import TRIMMED
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import AUDITOR, MESSAGES, SPANS, TIMERS

from .burial import Burial, together
from .footprint import inbox_of
from .forward import FORWARDED
from .scribe import Scribe

log = logging.getLogger("folkmoot.auditor")

_SHORTEST_PAUSE_MS, _LONGEST_PAUSE_MS = 200, 600_000


class Trimmer:
    def __init__(self, member: Member, scribe: Scribe, after: int, *, forwarding: bool) -> None:
        self._member = member
        self._bus = member.bus
        self._scribe = scribe
        self._after = after
        self._span_readers = [SPANS, FORWARDED] if forwarding else [SPANS]
        self._burial = Burial(member, scribe)

    async def run(self) -> None:
        pause = min(max(self._after // 10, _SHORTEST_PAUSE_MS), _LONGEST_PAUSE_MS)
        while True:
            due = self._member.now() + pause
            while (left := due - self._member.now()) > 0:
                await self._bus.pause(left / 1000)
            try:
                await self._tasks(before=self._member.now() - self._after)
                await self._timers()
                await self._spans()
            except FolkmootError as error:
                log.warning("trimming will be tried again: %s", error)

    async def _tasks(self, before: int) -> None:
        floors = await self._burial.catch_up()
        roster = await fetch_roster(self._member)  # The monitor reads the stream too.
        read = min(await self._scribe.cursor(MESSAGES), roster.counted_to if roster else 0)
        read = min(read, floors.get(subjects.OUTBOX, read))  # And so do the destinations.
        kept: set[str] = set()
        async for stored in self._bus.scan(MESSAGES, subjects.message("*", "*")):
            said = _claim(stored)
            true_time = subjects.carrier(stored.subject) in subjects.PLATFORM
            if stored.position > read or (true_time and said.sent_at > before):
                return
            if stored.subject in (ORDERS, REPORTS) or said.task in kept:
                continue
            if known := await self._scribe.do(summary, self._scribe.archive, said.task):
                old = known.ended is not None and known.ended <= before
                if not (old and await self._trim(said.task, stored.position, floors, read)):
                    kept.add(said.task)
            elif stored.position <= floors.get(inbox_of(stored.subject), read):
                await self._bus.shred(MESSAGES, stored.position)  # A notice, or a forgery.

    async def _trim(self, task: str, oldest: int, floors: dict[str, int], read: int) -> bool:
        found = await self._burial.footprint(task)
        if not found.at_rest(floors) or max(found.positions) > read:
            return False
        bury, answers = self._burial.bury, found.answers
        await together(bury(job, task, TRIMMED, answers.get(job, ())) for job in found.jobs)
        passing = found.positions - found.lasting
        await self._burial.shred_messages(each for each in passing if each >= oldest)
        return True

    async def _timers(self) -> None:
        for agent, floor in (await self._burial.floors(TIMERS)).items():
            await self._shred_to(TIMERS, subjects.timer(agent), floor)

    async def _spans(self) -> None:
        """A purge overwrites nothing. That will do for the Hosts' spans, which hold no content."""
        done = min([await self._scribe.cursor(name) for name in self._span_readers])
        await self._shred_to(SPANS, subjects.spans(AUDITOR), done)
        if done > 1:
            await self._bus.manage(f"STREAM.PURGE.{SPANS}", {"seq": done})

    async def _shred_to(self, stream: str, subject: str, last: int) -> None:
        async for stored in self._bus.scan(stream, subject):
            if stored.position > last:
                return
            await self._bus.shred(stream, stored.position)


def _claim(stored: Stored) -> Envelope:
    try:
        return parse(Envelope, parse(Signed, stored.data).body)
    except FolkmootError:
        return Envelope()
