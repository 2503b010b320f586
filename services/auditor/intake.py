"""From the streams into the archive, each exactly once and in order."""

import contextlib
from collections.abc import AsyncIterator, Iterator

from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from folkmoot.archive.store import Archive
from folkmoot.bus.connection import Stored
from folkmoot.bus.pull import follow
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Entry, StoredEntry
from folkmoot.wire import subjects
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import REFUSAL, Refusal

_ONLY_A_RECIPIENT_KNOWS = (Code.REPLAYED, Code.MISADDRESSED, Code.OUT_OF_TURN)


class Intake:
    def __init__(self, member: Member, archive: Archive) -> None:
        self._member = member
        self._archive = archive

    async def messages(self) -> None:
        """What does not verify is kept apart, so that a forgery cannot spoil the task it names."""
        async for batch in self._follow(subjects.MESSAGES):
            certificates, messages, unverified, refusals, notices = [], [], [], [], []
            for stored in batch:
                if stored.subject.startswith(subjects.certificate("")):
                    certificates.append((stored.position, stored.data))
                    continue
                try:
                    message = await self._member.message(parse(Signed, stored.data))
                except FolkmootError as error:
                    if error.code == Code.UNREACHABLE:
                        raise
                    unverified.append((stored.position, stored.data))
                    refusals.append(
                        Refusal.of(
                            stored.position, stored.subject, stored.data, error, subjects.AUDITOR
                        )
                    )
                else:
                    said = message.envelope
                    opens = said.sender in subjects.CALLERS and not said.causes
                    messages.append(
                        (stored.position, said.task, opens, stored.subject, stored.data)
                    )
                    notices += [message] if said.ontology == REFUSAL else []
            with self._archive.advancing(subjects.MESSAGES, batch[-1].position):
                self._archive.add_certificates(certificates)
                self._archive.add_messages(messages)
                self._archive.add_unverified(unverified)
                self._archive.add_refusals([*refusals, *filter(None, map(self._reported, notices))])

    def _reported(self, notice: Message) -> Refusal | None:
        """An agent is believed only about its own inbox."""
        reporter, error = notice.envelope.sender, notice.error()
        position = notice.value.get("position") if isinstance(notice.value, dict) else None
        if (
            error.code in _ONLY_A_RECIPIENT_KNOWS
            and isinstance(position, int)
            and 0 < position < NEVER
        ):
            subject, data = self._archive.message_at(position) or ("", b"")
            if subject.startswith(subjects.message(reporter, "")):
                return Refusal.of(position, subject, data, error, reporter)
        return None

    async def journals(self, stream: str) -> None:
        agent = stream.removeprefix(subjects.journal_stream(""))
        async for batch in self._follow(stream):
            with self._archive.advancing(stream, batch[-1].position):
                self._archive.add_entries(row for each in batch for row in _entry(agent, each))

    async def spans(self) -> None:
        async for batch in self._follow(subjects.SPANS):
            with self._archive.advancing(subjects.SPANS, batch[-1].position):
                self._archive.add_spans(row for each in batch for row in _spans(each))

    def _follow(self, stream: str) -> AsyncIterator[list[Stored]]:
        return follow(self._member.bus, stream, after=self._archive.cursor(stream))


def _entry(agent: str, stored: Stored) -> Iterator[tuple[str, str, bytes]]:
    """The entry alone: the messages stored with it are archived from their own stream."""
    with contextlib.suppress(FolkmootError):
        signed = parse(StoredEntry, stored.data).entry
        yield agent, parse(Entry, signed.body).task, signed.SerializeToString()


def _spans(stored: Stored) -> Iterator[tuple[str, str, int, bytes]]:
    service = subjects.carrier(stored.subject)
    with contextlib.suppress(FolkmootError):
        for group in parse(TracesData, stored.data).resource_spans:
            described = {each.key: each.value for each in group.resource.attributes}
            pid = described["process.pid"].int_value if "process.pid" in described else 0
            for span in (span for scope in group.scope_spans for span in scope.spans):
                tasks = (a.value.string_value for a in span.attributes if a.key == "folkmoot.task")
                yield next(tasks, ""), service, pid, span.SerializeToString()
