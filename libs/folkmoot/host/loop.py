"""The only durable loop: verify, step, append, publish, acknowledge.

A delivery is acknowledged only when all that follows from it is safe: its entry is journaled, the
entry's outputs are stored, any skill that it ordered has returned, and a timer stands for any
alarm. Until then a crash costs a redelivery, which finds the entry and finishes the rest.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.host.calls import Calls, Runner
from folkmoot.host.journal import Busy, Journal, Journals, Page
from folkmoot.host.logbook import served, traced
from folkmoot.host.member import Member
from folkmoot.host.parking import Parking
from folkmoot.host.tombstone import Buried
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import CONTROL, journal_key, not_understood
from folkmoot.protocols.machine import Alarm, Facts, Input, Machines, OutOfTurn, Returned
from folkmoot.protocols.volume import Closed
from folkmoot.telemetry import metrics
from folkmoot.telemetry.exporter import Exporter
from folkmoot.telemetry.spans import call_span, job_span
from folkmoot.v1.envelope_pb2 import NOT_UNDERSTOOD
from folkmoot.v1.journal_pb2 import Call, Timer
from folkmoot.wire import subjects
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import refusal_notice

log = logging.getLogger(__name__)

IN_FLIGHT = 64

_LOOK_SECONDS = 1.0
_EARLY_TRIES = 20
_TRACED = ("model", "tool", "step")


class Host:
    def __init__(
        self, member: Member, machines: Machines, facts: Facts, runner: Runner | None = None
    ) -> None:
        self.messages = Inbox(member.bus, subjects.MESSAGES, IN_FLIGHT)
        self._timers = Inbox(member.bus, subjects.TIMERS, IN_FLIGHT)
        self._member = member
        self._facts = facts
        self._runner = runner
        self._stopping = asyncio.Event()
        self._lingering = asyncio.Semaphore(8 * IN_FLIGHT)
        self._journals = Journals(member, machines)
        self._parking = Parking(member)
        store = partial(member.bus.store, subjects.spans(member.name))
        self._spans = Exporter(member.name, store, member.pace.batch_seconds)

    async def run(self) -> None:
        """Until cancelled. Then work in hand has a while to finish, or a deploy would leave
        effects in doubt."""
        serving = asyncio.ensure_future(self._serve())
        try:
            await asyncio.shield(serving)
        finally:
            self._stopping.set()
            self.messages.close()
            self._timers.close()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._member.pace.drain_seconds):
                    while not all(delivery.waiting for delivery in self.messages.held.values()):
                        await asyncio.sleep(0.02)
            serving.cancel()
            await asyncio.wait([serving])

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._spans.run())
            tasks.create_task(self.messages.serve(partial(self._guard, self._on_message)))
            # After an outage, let answers that came in time go before the timers that gave up.
            await asyncio.sleep(self._member.pace.linger_seconds)
            await self._timers.serve(partial(self._guard, self._on_timer))

    async def _guard(
        self, handle: Callable[[Delivery], Awaitable[None]], delivery: Delivery
    ) -> None:
        metrics.delivered(delivery.count)
        try:
            await handle(delivery)
        except Buried:  # Its job is long over.
            await delivery.ack()
        except Busy:
            await delivery.put_back(0.01)
        except Exception as error:
            await self._parking.put_back(delivery, error)

    async def _on_message(self, delivery: Delivery) -> None:
        position = delivery.stored.position
        try:
            message = await self._member.delivered(delivery.stored)
            if (recipient := message.envelope.recipient) != self._member.name:
                raise FolkmootError(Code.MISADDRESSED, f"it was signed for {recipient[:64]!r}")
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            return await self._refuse(delivery, error)

        served.set(message.envelope.task)
        traced.set(message.envelope.trace_id)
        with self._journals.open(await self._journal_for(message, position)) as journal:
            try:
                page = await journal.commit(message, position, self._facts)
            except Buried:
                late = OutOfTurn("its job has ended, and is in the archive")
                return await self._refuse(delivery, late)
            except Closed:
                raise Busy from None
            except OutOfTurn as error:
                return await self._object(message, journal, delivery, error)
            if (first := page.entry.position) != position:
                replayed = FolkmootError(Code.REPLAYED, f"it already came as message {first}")
                return await self._refuse(delivery, replayed)
            if delivery.count == 1 and not page.written_here:
                return None  # This replica stalled, and the delivery went on to another.

            if delivery.count > 1:
                await journal.refresh()
            known, told = len(journal.pages), 0
            for each in _pages_of(journal, page):
                await self._publish(each)
            if journal.order_position == position:
                if journal.order:
                    told = await self._work(journal, journal.order, delivery)
                await self._stand_in(journal.pages[known:])
            return await self._settle(journal, _pages_of(journal, page), delivery, told)

    async def _journal_for(self, message: Message, position: int) -> str:
        return journal_key(message.envelope)

    async def _on_timer(self, delivery: Delivery) -> None:
        timer = parse(Timer, delivery.stored.data)
        if (early := timer.due - self._member.now()) > 0:
            return await delivery.put_back(min(early / 1000, 86_400))
        with self._journals.open(timer.journal) as journal:
            pages = []
            with contextlib.suppress(OutOfTurn):  # What it waited for has happened.
                position = delivery.stored.position
                pages.append(await journal.commit(Alarm(), position, self._facts, due=timer.due))
                await self._publish(pages[0])
            return await self._settle(journal, pages, delivery)

    async def _step(self, journal: Journal, delivery: Delivery, input: Input) -> Page:
        page = await journal.commit(input, delivery.stored.position, self._facts)
        await self._publish(page)
        return page

    async def _publish(self, page: Page) -> None:
        if len(page.outputs) == 1:
            await self._member.send(page.outputs[0])
        elif page.outputs:
            await asyncio.gather(*map(self._member.send, page.outputs))

    async def _work(self, journal: Journal, order: Message, delivery: Delivery) -> int:
        """Run a skill until it returns, or until its job is ended, here or by another replica.

        The monitor must see a long one spend, so its calls' spans leave as it goes. Returns how
        many pages those cover.
        """
        assert self._runner, "only a worker's Machine orders work"
        call = Call(kind="skill", name=order.envelope.skill, started_at=self._member.now())
        step = partial(self._step, journal, delivery)
        calls = Calls(self._member, order, journal, delivery, step, self._stopping)
        running = asyncio.ensure_future(self._runner(order, calls))
        journal.on_ending, told = running.cancel, 0
        try:
            await asyncio.sleep(0)  # A skill that waits for nothing has now returned.
            while not (running.done() or await self._member.bus.pause(_LOOK_SECONDS, running)):
                await journal.refresh()
                pages, told = journal.pages[told:], len(journal.pages)
                await self._stand_in(pages)
                await self._spans.export(_spans_of_calls(journal, pages))
                if journal.alarm < NEVER:  # Such as a guard's, which waits for a person.
                    with contextlib.suppress(Busy):
                        await journal.remind()
        finally:
            journal.on_ending = None
            running.cancel()
        await calls.finished()
        if not running.cancelled():
            await step(Returned(call, running.result()))
        return told

    async def _stand_in(self, pages: list[Page]) -> None:
        """A replica that stalled may wake, record a call of this order and die. What follows from
        that is then this delivery's to send."""
        for page in pages:
            if page.entry.HasField("call") and not page.written_here:
                await self._publish(page)

    async def _settle(
        self, journal: Journal, pages: list[Page], delivery: Delivery, told: int = 0
    ) -> None:
        delivery.free_slot()
        if pages and isinstance(opening := journal.pages[0].turn.input, Message):
            envelope, first = opening.envelope, journal.pages[0].entry
            endings = (p for p in pages if _ends(journal, p))
            spans = _spans_of_calls(journal, [p for p in pages if p.entry.index >= told])
            spans += [job_span(envelope, first, p.entry, p.outputs) for p in endings]
            await self._spans.export(spans)
        if journal.alarm < NEVER and not await self._ends_soon(journal):
            await journal.remind()
        await delivery.ack()

    async def _ends_soon(self, journal: Journal) -> bool:
        """Waiting for that spares a timer, but keeps the job in memory, so only so many do."""
        if self._lingering.locked():
            return False
        due_in = (journal.alarm - self._member.now()) / 1000
        with contextlib.suppress(TimeoutError):
            async with (
                self._lingering,
                asyncio.timeout(min(self._member.pace.linger_seconds, due_in)),
            ):
                return await journal.ended.wait()
        return False

    async def _object(
        self, message: Message, journal: Journal, delivery: Delivery, error: OutOfTurn
    ) -> None:
        said = message.envelope
        overtook = said.protocol == CONTROL and not said.reply and not journal.pages
        if overtook and delivery.count < _EARLY_TRIES:  # The opening is with another replica.
            return await delivery.put_back(0.5)
        if message.envelope.performative != NOT_UNDERSTOOD:
            answer = not_understood(message, error, self._member.now())
            await self._member.send(self._member.sign(answer))
        return await self._refuse(delivery, error)

    async def _refuse(self, delivery: Delivery, error: FolkmootError) -> None:
        position = delivery.stored.position
        metrics.refusals.add(error.code)
        log.warning("refused message %d (%s): %s", position, error.code, error.message)
        notice = refusal_notice(position, error, self._member.now())
        await self._member.send(self._member.sign(notice))
        await delivery.ack()


def _pages_of(journal: Journal, page: Page) -> list[Page]:
    """A message's own page, and those of the calls that were made on its order."""
    if journal.order_position != page.entry.position:
        return [page]
    return [page, *(each for each in journal.pages if each.entry.HasField("call"))]


def _spans_of_calls(journal: Journal, pages: list[Page]) -> list[Span]:
    opening = journal.pages[0].turn.input
    assert isinstance(opening, Message)
    calls = (page for page in pages if page.entry.call.kind in _TRACED)
    return [call_span(opening.envelope, page.entry, page.turn.input) for page in calls]


def _ends(journal: Journal, page: Page) -> bool:
    index = page.entry.index
    return bool(page.entry.ending) and not (index and journal.pages[index - 1].entry.ending)
