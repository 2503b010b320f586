"""One job's journal on the bus, and the Machine that its entries rebuild."""

import asyncio
import contextlib
import gc
import time
from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass

from folkmoot.bus.connection import LostSwap
from folkmoot.host.member import Member
from folkmoot.host.tombstone import Buried, is_tombstone
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import parse
from folkmoot.protocols.machine import (
    Facts,
    Input,
    Machines,
    OutOfTurn,
    Returned,
    Turn,
    call_name,
    take_turn,
)
from folkmoot.telemetry import metrics
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Call, Entry, StoredEntry, Timer
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, encode
from folkmoot.wire.envelope import NEVER, VERSION, Message
from folkmoot.wire.errors import Code, FolkmootError

CACHED_BYTES = 16 * 1024 * 1024
"""Of idle journals, roughly. In memory they take about twice as much."""

_PAGE_BYTES, _MACHINE_BYTES = 1024, 12 * 1024
_LONG = 200
_HOT_MS = 1000


class Busy(Exception):
    """Another replica is writing to a journal that would take long to replay here."""


@dataclass(frozen=True, slots=True)
class Page:
    """An entry, with all that it names."""

    id: bytes
    entry: Entry
    turn: Turn
    outputs: tuple[Signed, ...]
    stored_at: int
    size: int
    """In bytes, as it is stored."""
    written_here: bool = False


async def read_back(member: Member, agent: str, key: str, down_to: int = 0) -> AsyncIterator[Page]:
    """A journal's pages, newest first, as far back as those stored after `down_to`.

    A tombstone is the last page given, even if the journal is trimmed while it is being read.
    """
    stream, subject = subjects.journal_stream(agent), subjects.journal(agent, key)
    stored = await member.bus.last(stream, subject)
    expected = None
    while stored and stored.position > down_to:
        record = parse(StoredEntry, stored.data)
        entry = await member.entry(record.entry)
        message = await member.message(record.input) if entry.message else None
        chained = entry.sender == agent and expected in (None, id_of(record.entry))
        if (
            not (chained or is_tombstone(entry))
            or entry.journal != key
            or (message and message.id != entry.message)
            or [id_of(output) for output in record.outputs] != list(entry.outputs)
        ):
            raise FolkmootError(Code.ALTERED, f"{agent}'s journal {key} has been tampered with")
        turn = Turn.recorded(entry, record.entry.content, message)
        outputs = tuple(record.outputs)
        yield Page(id_of(record.entry), entry, turn, outputs, stored.position, len(stored.data))
        if record.previous_position <= down_to or is_tombstone(entry):
            return
        expected = entry.previous
        before = await member.bus.at(stream, record.previous_position)
        stored = before or await member.bus.last(stream, subject)


