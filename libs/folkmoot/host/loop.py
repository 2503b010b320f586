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

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.host.calls import Calls, Runner
from folkmoot.host.journal import Journal, Journals, Page
from folkmoot.host.member import Member, now
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import journal_key, not_understood
from folkmoot.protocols.machine import Alarm, Facts, Machines, OutOfTurn, Returned
from folkmoot.telemetry.exporter import Exporter
from folkmoot.telemetry.spans import job_span, model_span
from folkmoot.v1.envelope_pb2 import NOT_UNDERSTOOD, Signed
from folkmoot.v1.journal_pb2 import Call, Timer
from folkmoot.wire import subjects
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import Refusal

log = logging.getLogger(__name__)

IN_FLIGHT = 64
LINGER_SECONDS = 1.0
"""Most jobs end this soon. Until then the unacknowledged delivery stands in for a timer."""
RETRY_SECONDS = 5.0


class Host:
    def __init__(
        self, member: Member, machines: Machines, facts: Facts, runner: Runner | None = None
    ) -> None:
        self._member = member
        self._facts = facts
        self._runner = runner
        self._journals = Journals(member, machines)
        self._spans = Exporter(member.name, partial(member.bus.store, subjects.spans(member.name)))

    async def run(self) -> None:
        messages = Inbox(self._member.bus, subjects.MESSAGES, IN_FLIGHT)
        timers = Inbox(self._member.bus, subjects.TIMERS, IN_FLIGHT)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._spans.run())
            tasks.create_task(messages.serve(partial(self._guard, self._on_message)))
            # After an outage, let answers that came in time go before the timers that gave up.
            await asyncio.sleep(LINGER_SECONDS)
            await timers.serve(partial(self._guard, self._on_timer))

    async def _guard(
        self, handle: Callable[[Delivery], Awaitable[None]], delivery: Delivery
    ) -> None:
        try:
            await handle(delivery)
        except Exception:
            log.exception("delivery %d will be tried again", delivery.stored.position)
            await delivery.put_back(RETRY_SECONDS)

    async def _on_message(self, delivery: Delivery) -> None:
        position = delivery.stored.position
        try:
            message = await self._member.message(parse(Signed, delivery.stored.data))
            if (recipient := message.envelope.recipient) != self._member.name:
                raise FolkmootError(Code.MISADDRESSED, f"it was signed for {recipient!r}")
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            return await self._refuse(delivery, error)

        with self._journals.open(journal_key(message.envelope)) as journal:
            try:
                page = await journal.commit(message, position, self._facts)
            except OutOfTurn as error:
                if message.envelope.performative != NOT_UNDERSTOOD:
                    answer = not_understood(message, error, now())
                    await self._member.send(self._member.sign(answer))
                return await self._refuse(delivery, error)
            if (first := page.entry.position) != position:
                replayed = FolkmootError(Code.REPLAYED, f"it already came as message {first}")
                return await self._refuse(delivery, replayed)

            await self._publish(page)
            if journal.order and journal.order_position == position:
                await self._work(journal, journal.order, position)
            calls = [p for p in journal.pages[page.entry.index :] if _is_call_of(p, position)]
            for call in calls:
                await self._publish(call)
            return await self._settle(journal, [page, *calls], delivery)

    async def _on_timer(self, delivery: Delivery) -> None:
        timer = parse(Timer, delivery.stored.data)
        if (early := timer.due - now()) > 0:
            return await delivery.put_back(min(early / 1000, 86_400))
        with self._journals.open(timer.journal) as journal:
            pages = []
            with contextlib.suppress(OutOfTurn):  # What it waited for has happened.
                pages.append(await journal.commit(Alarm(), delivery.stored.position, self._facts))
                await self._publish(pages[0])
            return await self._settle(journal, pages, delivery)

    async def _publish(self, page: Page) -> None:
        if len(page.outputs) == 1:
            await self._member.send(page.outputs[0])
        elif page.outputs:
            await asyncio.gather(*map(self._member.send, page.outputs))

    async def _work(self, journal: Journal, order: Message, position: int) -> None:
        """Run a skill until it returns, or until its job is ended, here or by another replica."""
        assert self._runner, "only a worker's Machine orders work"
        commit = partial(journal.commit, position=position, facts=self._facts)
        call = Call(kind="skill", name=order.envelope.skill, started_at=now())
        running = asyncio.ensure_future(self._runner(order, Calls(order, journal, commit)))
        try:
            while not (await asyncio.wait([running], timeout=LINGER_SECONDS))[0]:
                await journal.refresh()
                if journal.ended.is_set():
                    return
        finally:
            running.cancel()
        await commit(Returned(call, running.result()))

    async def _settle(self, journal: Journal, pages: list[Page], delivery: Delivery) -> None:
        delivery.free_slot()
        if pages and isinstance(opening := journal.pages[0].turn.input, Message):
            envelope, first = opening.envelope, journal.pages[0].entry
            spans = [model_span(envelope, p.entry) for p in pages if p.entry.call.kind == "model"]
            spans += [job_span(envelope, first, p.entry) for p in pages if _ends(journal, p)]
            if spans:
                await self._spans.export(spans)
        if journal.alarm < NEVER:
            try:
                async with asyncio.timeout(min(LINGER_SECONDS, (journal.alarm - now()) / 1000)):
                    await journal.ended.wait()
            except TimeoutError:
                await journal.remind()
        await delivery.ack()

    async def _refuse(self, delivery: Delivery, error: FolkmootError) -> None:
        stored = delivery.stored
        log.warning("refused message %d (%s): %s", stored.position, error.code, error.message)
        refusal = Refusal.of(stored.position, stored.subject, stored.data, error)
        await self._member.send(self._member.sign(refusal.notice(now())))
        await delivery.ack()


def _is_call_of(page: Page, position: int) -> bool:
    return page.entry.HasField("call") and page.entry.position == position


def _ends(journal: Journal, page: Page) -> bool:
    index = page.entry.index
    return bool(page.entry.ending) and not (index and journal.pages[index - 1].entry.ending)
