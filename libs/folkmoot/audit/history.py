"""A task's record with every signature checked, arranged by job."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from folkmoot.audit.record import Record
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import Trust, parse
from folkmoot.protocols.conversation import journal_key
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import decode
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import CALLERS

INVALID = "invalid"
"""The record contradicts itself, or a signature."""
INCOMPLETE = "incomplete"
"""Nothing in the record is wrong, but something that it needs is not there."""


class Fault(Exception):
    """The first place at which a record fails to prove its task."""

    def __init__(self, verdict: str, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.verdict = verdict
        self.place = place
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Line:
    """A verified journal entry."""

    id: bytes
    entry: Entry
    content: bytes
    owner: str


@dataclass(frozen=True, slots=True)
class JobRecord:
    agent: str
    key: str
    lines: list[Line]


class History:
    def __init__(self, record: Record, root: bytes) -> None:
        trust = Trust(root)
        for chain in record.chains:
            with contextlib.suppress(FolkmootError):  # What it signed will then fail, by name.
                trust.admit(parse(Chain, chain))

        self.messages: dict[bytes, Message] = {}
        for position, data in record.messages:
            with _blaming(f"message {position}"):
                message = trust.message(parse(Signed, data))
            if message.envelope.task == record.task:
                self.messages.setdefault(message.id, message)

        # An agent's entries are verified once the task reaches it, so a bystander's spoil nothing.
        self._trust = trust
        self._unverified: dict[str, list[bytes]] = {}
        self._journals: dict[tuple[str, str], dict[bytes, Line]] = {}
        for agent, data in record.entries:
            self._unverified.setdefault(agent, []).append(data)

        for message in self.messages.values():
            if message.envelope.sender in CALLERS and not message.envelope.causes:
                self.opening = message
                return
        raise Fault(INCOMPLETE, "the task", "the message that started it is not in the record")

    def job_for(self, message: Message) -> JobRecord:
        """The job that a message goes to. It has no lines if its agent never took it up."""
        agent, key = message.envelope.recipient, journal_key(message.envelope)
        for data in self._unverified.pop(agent, ()):
            with _blaming(f"an entry of {agent}'s"):
                line = self._line(parse(Signed, data), agent)
            self._journals.setdefault((agent, line.entry.journal), {})[line.id] = line
        lines = self._journals.get((agent, key), {}).values()
        return JobRecord(agent, key, sorted(lines, key=lambda line: line.entry.index))

    def _line(self, signed: Signed, agent: str) -> Line:
        entry = self._trust.entry(signed)
        if entry.sender != agent:
            raise FolkmootError(Code.FORGED, f"it holds an entry by {entry.sender}")
        noted = decode(signed.content)
        if not (isinstance(noted, dict) and isinstance(noted.get("facts"), dict)):
            raise FolkmootError(Code.MALFORMED, f"entry {entry.index} does not hold its facts")
        return Line(id_of(signed), entry, signed.content, self._trust.owner(entry))

    def sent(self, line: Line) -> list[Message]:
        return [self.messages[id] for id in line.entry.outputs if id in self.messages]

    def jobs(self) -> Iterator[JobRecord]:
        """The jobs that the opening led to. Anything else that names the task is no part of it."""
        queue, seen = [self.opening], set()
        for message in queue:
            job = self.job_for(message)
            if job.lines and (job.agent, job.key) not in seen:
                seen.add((job.agent, job.key))
                yield job
                queue += [m for line in job.lines for m in self.sent(line) if not m.envelope.reply]


@contextlib.contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except FolkmootError as error:
        raise Fault(INVALID, place, error.message) from None