class Journal:
    """What this replica knows of a journal. It may be behind; an append finds that out."""

    def __init__(self, member: Member, key: str, machines: Machines) -> None:
        self.pages: list[Page] = []
        self.alarm = NEVER
        self.order: Message | None = None
        self.order_position = 0
        """The delivery that brought the order, and must see it carried out."""
        self.ended = asyncio.Event()
        self.on_ending: Callable[[], object] | None = None
        self._grew: asyncio.Event | None = None
        self.size = _MACHINE_BYTES
        self._member = member
        self._key = key
        self._machines = machines
        self._machine = machines(member.name, key)
        self._ahead = False  # The Machine has taken a step that the journal lacks.
        self._by_input: dict[Hashable, Page] = {}
        self._reminder = NEVER
        self._lock = asyncio.Lock()

    @property
    def grew(self) -> asyncio.Event:
        """Set at the next new page."""
        self._grew = self._grew or asyncio.Event()
        return self._grew

    def recall(self, call: Call) -> Page | None:
        return self._by_input.get(call_name(call))

    async def outcomes(self) -> Mapping[str, Json]:
        async with self._lock:
            if self._ahead:
                await self._catch_up()
            return self._machine.outcomes

    async def commit(
        self, input: Input, position: int, facts: Facts, task: str = "", *, due: int = NEVER
    ) -> Page:
        """The page for an input: the one already there, or else a new one, by compare-and-swap.

        A timer rings only an alarm that is `due` by its own time. Else a replica that stalled could
        ring a later one, on a delivery that is gone, and so leave nobody to send what follows.
        """
        async with self._lock:
            while True:
                if self._ahead:  # A running skill cannot be handed to another replica.
                    await self._catch_up(may_yield=not isinstance(input, Returned))
                if page := self._by_input.get(_input_id(input, position)):
                    return page
                try:
                    if self.alarm > due:
                        raise OutOfTurn("nothing is due")
                    return await self._append(input, position, facts, task)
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
            await self._catch_up(may_yield=True)
            if self.alarm not in (NEVER, self._reminder):
                timer = Timer(version=VERSION, journal=self._key, due=self.alarm)
                subject = subjects.timer(self._member.name)
                await self._member.bus.store(subject, timer.SerializeToString())
                self._reminder = timer.due

    async def _append(self, input: Input, position: int, facts: Facts, task: str) -> Page:
        member, last = self._member, self.pages[-1] if self.pages else None
        if last is None and not (task or isinstance(input, Message)):
            raise OutOfTurn("the job has not begun")
        self._ahead = True
        began = time.perf_counter()
        at = max(member.now(), last.entry.at if last else 0)
        turn, drafts = take_turn(self._machine, input, at, facts)

        outputs = tuple([member.signer.draw_up(each.envelope, each.content) for each in drafts])
        entry = Entry(
            journal=self._key,
            index=len(self.pages),
            machine=self._machine.name,
            task=task or (last.entry.task if last else ""),
            at=at,
            position=position,
            outputs=[id_of(output) for output in outputs],
            ending=self._machine.ending,
        )
        record = StoredEntry()
        if isinstance(input, Message):
            entry.message, entry.task = input.id, input.envelope.task
            record.input.CopyFrom(input.signed)
        elif isinstance(input, Returned):
            entry.call.CopyFrom(input.call)
        else:
            entry.alarm = True
        if last:
            entry.previous = last.id
            record.previous_position = last.stored_at
        signed = member.signer.draw_up(entry, encode(turn.noted()))
        await member.sign_drawn_up()
        record.entry.CopyFrom(signed)
        record.outputs.extend(outputs)

        subject, data = subjects.journal(member.name, self._key), record.SerializeToString()
        stored_at = await member.bus.store(subject, data, after=record.previous_position)
        self._ahead = False
        metrics.steps.observe(time.perf_counter() - began)
        if isinstance(input, Returned):
            _count(input.call, at)
        page = Page(id_of(signed), entry, turn, outputs, stored_at, len(data), written_here=True)
        return self._keep(page)

    async def _catch_up(self, *, may_yield: bool = False) -> bool:
        """Take in what other replicas, or this one before a crash, appended. True if any."""
        known = self.pages[-1].stored_at if self.pages else 0
        new: list[Page] = []
        async for page in read_back(self._member, self._member.name, self._key, known):
            if is_tombstone(page.entry):
                self.ended.set()
                raise Buried(page.entry)
            # A lost swap costs a replay. Leaving a long journal to its writer keeps that rare.
            hot = self._member.now() - page.entry.at < _HOT_MS
            if may_yield and self._ahead and hot and page.entry.index > _LONG:
                raise Busy
            new.append(page)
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
            sent = len(page.turn.replay(self._machine))
            if (sent, self._machine.ending) != (len(page.outputs), page.entry.ending):
                raise FolkmootError(Code.INTERNAL, f"journal {self._key} does not replay as it ran")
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
            if stop := self.on_ending:
                self.on_ending = None
                stop()
        self.size += _PAGE_BYTES + page.size
        if self._grew:
            self._grew.set()
            self._grew = None
        return page


class Journals:
    """The journals in use, and some idle ones that have not ended."""

    def __init__(self, member: Member, machines: Machines) -> None:
        self._member = member
        self._machines = machines
        self._busy: dict[str, Journal] = {}
        self._users: dict[str, int] = {}
        self._idle: dict[str, Journal] = {}
        self._idle_bytes = self._evicted_bytes = 0

    @contextlib.contextmanager
    def open(self, key: str) -> Iterator[Journal]:
        journal = self._busy.get(key) or self._wake(key)
        journal = self._busy[key] = journal or Journal(self._member, key, self._machines)
        self._users[key] = self._users.get(key, 0) + 1
        try:
            yield journal
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key], self._busy[key]
                if journal.pages and not journal.ended.is_set():
                    self._idle[key] = journal
                    self._idle_bytes += journal.size
                while self._idle_bytes > CACHED_BYTES and len(self._idle) > 1:
                    self._evict(next(iter(self._idle)))

    def _evict(self, key: str) -> None:
        """A script that waits refers to its own job, so only a full collection frees it."""
        self._evicted_bytes += self._idle[key].size
        self._wake(key)
        if self._evicted_bytes > CACHED_BYTES // 2:
            self._evicted_bytes = 0
            gc.collect()

    def _wake(self, key: str) -> Journal | None:
        if journal := self._idle.pop(key, None):
            self._idle_bytes -= journal.size
        return journal


def _count(call: Call, ended_at: int) -> None:
    """As it is recorded, so a call that the journal answers after a crash counts once."""
    if call.started_at:
        metrics.calls.observe(max(ended_at - call.started_at, 0) / 1000, call.kind)
    if call.model:
        metrics.tokens.add(call.model, "input", count=call.input_tokens)
        metrics.tokens.add(call.model, "output", count=call.output_tokens)


def _input_id(input: Input, position: int) -> Hashable:
    if isinstance(input, Message):
        return input.id
    return call_name(input.call) if isinstance(input, Returned) else position
