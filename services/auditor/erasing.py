"""Every place where a person's content lies, and how it is removed from each.

A new store gets a line in `erase_task` if it files content by task, or else in `erase_person`.
Each line must be safe to repeat. The archive comes last, as it says where everything else is.
"""

import asyncio
import contextlib
from collections.abc import Collection

from folkmoot.archive import erasure
from folkmoot.audit.receipt import receipt
from folkmoot.bus.connection import LostSwap
from folkmoot.bus.streams import journal_streams, stream_names
from folkmoot.host import logbook
from folkmoot.host.member import Member
from folkmoot.host.tombstone import ERASED, erased_ending, erased_opening
from folkmoot.identity.trust import parse
from folkmoot.project.folder import Project
from folkmoot.protocols.conversation import journal_key
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire import subjects
from folkmoot.wire.envelope import SUBJECT, Message
from folkmoot.wire.subjects import AUDITOR, FACTS, MESSAGES, SPANS, TASKS

from .burial import Burial, together
from .erasing_caches import erase_caches
from .erasing_events import erase_parcels, erase_signals
from .erasing_facts import erase_facts
from .footprint import Footprint, Place
from .scribe import Scribe


class Stores:
    def __init__(self, member: Member, scribe: Scribe, project: Project) -> None:
        self._member = member
        self._bus = member.bus
        self._scribe = scribe
        self._project = project
        self._burial = Burial(member, scribe)

    async def erase_task(self, found: Footprint) -> None:
        await self._opening(found)
        await self._bury(found.task, {*found.jobs, *found.asked, *found.ledgers})
        await self._burial.shred_messages(found.positions)
        if FACTS in await stream_names(self._bus):  # The project may have had memory once.
            await erase_facts(self._member, found.task)

    async def erase_person(self, subject: str, tasks: Collection[Footprint]) -> None:
        """Once for all the tasks that `erase_task` has just been through."""
        ids = {found.task for found in tasks}
        await erase_signals(self._bus, subject, ids)
        await erase_parcels(self._bus, subject, ids)
        await self._spans({trace for found in tasks for trace in found.traces if trace})
        await self._logs(ids)
        await erase_caches(self._member, self._project, ids)
        await self._archive(tasks)

    async def claimed(self, subject: str) -> list[str]:
        """The ids of a person's tasks, those that never reached the archive too."""
        tasks = {}
        async for stored in self._bus.scan(TASKS, subjects.ANY_TASK):
            if subject.encode() in stored.data:
                said = parse(Envelope, parse(Signed, stored.data).body)
                tasks[said.task] = said.labels.get(SUBJECT)
        return [task for task, about in tasks.items() if about == subject]

    async def opening(self, task: str) -> Message | None:
        stored = await self._bus.last(TASKS, subjects.task(task))
        return await self._member.message(parse(Signed, stored.data)) if stored else None

    async def _opening(self, found: Footprint) -> None:
        subject = subjects.task(found.task)
        if not (last := await self._bus.last(TASKS, subject)):
            return
        opening = await self._member.message(parse(Signed, last.data))
        if not erased_ending(opening):
            root = opening.envelope.recipient, journal_key(opening.envelope)
            # Even if it has not begun, as its caller may be about to send it.
            await self._bury(found.task, [root])
            draft = erased_opening(opening.envelope, found.jobs.get(root, Ending.CANCELLED))
            with contextlib.suppress(LostSwap):
                data = self._member.sign(draft).SerializeToString()
                await self._bus.store(subject, data, after=last.position)
        *replaced, _ = [stored.position async for stored in self._bus.scan(TASKS, subject)]
        await self._burial.shred(TASKS, replaced)

    async def _bury(self, task: str, places: Collection[Place]) -> None:
        streams = await journal_streams(self._bus)
        # People are asked too, and keep no journals.
        kept = (place for place in places if subjects.journal_stream(place[0]) in streams)
        await together(self._burial.bury(place, task, ERASED) for place in kept)

    async def _spans(self, traces: Collection[bytes]) -> None:
        """Other programs' spans come stripped of content, but nobody can vouch for their names."""
        archived = await self._scribe.cursor(SPANS)
        async for stored in self._bus.scan(SPANS, subjects.spans(AUDITOR)):
            if stored.position <= archived and any(trace in stored.data for trace in traces):
                await self._bus.shred(SPANS, stored.position)

    async def _logs(self, tasks: Collection[str]) -> None:
        for path in self._project.logs.glob("*.log") if tasks else ():
            await asyncio.to_thread(logbook.blank, path, tasks)

    async def _archive(self, tasks: Collection[Footprint]) -> None:
        """The receipts are in the record before any content goes, so no proof ever fails."""
        me, archive = self._member, self._scribe.archive
        for found in tasks:
            if found.uncovered:
                await me.send(me.sign(receipt(found.task, found.log_size, me.now())))
        await self._burial.archived(MESSAGES)
        for found in tasks:
            await self._scribe.do(
                erasure.drop_content, archive, found.task, found.log_size, found.traces
            )
        if tasks:
            await self._scribe.do(erasure.finish, archive, {f.task: f.log_size for f in tasks})
