"""Folds verified messages, in the order of their stream, into the index of tasks.

Any agent can sign a message that names any task. So a message counts only if it comes from a job
that the task's opening led to, and only the opening says what the task is and whom it is about.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from folkmoot.archive import log, tables
from folkmoot.archive.database import Row, add, add_new, in_parts, put
from folkmoot.audit.history import is_opening
from folkmoot.audit.leaf import Kind
from folkmoot.identity.signing import id_of
from folkmoot.protocols.conversation import CONTROL, PAUSE_JOB, RESUME_JOB
from folkmoot.protocols.people import APPROVAL, DOUBT
from folkmoot.v1.envelope_pb2 import CANCEL, FAILURE, INFORM, QUERY_IF, REFUSE, Envelope, Signed
from folkmoot.v1.journal_pb2 import Ending, Entry
from folkmoot.wire.content import decode, token
from folkmoot.wire.envelope import CALLER, NEVER, error_from
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import STEERERS, journal_stream

VERSION = "1"
"""An index that was folded by other rules is rebuilt."""

_LAST_WORDS = (INFORM, FAILURE, REFUSE)
_QUESTIONS = {APPROVAL: "approval", DOUBT: "doubt"}
_STEERED = {PAUSE_JOB: "parked", RESUME_JOB: "running"}
_SOME: Any = bindparam("some", expanding=True)
_TASKS = select(tables.tasks).where(tables.tasks.c.task.in_(_SOME))
_JOBS = select(tables.jobs).where(tables.jobs.c.job.in_(_SOME))
_PARTIES = select(tables.parties).where(tables.parties.c.agent.in_(_SOME))
_CLOSE = tables.questions.delete().where(tables.questions.c.job.in_(_SOME))


@dataclass(frozen=True, slots=True)
class Said:
    """A message that was verified as it was archived. Its content may since have been erased."""

    position: int
    signed: Signed
    envelope: Envelope
    owner: str


@dataclass(slots=True)
class _Task:
    opened: int
    task: str
    job: str
    """The one that the opening began. Its last word ends the task."""
    name: str
    caller: str
    state: str
    began: int
    ended: int | None = None
    tokens: int | None = None
    micros: int | None = None


@dataclass(slots=True)
class _Party:
    agent: str
    owner: str
    messages: int = 0
    answers: int = 0
    failures: int = 0
    tokens: int = 0
    last_seen: int = 0


def term(kind: str, value: str) -> str:
    return f"{kind}:{value}"


def label_term(name: str, value: str) -> str:
    return term("label", f"{name}={value}")


def fold(db: Connection, messages: Sequence[Said]) -> None:
    _Fold(db).run(messages)


class _Fold:
    """Reads what a batch concerns in three queries, and writes what it changed at the end."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._tasks: dict[str, _Task] = {}
        self._jobs: set[str] = set()
        self._parties: dict[str, _Party] = {}
        self._changed: dict[str, _Task] = {}
        self._terms: set[tuple[str, int, int]] = set()
        self._asked: list[Row] = []
        self._closed: list[str] = []

    def run(self, messages: Sequence[Said]) -> None:
        db = self._db
        for part in in_parts({each.envelope.task for each in messages}):
            self._tasks |= {row.task: _Task(*row) for row in db.execute(_TASKS, {"some": part})}
        for said in messages:
            asked = said.envelope
            if is_opening(asked) and asked.task and asked.task not in self._tasks:
                self._open(said)
        placed = [
            (said, task, *_ends(task.opened, said.envelope))
            for said in messages
            if (task := self._tasks.get(said.envelope.task)) and said.position >= task.opened
        ]
        for part in in_parts({job for _, _, *ends in placed for job in ends}):
            self._jobs.update(db.scalars(_JOBS, {"some": part}))
        for part in in_parts({said.envelope.sender for said, *_ in placed}):
            self._parties |= {r.agent: _Party(*r) for r in db.execute(_PARTIES, {"some": part})}
        known = set(self._jobs)
        for each in placed:
            self._take(*each)

        put(db, tables.tasks, [_row(task) for task in self._changed.values()])
        put(db, tables.parties, [_row(party) for party in self._parties.values()])
        add(db, tables.jobs, [{"job": job} for job in self._jobs - known])
        terms = [{"term": t, "began": began, "opened": opened} for t, began, opened in self._terms]
        add_new(db, tables.terms, terms)
        add(db, tables.questions, self._asked)
        for part in in_parts(self._closed):
            db.execute(_CLOSE, {"some": part})

    def _open(self, said: Said) -> None:
        asked = said.envelope
        caller = asked.labels.get(CALLER, asked.sender)
        _, job = _ends(said.position, asked)
        task = _Task(said.position, asked.task, job, asked.skill, caller, "running", asked.sent_at)
        self._tasks[task.task] = self._changed[task.task] = task
        self._file(task, term("agent", asked.recipient))
        for name, value in asked.labels.items():
            self._file(task, label_term(name, value))

    def _take(self, said: Said, task: _Task, initiator: str, participant: str) -> None:
        envelope = said.envelope
        if envelope.protocol == CONTROL:
            if envelope.sender in STEERERS and task.ended is None and envelope.ontology in _STEERED:
                task.state, self._changed[task.task] = _STEERED[envelope.ontology], task
            return
        speaker = participant if envelope.reply else initiator
        if speaker not in self._jobs and said.position != task.opened:
            return
        self._file(task, term("agent", envelope.sender))
        self._file(task, term("owner", said.owner))
        last_word = envelope.reply and envelope.performative in _LAST_WORDS
        self._count(said, last_word)
        question = _QUESTIONS.get(envelope.skill)
        if participant not in self._jobs:
            self._jobs.add(participant)
            if question and envelope.performative == QUERY_IF:
                where = {"job": participant, "opened": task.opened, "position": said.position}
                self._asked.append({**where, "kind": question})
        elif question and (last_word or (envelope.performative == CANCEL and not envelope.reply)):
            self._closed.append(participant)
        if last_word and task.ended is None and participant == task.job:
            self._end(task, said)

    def _count(self, said: Said, last_word: bool) -> None:
        envelope, name = said.envelope, said.envelope.sender
        party = self._parties.get(name) or self._parties.setdefault(name, _Party(name, said.owner))
        party.owner, party.last_seen = said.owner, envelope.sent_at
        party.messages += 1
        if last_word:
            party.answers += envelope.performative == INFORM
            party.failures += envelope.performative == FAILURE
            party.tokens = min(party.tokens + envelope.spent.tokens, NEVER)

    def _end(self, task: _Task, said: Said) -> None:
        answer = said.envelope
        if answer.performative == INFORM:
            task.state = "done"
        else:
            task.state = "cancelled" if self._was_cancelled(said) else "failed"
        task.ended = answer.sent_at
        task.tokens, task.micros = min(answer.spent.tokens, NEVER), min(answer.spent.micros, NEVER)
        self._changed[task.task] = task

    def _was_cancelled(self, said: Said) -> bool:
        if said.signed.content:
            return error_from(decode(said.signed.content)).code == Code.CANCELLED
        leaf = tables.leaves.c  # Its content is erased, so ask the entry that sent it.
        entries = (
            Entry.FromString(each.signed.body)
            for each in log.leaves(self._db, leaf.task == said.envelope.task)
            if each.kind == Kind.ENTRY and each.stream == journal_stream(said.envelope.sender)
        )
        answer = id_of(said.signed)
        return any(answer in e.outputs and e.ending == Ending.CANCELLED for e in entries)

    def _file(self, task: _Task, under: str) -> None:
        self._terms.add((under, task.began, task.opened))


def _row(kept: _Task | _Party) -> Row:
    return {name: getattr(kept, name) for name in kept.__slots__}


def _ends(opened: int, envelope: Envelope) -> tuple[str, str]:
    """The job that began a message's conversation, and the job that serves it."""
    asker, asked = envelope.sender, envelope.recipient
    if envelope.reply:
        asker, asked = asked, asker
    own_key = envelope.conversation.partition(".")[0]
    served_key = token(asker, envelope.task, envelope.conversation)
    return _job(opened, asker, own_key), _job(opened, asked, served_key)


def _job(opened: int, agent: str, key: str) -> str:
    """It begins with the task's place, so that new rows lie together."""
    return f"{opened:012x} {agent} {key}"
