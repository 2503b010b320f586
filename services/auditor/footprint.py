"""Where a task lies on the bus, as the archive tells it, and whether it has come to rest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from folkmoot.archive.erasure import RECEIPTS, Holdings
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.receipt import covered_by
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import CONTROL, journal_key
from folkmoot.protocols.leases import Book
from folkmoot.protocols.once import Ledger
from folkmoot.protocols.privacy import PrivacyLedger
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REFUSE, Envelope, Signed
from folkmoot.v1.journal_pb2 import Ending, Entry
from folkmoot.wire import subjects
from folkmoot.wire.content import decode
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import CALLERS, PLATFORM_OWNER, journal_stream

Place = tuple[str, str]
"""Of a journal: its agent and its key."""

_KEY = re.compile(r"[a-z0-9_-]{1,128}")


@dataclass(slots=True)
class Footprint:
    task: str
    log_size: int
    """The leaves before this one were looked at."""
    ended: int | None
    positions: set[int] = field(default_factory=set)
    """In the message stream, of all that names the task, verified or not."""
    lasting: set[int] = field(default_factory=set)
    """Those of its feedback, which trimming spares."""
    jobs: dict[Place, Ending] = field(default_factory=dict)
    asked: set[Place] = field(default_factory=set)
    """The jobs that its messages open, whether or not they have begun."""
    ledgers: set[Place] = field(default_factory=set)
    """The `once` keys whose result it wrote."""
    answers: dict[Place, list[Signed]] = field(default_factory=dict)
    """What its caller was told at the end, under the job that said it."""
    traces: set[bytes] = field(default_factory=set)
    uncovered: bool = False
    """It has leaves that no receipt for erasing covers."""
    _unheard: dict[int, str] = field(default_factory=dict)
    _heard: set[tuple[str, bytes]] = field(default_factory=set)
    _sent: dict[bytes, Place] = field(default_factory=dict)
    _stored: set[bytes] = field(default_factory=set)

    @classmethod
    def of(cls, held: Holdings) -> "Footprint":
        self = cls(held.task, held.log_size, held.ended, set(held.refused))
        for _, leaf in held.leaves:
            if leaf.kind == Kind.ENTRY:
                self._entry(leaf.stream.removeprefix(journal_stream("")), leaf.signed)
        for subject, leaf in held.leaves:
            if leaf.kind == Kind.MESSAGE:
                self._message(subject, leaf, refused=leaf.position in held.refused)
        covered = max((_covers(leaf) for at, leaf in held.leaves if at == RECEIPTS), default=0)
        self.uncovered = any(leaf.index >= covered for at, leaf in held.leaves if at != RECEIPTS)
        return self

    def at_rest(self, floors: Mapping[str, int]) -> bool:
        """Nothing more will come of it: each job has ended, and all that they sent has been taken.

        `floors` says how far each inbox has acknowledged everything. One long skill holds that
        back, so a message that a journal names counts as taken too.
        """
        return (
            self.ended is not None
            and all(self.jobs.values())
            and self._sent.keys() <= self._stored
            and all(at <= floors.get(inbox, at) for at, inbox in self._unheard.items())
        )

    def _entry(self, agent: str, signed: Signed) -> None:
        entry = parse(Entry, signed.body)
        if not _KEY.fullmatch(key := entry.journal):  # It is unverified, and goes into a subject.
            return
        if entry.machine in (Book.name, PrivacyLedger.name):  # They outlive tasks and erasure.
            return
        if entry.machine != Ledger.name:
            self.jobs[agent, key] = entry.ending
            self._heard.add((agent, entry.message))
            self._sent |= dict.fromkeys(entry.outputs, (agent, key))
        elif entry.ending and _has_result(signed):
            self.ledgers.add((agent, key))

    def _message(self, subject: str, leaf: Leaf, *, refused: bool) -> None:
        signed, inbox = leaf.signed, inbox_of(subject)
        said, id = parse(Envelope, signed.body), id_of(signed)
        self.positions.add(leaf.position)
        self._stored.add(id)
        if subject == subjects.feedback(self.task):
            self.lasting.add(leaf.position)
            return
        if not refused and (inbox, id) not in self._heard:
            self._unheard[leaf.position] = inbox
        if said.sender in CALLERS:
            self.traces.add(said.trace_id)
        if said.protocol not in ("", CONTROL) and not said.reply:
            self.asked.add((inbox, journal_key(said)))
        last_word = said.reply and said.performative in (INFORM, FAILURE, REFUSE)
        if last_word and said.recipient in CALLERS and id in self._sent:
            self.answers[self._sent[id]] = [signed]


def inbox_of(subject: str) -> str:
    return subject.split(".")[-2]


def _covers(receipt: Leaf) -> int:
    signed = receipt.signed
    said = parse(Envelope, signed.body)
    return covered_by(Message(id_of(signed), said, decode(signed.content), PLATFORM_OWNER, signed))


def _has_result(signed: Signed) -> bool:
    """A ledger with no result says nothing about anybody, and is better left to answer."""
    try:
        return decode(signed.content)["result"] is not None
    except (FolkmootError, LookupError, TypeError):
        return bool(signed.content)
