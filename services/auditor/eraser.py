"""Carries out orders to erase. All that it needs to resume is in the docket and the archive."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import replace

from nats.aio.msg import Msg

from folkmoot.archive import erasure
from folkmoot.host.docket import ERASED, HELD, ORDERS, WAITING, Docket, Order, Report
from folkmoot.host.member import Member
from folkmoot.host.tombstone import erased_ending
from folkmoot.project.folder import Project
from folkmoot.wire.envelope import SUBJECT
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import MESSAGES

from .burial import Burial
from .erasing import Stores
from .erasing_events import erase_arrivals
from .footprint import Footprint
from .scribe import Scribe

log = logging.getLogger("folkmoot.auditor")

GRACE_MS = 10_000
"""How long a forced order lets tasks wind down."""

_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0
_LISTED = 1000


class Eraser:
    def __init__(self, member: Member, scribe: Scribe, project: Project) -> None:
        self._member = member
        self._scribe = scribe
        self._docket = Docket(member)
        self._burial = Burial(member, scribe)
        self._stores = Stores(member, scribe, project)
        self._looked_to = 0
        self._ordered: asyncio.Future[None] = asyncio.Future()

    async def run(self) -> None:
        await self._member.bus.subscribe(ORDERS, self._on_order)
        pause = _SHORTEST_PAUSE_SECONDS
        while True:
            try:
                await self._docket.refresh()
                for order in self._docket.open_orders():
                    await self._pursue(order)
                if self._docket.has_orders:
                    await self._erase_latecomers()
            except (FolkmootError, OSError) as error:
                log.warning("erasing will be tried again: %s", error)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
            if await self._member.bus.pause(pause, self._ordered):
                self._ordered, pause = asyncio.Future(), _SHORTEST_PAUSE_SECONDS

    async def _on_order(self, _: Msg) -> None:
        if not self._ordered.done():
            self._ordered.set_result(None)

    async def _pursue(self, order: Order) -> None:
        """Erase what can be erased now, and report if that is news."""
        said = self._docket.report_on(order.subject)
        before = Report.of(said) if said else None
        events = self._docket.events_erased(order.subject)
        report = before or Report(order.position, order.subject, WAITING, events=events)
        if not self._docket.holds(order.subject):
            overdue = bool(said and self._member.now() > said.envelope.sent_at + GRACE_MS)
            report = await self._erase(report, first=not said, force=order.force and overdue)
        if report.state == WAITING and (holds := self._docket.holds(order.subject)):
            report = replace(report, state=HELD, holds=[hold.name for hold in holds][:_LISTED])
        if report.state == ERASED:  # A task that was cut short may have had a last word.
            await self._burial.catch_up()
            await self._erase_latecomers()
        if report != before:
            await self._docket.report(report)

    async def _erase(self, report: Report, *, first: bool, force: bool) -> Report:
        subject, claimed = report.subject, []
        if first:  # Events go first, so that none of them starts a task behind our back.
            events = await erase_arrivals(self._member.bus, subject)
            report = replace(report, events=report.events + events)
            claimed = await self._stores.claimed(subject)
            report = replace(report, until=await self._burial.archived(MESSAGES))
        ended = await self._scribe.do(erasure.unerased, self._scribe.archive, subject, report.until)
        # What the archive does not list is erased already, or was never sent to be run.
        tasks = dict.fromkeys(claimed, True) | ended
        if first:
            report = replace(report, tasks=len(tasks))

        ready = []
        if candidates := [task for task in tasks if force or tasks[task]]:
            floors = await self._burial.catch_up()
            for task in candidates:
                found = await self._burial.footprint(task)
                if force or task not in ended or found.at_rest(floors) or await self._begun(task):
                    ready.append(found)
        left = tasks.keys() - await self._unless_held(subject, ready, always=first)
        return replace(
            report,
            state=WAITING if left else ERASED,
            unfinished=len(left),
            waits_for=sorted(left)[:_LISTED],
        )

    async def _erase_latecomers(self) -> None:
        """A copy of an erased task's message may come at any time, and brings its content."""
        archive = self._scribe.archive
        tasks, size = await self._scribe.do(erasure.revisited, archive, self._looked_to)
        for task in tasks:
            opening = await self._stores.opening(task)
            subject = opening.envelope.labels[SUBJECT] if opening else ""
            await self._unless_held(subject, [await self._burial.footprint(task)])
        self._looked_to = size

    async def _unless_held(
        self, subject: str, tasks: Collection[Footprint], *, always: bool = False
    ) -> set[str]:
        """The tasks that were erased. A hold that comes meanwhile spares those not yet begun."""
        done = []
        for found in tasks:
            if (await self._docket.refresh()).holds(subject):
                break
            await self._stores.erase_task(found)
            done.append(found)
        if done or (always and not self._docket.holds(subject)):
            await self._stores.erase_person(subject, done)
        return {found.task for found in done}

    async def _begun(self, task: str) -> bool:
        opening = await self._stores.opening(task)
        return bool(opening and erased_ending(opening))
