"""Messages in, observations out. It remembers only the work that is under way."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from folkmoot.audit.receipt import ERASURE
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.monitoring import Ended, Judged, Round, Said, Work
from folkmoot.protocols.brief import BRIEFED
from folkmoot.protocols.conversation import CONTROL
from folkmoot.protocols.credit import Credit, is_credit
from folkmoot.protocols.decisions import DECISIONS
from folkmoot.protocols.shadow import SHADOW
from folkmoot.v1.envelope_pb2 import (
    ACCEPT_PROPOSAL,
    CANCEL,
    FAILURE,
    INFORM,
    NOT_UNDERSTOOD,
    QUERY_IF,
    QUERY_REF,
    REFUSE,
    REQUEST,
)
from folkmoot.wire.content import token
from folkmoot.wire.envelope import DELEGATED
from folkmoot.wire.subjects import AUDITOR, CALLERS, COORDINATOR, NEGOTIATOR, PEOPLE, PLATFORM

from .standing import succeeded_by

MOST_OPEN, MOST_OPEN_BYTES = 5_000, 128 * 1024 * 1024
"""Past either, the oldest work is forgotten."""

_ORDERS = frozenset((REQUEST, QUERY_REF, QUERY_IF, ACCEPT_PROPOSAL))
_ENDINGS = frozenset((INFORM, FAILURE, REFUSE, NOT_UNDERSTOOD, CANCEL))
_MOST_PARTS = 1024
_RECENT = 16_384


@dataclass(frozen=True, slots=True)
class Audition:
    """A quarantined agent's answer, beside those of the agents whose answers were used."""

    ended: Ended
    peers: tuple[Ended, ...]


@dataclass(frozen=True, slots=True)
class Patterned:
    """A flow that ran a pattern has ended, so its journal has minutes."""

    key: str
    ended: Ended


Seen = Work | Ended | Round | Judged | Audition | Patterned


@dataclass(slots=True)
class _Job:
    work: Work
    parent: "_Job | None"
    parts: list[Ended] | None = None
    """The work that it gave out and that has ended, where that will be wanted."""
    briefed: bool = False
    over: bool = False
    size: int = 0


class Fold:
    def __init__(self, owner_of: Callable[[str], str], credited_to: int = 0) -> None:
        self.open: OrderedDict[str, Work] = OrderedDict()
        """By the key of the job that does it, oldest first."""
        self.credited_to = credited_to
        self._owner_of = owner_of
        self._jobs: dict[str, _Job] = {}
        self._roots: dict[str, str] = {}
        self._bytes = 0
        self._recent: OrderedDict[str, None] = OrderedDict()
        """Of work that has ended, so that a late copy of its order does not begin it again."""

    def take(self, said: Said) -> Iterator[Seen]:
        envelope = said.envelope
        performative, reply = envelope.performative, envelope.reply
        if not envelope.protocol:
            yield from self._notice(said)
        elif envelope.protocol == CONTROL:
            return
        elif performative in _ORDERS and not reply:
            key = token(envelope.sender, envelope.task, envelope.conversation)
            if key not in self._jobs and key not in self._recent:
                yield self._begin(key, said)
        elif performative in _ENDINGS:
            ends = envelope.sender, envelope.recipient
            asker, agent = ends[::-1] if reply else ends
            key = token(asker, envelope.task, envelope.conversation)
            if (job := self._jobs.get(key)) and job.work.agent == agent:
                yield from self._end(key, job, said)

    def root(self, task: str) -> Work | None:
        """The work that a task's caller asked for, unless it has ended."""
        return self.open.get(self._roots.get(task, ""))

    def held(self) -> list[Said]:
        """The messages from which a fresh Fold would come to the same state, in order."""
        held = [work.order for work in self.open.values()]
        for job in self._jobs.values():
            for part in job.parts or ():
                held += part.work.order, part.ending
        return sorted(held, key=lambda said: said.position)

    def _begin(self, key: str, order: Said) -> Work:
        asked = order.envelope
        asker, agent, task = asked.sender, asked.recipient, asked.task
        parent = self._jobs.get(asked.conversation.partition(".")[0])
        if parent and (parent.work.agent != asker or parent.work.task != task):
            parent = None
        owner = PEOPLE if asked.performative == QUERY_IF else self._owner_of(agent)
        given = asker in PLATFORM and agent not in PLATFORM and owner != PEOPLE
        counts = given and DELEGATED not in asked.labels
        shadow = given and asked.step.endswith(SHADOW)
        above = parent.work if parent else None
        work = Work(order, agent, owner, asked.skill, task, counts, above, shadow)

        job = self._jobs[key] = _Job(work, parent, size=len(order.signed.content))
        self.open[key] = work
        if agent == NEGOTIATOR and work.skill in DECISIONS:
            job.parts = []
        if parent:
            parent.briefed |= asker == COORDINATOR and asked.ontology == BRIEFED
            if shadow and parent.parts is None:
                parent.parts = []
        elif asker in CALLERS:
            self._roots[task] = key
        self._bytes += job.size
        while len(self.open) > MOST_OPEN or self._bytes > MOST_OPEN_BYTES:
            self._drop(next(iter(self.open)))
        return work

    def _end(self, key: str, job: _Job, ending: Said) -> Iterator[Seen]:
        self._drop(key)
        work, parent = job.work, job.parent
        succeeded = succeeded_by(ending)
        error = "" if succeeded else ending.as_message().error().code
        ended = Ended(work, ending, succeeded, error)
        yield ended

        if parent and parent.parts is not None:
            if parent.over and work.shadow:
                yield _audition(ended, parent.parts)
            elif len(parent.parts) < _MOST_PARTS:
                parent.parts.append(ended)
        if job.parts:
            used = tuple(part for part in job.parts if not part.work.shadow)
            yield from (_audition(part, job.parts) for part in job.parts if part.work.shadow)
            if used and work.agent == NEGOTIATOR:
                yield Round(work.skill, used[0].work.skill, used, ended)
        if job.briefed:
            yield Patterned(key, ended)

    def _drop(self, key: str) -> None:
        job = self._jobs.pop(key)
        job.over = True
        del self.open[key]
        self._bytes -= job.size
        if self._roots.get(job.work.task) == key:
            del self._roots[job.work.task]
        self._recent[key] = None
        if len(self._recent) > _RECENT:
            self._recent.popitem(last=False)

    def _notice(self, said: Said) -> Iterator[Judged]:
        envelope = said.envelope
        if (envelope.sender, envelope.ontology) == (AUDITOR, ERASURE):
            for key in [key for key, work in self.open.items() if work.task == envelope.task]:
                self._drop(key)
        credit = Credit.of(said.as_message()) if is_credit(envelope) else None
        if credit and credit.position > self.credited_to:  # A crash may send one twice.
            self.credited_to, feedback = credit.position, envelope.causes[0].hex()
            for mark in (mark for mark in credit.marks if mark.agent):
                who = mark.agent, mark.owner, mark.skill, envelope.task
                evidence = (mark.message, feedback), mark.answer, mark.step, credit.revision
                yield Judged(*who, mark.score / WHOLE, said.at, *evidence)


def _audition(shadow: Ended, parts: list[Ended]) -> Audition:
    asked = shadow.work.skill, shadow.work.step.removesuffix(SHADOW)
    return Audition(shadow, tuple(p for p in parts if (p.work.skill, p.work.step) == asked))
