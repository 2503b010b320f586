"""A task's record with every signature checked, arranged by job."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.merkle import BadProof
from folkmoot.audit.record import Record
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import Trust, is_erased, parse
from folkmoot.protocols.conversation import journal_key
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import Json, decode
from folkmoot.wire.envelope import NEVER, Message, answers
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import CALLERS, journal_stream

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
    """Empty once erased."""
    owner: str
    leaf: Leaf

    @property
    def place(self) -> str:
        entry = self.entry
        return f"entry {entry.index} of {entry.sender}'s journal {entry.journal[:8]}"

    @property
    def noted(self) -> dict[str, Json]:
        """Its `facts`, and any `result` and `minutes`. Nothing once erased."""
        return decode(self.content) if self.content else {}


@dataclass(frozen=True, slots=True)
class JobRecord:
    agent: str
    key: str
    lines: list[Line]


class History:
    def __init__(self, record: Record, root: bytes, trust: Trust | None = None) -> None:
        self.trust = trust or trust_in(record.leaves, root)
        self.messages: dict[bytes, Message] = {}
        self.positions: dict[bytes, int] = {}
        """Where each message first stands in the message stream."""
        self._message_leaves = record.of(Kind.MESSAGE)
        for leaf in self._message_leaves:
            with blaming(leaf.place):
                message = self.trust.message(leaf.signed, erasable=True)
            if message.envelope.task == record.task:
                self.messages.setdefault(message.id, message)
                self.positions.setdefault(message.id, leaf.position)

        # An agent's entries are verified once the task reaches it, so a bystander's spoil nothing.
        self._unverified: dict[str, list[Leaf]] = {}
        self._journals: dict[tuple[str, str], dict[bytes, Line]] = {}
        for leaf in record.of(Kind.ENTRY):
            self._unverified.setdefault(leaf.stream, []).append(leaf)

        for message in self.messages.values():
            if is_opening(message.envelope):
                self.opening = message
                return
        raise Fault(INCOMPLETE, "the task", "the message that started it is not in the record")

    def job_for(self, message: Message) -> JobRecord:
        """The job that a message goes to. It has no lines if its agent never took it up."""
        agent, key = message.envelope.recipient, journal_key(message.envelope)
        for leaf in self._unverified.pop(journal_stream(agent), ()):
            with blaming(leaf.place):
                line = self._line(leaf, agent)
            self._journals.setdefault((agent, line.entry.journal), {}).setdefault(line.id, line)
        found = self._journals.get((agent, key), {}).values()
        lines = sorted(found, key=lambda line: line.entry.index)
        while lines and not self._stands(lines[-1]):  # An entry vouches for those before it.
            lines.pop()
        return JobRecord(agent, key, lines)

    def lines_of(self, agent: str) -> Iterator[Line]:
        """From all the journals of an agent that the task has reached, its ledgers included."""
        journals = (lines for (whose, _), lines in self._journals.items() if whose == agent)
        return (line for lines in journals for line in lines.values())

    def is_a_bystanders(self, leaf: Leaf) -> bool:
        """An entry in the stream of an agent that no job so far has led to."""
        return leaf.kind == Kind.ENTRY and leaf.stream in self._unverified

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

    def messages_of(self, jobs: Iterable[JobRecord]) -> list[Message]:
        """The opening, and all that these jobs took or sent."""
        entries = (line.entry for job in jobs for line in job.lines)
        used = {self.opening.id, *(id for each in entries for id in (each.message, *each.outputs))}
        return [message for id, message in self.messages.items() if id in used]

    def ending(self) -> Message | None:
        """The answer to the task, as the journal of the job that served it shows."""
        sent = (message for line in self.job_for(self.opening).lines for message in self.sent(line))
        return next((message for message in sent if answers(message, self.opening)), None)

    def in_force(self, said: Envelope | Entry) -> range:
        """The positions in the message stream at which a signer's certificate holds."""
        identity = self.trust.identity(said)
        return range(identity.since, self.trust.revoked_from(identity))

    def counts(self, message: Message) -> bool:
        return self.positions[message.id] in self.in_force(message.envelope)

    def _stands(self, line: Line) -> bool:
        """An entry has no position among messages. It is dated by those that it sent, or else by
        one that the log took after it."""
        until = self.in_force(line.entry).stop
        if until == NEVER:
            return True
        if line.entry.outputs:
            return all(self.positions.get(id, NEVER) < until for id in line.entry.outputs)
        return any(
            leaf.index > line.leaf.index and leaf.position < until for leaf in self._message_leaves
        )

    def _line(self, leaf: Leaf, agent: str) -> Line:
        signed = leaf.signed
        entry = self.trust.entry(signed, erasable=True)
        if entry.sender != agent:
            raise FolkmootError(Code.FORGED, f"it holds an entry by {entry.sender}")
        if not is_erased(signed):
            noted = decode(signed.content)
            if not (isinstance(noted, dict) and isinstance(noted.get("facts"), dict)):
                raise FolkmootError(Code.MALFORMED, f"entry {entry.index} does not hold its facts")
        return Line(id_of(signed), entry, signed.content, self.trust.identity(entry).owner, leaf)


def is_opening(said: Envelope) -> bool:
    """Whether a message could begin its task. Of several, the first does."""
    return said.sender in CALLERS and not said.causes


def trust_in(leaves: Iterable[Leaf], root: bytes) -> Trust:
    """Who may speak, by the certificates and revocations among these leaves."""
    trust = Trust(root)
    for leaf in leaves:
        # What a bad certificate signed will fail, by name. A bad revocation revokes nothing.
        with contextlib.suppress(FolkmootError):
            if leaf.kind == Kind.CERTIFICATE:
                trust.admit(parse(Chain, leaf.data), leaf.position)
            elif leaf.kind == Kind.REVOCATION:
                trust.revoke(leaf.signed, leaf.position)
    return trust


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except FolkmootError as error:
        raise Fault(INVALID, place, error.message) from None
    except BadProof as error:
        raise Fault(INVALID, place, str(error)) from None
