"""One job's journal on the bus, and the Machine that its entries rebuild."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Iterator
from dataclasses import dataclass

from folkmoot.bus.connection import LostSwap
from folkmoot.host.member import Member, now
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import parse
from folkmoot.protocols.machine import (
    Facts,
    Input,
    Machines,
    OutOfTurn,
    Returned,
    Turn,
    take_turn,
)
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Call, Entry, StoredEntry, Timer
from folkmoot.wire import subjects
from folkmoot.wire.content import encode
from folkmoot.wire.envelope import NEVER, VERSION, Message
from folkmoot.wire.errors import Code, FolkmootError

CACHED_JOURNALS = 1024


@dataclass(frozen=True, slots=True)
class Page:
    """An entry, with all that it names."""

    id: bytes
    entry: Entry
    turn: Turn
    outputs: tuple[Signed, ...]
    stored_at: int


async def read_back(member: Member, agent: str, key: str, down_to: int = 0) -> AsyncIterator[Page]:
    """A journal's pages, newest first, as far back as those stored after `down_to`."""
    stream = subjects.journal_stream(agent)
    stored = await member.bus.last(stream, subjects.journal(agent, key))
    expected = None
    while stored and stored.position > down_to:
        record = parse(StoredEntry, stored.data)
        entry = await member.entry(record.entry)
        message = await member.message(record.input) if entry.message else None
        if (
            (entry.sender, entry.journal) != (agent, key)
            or expected not in (None, id_of(record.entry))
            or (message and message.id != entry.message)
            or [id_of(output) for output in record.outputs] != list(entry.outputs)
        ):
            raise FolkmootError(Code.ALTERED, f"{agent}'s journal {key} has been tampered with")
        turn = Turn.recorded(entry, record.entry.content, message)
        yield Page(id_of(record.entry), entry, turn, tuple(record.outputs), stored.position)
        if record.previous_position <= down_to:
            return
        expected = entry.previous
        stored = await member.bus.at(stream, record.previous_position)


class Journal:
    """What this replica knows of a journal. It may be behind; an append finds that out."""

    def __init__(self, member: Member, key: str, machines: Machines) -> None:
        self.pages: list[Page] = []
        self.alarm = NEVER
        self.order: Message | None = None
        self.order_position = 0
        """The delivery that brought the order, and must see it carried out."""
        self.ended = asyncio.Event()
        self._member = member
        self._key = key
        self._machines = machines
        self._machine = machines(member.name, key)
        self._ahead = False  # The Machine has taken a step that the journal lacks.
        self._by_input: dict[Hashable, Page] = {}
        self._reminder = NEVER
        self._lock = asyncio.Lock()

    def recall(self, call: Call) -> Page | None:
        return self._by_input.get(_call_id(call))

    async def commit(self, input: Input, position: int, facts: Facts) -> Page:
        """The page for an input: the one already there, or else a new one, by compare-and-swap."""
        async with self._lock:
            while True:
                if self._ahead:
                    await self._catch_up()
                if page := self._by_input.get(_input_id(input, position)):
                    return page
                try:
                    return await self._append(input, position, facts)
                except LostSwap:
                    continue
                except OutOfTurn:
                    self._ahead = False
                    if not await self._catch_up():
                        raise

    async def refresh(self) -> None:
        async with self._lock:
            await self._catch_up()

    async def remind(self) -> None:
        """Leave a durable timer for the Machine's alarm."""
        async with self._lock:
            await self._catch_up()
            if self.alarm not in (NEVER, self._reminder):
                timer = Timer(version=VERSION, journal=self._key, due=self.alarm)
                subject = subjects.timer(self._member.name)
                await self._member.bus.store(subject, timer.SerializeToString())
                self._reminder = timer.due

    async def _append(self, input: Input, position: int, facts: Facts) -> Page:
        member, last = self._member, self.pages[-1] if self.pages else None
        if last is None and not isinstance(input, Message):
            raise OutOfTurn("the job has not begun")
        self._ahead = True
        at = max(now(), last.entry.at) if last else now()
        turn, drafts = take_turn(self._machine, input, at, facts)

        outputs = tuple(member.sign(draft) for draft in drafts)
        entry = Entry(
            journal=self._key,
            index=len(self.pages),
            machine=self._machine.name,
            at=at,
            position=position,
            outputs=[id_of(output) for output in outputs],
            ending=self._machine.ending,
        )
        record = StoredEntry(outputs=outputs)
        if isinstance(input, Message):
            entry.message, entry.task = input.id, input.envelope.task
            record.input.CopyFrom(input.signed)
        elif isinstance(input, Returned):
            entry.call.CopyFrom(input.call)
        else:
            entry.alarm = True
        if last:
            entry.previous, entry.task = last.id, last.entry.task
            record.previous_position = last.stored_at
        record.entry.CopyFrom(member.signer.sign(entry, encode(turn.noted())))

        subject = subjects.journal(member.name, self._key)
        stored_at = await member.bus.store(
            subject, record.SerializeToString(), after=record.previous_position
        )
        self._ahead = False
        return self._keep(Page(id_of(record.entry), entry, turn, outputs, stored_at))

    async def _catch_up(self) -> bool:
        """Take in what other replicas, or this one before a crash, appended. True if any."""
        known = self.pages[-1].stored_at if self.pages else 0
        new = [page async for page in read_back(self._member, self._member.name, self._key, known)]
        if self._ahead:
            self._machine = self._machines(self._member.name, self._key)
            for page in self.pages:
                page.turn.replay(self._machine)
        self._ahead = True
        for page in reversed(new):
            if (page.entry.index, page.entry.machine) != (len(self.pages), self._machine.name):
                raise FolkmootError(
                    Code.MALFORMED, f"journal {self._key} has a gap, or is of a later release"
                )
            page.turn.replay(self._machine)
            self._keep(page)
        self._ahead = False
        return bool(new)

    def _keep(self, page: Page) -> Page:
        self.pages.append(page)
        self._by_input[_input_id(page.turn.input, page.entry.position)] = page
        if self._machine.order and not self.order:
            self.order_position = page.entry.position
        self.order, self.alarm = self._machine.order, self._machine.alarm
        if page.entry.ending:
            self.ended.set()
        return page


class Journals:
    """The journals in use, and a bounded number of idle ones that have not ended."""

    def __init__(self, member: Member, machines: Machines) -> None:
        self._member = member
        self._machines = machines
        self._busy: dict[str, Journal] = {}
        self._users: Counter[str] = Counter()
        self._idle: dict[str, Journal] = {}

    @contextlib.contextmanager
    def open(self, key: str) -> Iterator[Journal]:
        journal = self._busy.get(key) or self._idle.pop(key, None)
        journal = self._busy[key] = journal or Journal(self._member, key, self._machines)
        self._users[key] += 1
        try:
            yield journal
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key], self._busy[key]
                if journal.pages and not journal.ended.is_set():
                    self._idle[key] = journal
                if len(self._idle) > CACHED_JOURNALS:
                    del self._idle[next(iter(self._idle))]


def _input_id(input: Input, position: int) -> Hashable:
    if isinstance(input, Message):
        return input.id
    return _call_id(input.call) if isinstance(input, Returned) else position


def _call_id(call: Call) -> Hashable:
    return call.kind, call.name, call.request_digest, call.occurrence
