"""Reading the archive."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import Span
from sqlalchemy import Connection, bindparam, select, tuple_

from folkmoot.archive import log, schema, tables
from folkmoot.archive.database import Database, connect
from folkmoot.audit import merkle
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.record import Record, ReportedSpan
from folkmoot.identity.trust import parse
from folkmoot.protocols.seal import certificates_in
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire import subjects
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.refusal import Refusal

MAX_RECEIVED_SPANS = 10_000

_PAGE = 1000
_leaf, _span, _task, _refusal = tables.leaves.c, tables.spans.c, tables.tasks.c, tables.refusals.c
_CURSOR = select(tables.cursors.c.position).where(tables.cursors.c.name == bindparam("name"))


class Archive:
    def __init__(self, database: Database) -> None:
        self.database = database

    @classmethod
    @contextlib.contextmanager
    def open(cls, location: Path | str) -> Iterator["Archive"]:
        """A path is a SQLite file, and text is a PostgreSQL URL."""
        with connect(location) as database:
            with database.reading() as db:
                schema.require_current(db, database.name)
            yield cls(database)

    def cursor(self, name: str) -> int:
        """How far a stream has been read."""
        with self.database.reading() as db:
            return cursor_of(db, name)

    def record(self, task: str) -> Record:
        with self.database.reading() as db:
            own = log.leaves(db, _leaf.task == task)
            signers = {subjects.certificate(each.hex()) for each in _certificates_of(own)}
            needed = (_leaf.kind != Kind.CERTIFICATE) | _leaf.subject.in_(signers)
            shared = log.leaves(db, _leaf.task.is_(None), needed)
            refusals = select(tables.refusals).where(_refusal.claimed_task == task)
            return Record(
                task,
                leaves=sorted(own + shared, key=lambda leaf: leaf.index),
                spans=_spans(db, task),
                refusals=[Refusal(*row) for row in db.execute(refusals.order_by("position"))],
            )

    def messages(self, task: str, until: int) -> list[Leaf]:
        """A task's, up to a position in the message stream."""
        with self.database.reading() as db:
            found = log.leaves(db, _leaf.task == task, _leaf.kind == Kind.MESSAGE)
        return [leaf for leaf in found if leaf.position <= until]

    def tasks(self) -> Iterator[str]:
        """Every task's id, oldest first."""
        query, after = select(_task.opened, _task.task).order_by(_task.opened).limit(_PAGE), 0
        while True:
            with self.database.reading() as db:
                rows = db.execute(query.where(_task.opened > after)).all()
            if not rows:
                return
            yield from (row.task for row in rows)
            after = rows[-1].opened

    def refusals(self) -> Iterator[Refusal]:
        """Oldest first."""
        key = _refusal.position, _refusal.kind
        query, after = select(tables.refusals).order_by(*key).limit(_PAGE), (0, "")
        while True:
            with self.database.reading() as db:
                page = [Refusal(*row) for row in db.execute(query.where(tuple_(*key) > after))]
            if not page:
                return
            yield from page
            after = page[-1].position, page[-1].kind

    def certificates(self) -> list[Leaf]:
        """Everyone's, and every revocation."""
        with self.database.reading() as db:
            return log.leaves(db, _leaf.task.is_(None))

    def checkpoint(self) -> str | None:
        """The newest signed note. It covers every leaf that was read before this call."""
        newest = select(tables.checkpoints.c.note).order_by(tables.checkpoints.c.minute.desc())
        with self.database.reading() as db:
            return db.scalars(newest.limit(1)).first()

    def hashes(self, subtrees: Iterable[range]) -> list[bytes]:
        """Of the subtrees that `merkle.inclusion` or `merkle.consistency` asks for."""
        wanted = list(subtrees)
        with self.database.reading() as db:
            return merkle.hashes_of(wanted, log.nodes(db, merkle.nodes_of(wanted)))


def cursor_of(db: Connection, name: str) -> int:
    return db.scalar(_CURSOR, {"name": name}) or 0


def _certificates_of(leaves: list[Leaf]) -> Iterator[bytes]:
    for leaf in leaves:
        with contextlib.suppress(FolkmootError):  # It is for the verifier to find fault.
            body = leaf.signed.body
            said = parse(Entry, body) if leaf.kind == Kind.ENTRY else parse(Envelope, body)
            yield said.certificate[:32]
            yield from certificates_in(leaf.signed.content) if leaf.kind == Kind.ENTRY else ()


def _spans(db: Connection, task: str) -> list[ReportedSpan]:
    """The task's own, and those that came from outside in the trace that its opening names."""
    query = select(_span.service, _span.pid, _span.span)
    found = [
        ReportedSpan(service, pid, Span.FromString(span))
        for service, pid, span in db.execute(query.where(_span.task == task))
    ]
    opened = select(_task.opened).where(_task.task == task).scalar_subquery()
    at = _leaf.stream == subjects.MESSAGES, _leaf.position == opened
    with contextlib.suppress(FolkmootError):
        if opening := db.scalar(select(_leaf.data).where(*at)):
            trace = parse(Envelope, parse(Signed, opening).body).trace_id
            query = query.where(_span.task.is_(None), _span.trace == trace)
            found += [
                ReportedSpan(service, pid, Span.FromString(span), received=True)
                for service, pid, span in db.execute(query.limit(MAX_RECEIVED_SPANS))
            ]
    return found
