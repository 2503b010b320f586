"""From the streams into the archive, each exactly once and in order."""

import contextlib
import logging
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from functools import partial

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from folkmoot.archive.index import Said
from folkmoot.archive.writer import Batch, Item
from folkmoot.audit.leaf import Kind
from folkmoot.audit.record import ReportedSpan
from folkmoot.bus.connection import Stored
from folkmoot.bus.pull import follow
from folkmoot.host.member import Member
from folkmoot.host.tombstone import is_tombstone
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Entry, StoredEntry
from folkmoot.wire import subjects
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import PARKED, REFUSAL, Refusal

from .scribe import Scribe

log = logging.getLogger(__name__)

_ONLY_A_RECIPIENT_KNOWS = (Code.REPLAYED, Code.MISADDRESSED, Code.OUT_OF_TURN, Code.REVOKED, PARKED)


class Intake:
    def __init__(self, member: Member, scribe: Scribe) -> None:
        self._member = member
        self._scribe = scribe

    async def messages(self) -> None:
        async for batch in self._follow(subjects.MESSAGES):
            sifted = _Sifted()
            for stored in batch:
                await sifted.take(self._member, stored)
            await self._scribe.advance(subjects.MESSAGES, batch[-1].position, sifted.add_to)

    async def journals(self, stream: str) -> None:
        async for batch in self._follow(stream):
            entries = [entry for stored in batch for entry in _entry(stored)]
            add = partial(Batch.add_leaves, items=entries)
            await self._scribe.advance(stream, batch[-1].position, add)

    async def spans(self) -> None:
        async for batch in self._follow(subjects.SPANS):
            spans = [span for stored in batch for span in _spans(stored)]
            add = partial(Batch.add_spans, spans=spans)
            await self._scribe.advance(subjects.SPANS, batch[-1].position, add)

    async def _follow(self, stream: str) -> AsyncIterator[list[Stored]]:
        bus, after = self._member.bus, await self._scribe.cursor(stream)
        if lost := max(0, after - await bus.end_of(stream)):
            log.error(
                "%s ends %d places before the archive does, so as many new items will not be "
                "archived: NATS has lost data, or was restored from an older backup",
                stream,
                lost,
            )
        async for batch in follow(bus, stream, after):
            yield batch


@dataclass(slots=True)
class _Sifted:
    """What does not verify is kept apart, so that a forgery cannot spoil the task it names."""

    leaves: list[Item] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    unverified: list[tuple[int, bytes]] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    notices: list[tuple[Stored, Message]] = field(default_factory=list)

    async def take(self, member: Member, stored: Stored) -> None:
        position, subject, data = stored.position, stored.subject, stored.data
        if subject.startswith(subjects.certificate("")):
            revokes = subject.startswith(subjects.revocation(""))
            kind = Kind.REVOCATION if revokes else Kind.CERTIFICATE
            self.leaves.append(Item(kind, position, subject, None, data))
            return
        try:
            message = await member.message(parse(Signed, data))
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            self.unverified.append((position, data))
            self.refusals.append(Refusal.of(position, subject, data, error, subjects.AUDITOR))
            return
        self.leaves.append(Item(Kind.MESSAGE, position, subject, message.envelope.task, data))
        self.said.append(Said(position, message.signed, message.envelope, message.owner))
        if message.envelope.ontology == REFUSAL:
            self.notices.append((stored, message))

    def add_to(self, batch: Batch) -> None:
        batch.add_leaves(self.leaves)
        batch.index(self.said)
        batch.add_unverified(self.unverified)
        reported = (_reported(stored, notice, batch) for stored, notice in self.notices)
        batch.add_refusals([*self.refusals, *filter(None, reported)])


def _reported(stored: Stored, notice: Message, batch: Batch) -> Refusal | None:
    """An agent is believed only about its own inbox."""
    reporter, error = notice.envelope.sender, notice.error()
    position = notice.value.get("position") if isinstance(notice.value, dict) else None
    if error.code == PARKED and position is None:  # A timer or an event: the notice stands for it.
        return Refusal.of(stored.position, stored.subject, b"", error, reporter)
    if error.code in _ONLY_A_RECIPIENT_KNOWS and type(position) is int and 0 < position < NEVER:
        subject, data = batch.message_at(position) or ("", b"")
        if subject.startswith(subjects.message(reporter, "")):
            return Refusal.of(position, subject, data, error, reporter)
    return None


def _entry(stored: Stored) -> Iterator[Item]:
    """The entry alone: the messages stored with it are archived from their own stream."""
    with contextlib.suppress(FolkmootError):
        signed = parse(StoredEntry, stored.data).entry
        if not is_tombstone(entry := parse(Entry, signed.body)):
            data = signed.SerializeToString()
            yield Item(Kind.ENTRY, stored.position, stored.subject, entry.task, data)


def _spans(stored: Stored) -> Iterator[tuple[int, str | None, ReportedSpan]]:
    """The auditor has no Host, so the spans under its name are those that it received."""
    carrier = subjects.carrier(stored.subject)
    with contextlib.suppress(FolkmootError):
        for group in parse(TracesData, stored.data).resource_spans:
            described = {each.key: each.value for each in group.resource.attributes}
            pid = described["process.pid"].int_value if "process.pid" in described else 0
            service = described["service.name"].string_value if "service.name" in described else ""
            for span in (span for scope in group.scope_spans for span in scope.spans):
                if carrier == subjects.AUDITOR:
                    yield stored.position, None, ReportedSpan(service, pid, span, received=True)
                    continue
                tasks = (a.value.string_value for a in span.attributes if a.key == "folkmoot.task")
                yield stored.position, next(tasks, ""), ReportedSpan(carrier, pid, span)
