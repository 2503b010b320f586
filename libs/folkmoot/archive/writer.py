"""The auditor's hand on the archive. Several auditors may write at once, and nothing is doubled."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from nacl.signing import SigningKey
from sqlalchemy import Connection, func, select

from folkmoot.archive import index, log, schema, tables
from folkmoot.archive.database import Database, add, add_new, connect, put
from folkmoot.archive.store import Archive, cursor_of
from folkmoot.audit import merkle
from folkmoot.audit.checkpoint import Checkpoint, origin
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.record import ReportedSpan
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import Trust, parse
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import Refusal

_TRACE_BYTES = 16


@dataclass(frozen=True, slots=True)
class Item:
    """What is to become a leaf."""

    kind: Kind
    position: int
    subject: str
    task: str | None
    """None if it concerns every task."""
    data: bytes


class Writer:
    def __init__(self, database: Database, root: bytes, key: SigningKey) -> None:
        self.archive = Archive(database)
        self._database = database
        self._root = root
        self._key = key

    @classmethod
    @contextlib.contextmanager
    def open(cls, location: Path | str, root: bytes, key: SigningKey) -> Iterator["Writer"]:
        """Make the archive, or migrate it. `key` signs the checkpoints of `root`'s log."""
        with connect(location, create=True) as database:
            writer = cls(database, root, key)
            with database.writing() as db:
                schema.bring_up_to_date(db, database.name)
                writer._take_over(db)
            yield writer

    @contextlib.contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        """Whatever is added inside is stored together with its cursors, or not at all."""
        with self._database.writing() as db:
            transaction = Transaction(db)
            yield transaction
            if leaves := transaction.leaves:
                self._sign(db, leaves[-1].index + 1, log.grow(db, leaves))
            moved = transaction.moved.items()
            put(db, tables.cursors, [{"name": name, "position": at} for name, at in moved])

    @contextlib.contextmanager
    def advancing(self, stream: str, position: int) -> Iterator["Batch"]:
        """A transaction for one stream."""
        with self.transaction() as transaction:
            yield transaction.advance(stream, position)

    def _take_over(self, db: Connection) -> None:
        """Claim the archive for this root, and derive whatever a migration has left to derive."""
        about = {row.name: row.value for row in db.execute(select(tables.about))}
        if about.get("root", self._root.hex()) != self._root.hex():
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"the archive {self._database.name} holds the record of another root key",
                "Give each project a database of its own, or restore this one's state folder.",
            )
        for page in log.pages(db, start=log.size(db)):
            log.grow(db, page)
        if size := log.size(db):
            self._sign(db, size, merkle.root(size, log.nodes(db, merkle.frontier(size))))
        if about.get("index") != index.VERSION:
            self._fold_anew(db)
        facts = {"root": self._root.hex(), "index": index.VERSION}
        put(db, tables.about, [{"name": name, "value": value} for name, value in facts.items()])

    def _sign(self, db: Connection, size: int, tree_root: bytes) -> None:
        """The last checkpoint of each minute is kept, so the newest always covers every leaf."""
        note = Checkpoint(origin(self._root), size, tree_root).sign(self._key)
        put(db, tables.checkpoints, [{"minute": _minute(db), "note": note}])

    def _fold_anew(self, db: Connection) -> None:
        for table in tables.INDEX:
            db.execute(table.delete())
        trust, owners, leaf = Trust(self._root), {}, tables.leaves.c
        for each in log.leaves(db, leaf.task.is_(None), leaf.kind == Kind.CERTIFICATE):
            with contextlib.suppress(FolkmootError):
                chain = parse(Chain, each.data)
                owners[id_of(chain.agent)] = trust.admit(chain).owner
        for page in log.pages(db, leaf.kind == Kind.MESSAGE):
            messages = []
            for each in page:
                signed = each.signed
                envelope = parse(Envelope, signed.body)
                if owner := owners.get(envelope.certificate):
                    messages.append(index.Said(each.position, signed, envelope, owner))
            index.fold(db, messages)


class Transaction:
    """Batches of any number of streams, for one checkpoint and one sync of the disk."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.leaves: list[Leaf] = []
        """Those that are stored, and not yet hashed into the tree."""
        self.moved: dict[str, int] = {}

    def advance(self, stream: str, position: int) -> "Batch":
        after = self.moved.get(stream) or cursor_of(self.db, stream)
        if position > after:
            self.moved[stream] = position
        return Batch(self, stream, after)

    @property
    def log_size(self) -> int:
        return self.leaves[-1].index + 1 if self.leaves else log.size(self.db)


class Batch:
    """One transaction's worth of one stream. What lies at or before `after` is there already."""

    def __init__(self, transaction: Transaction, stream: str, after: int) -> None:
        self.db = transaction.db
        self.after = after
        self._transaction = transaction
        self._stream = stream

    def add_leaves(self, items: Sequence[Item]) -> None:
        leaves, rows = self._transaction.leaves, []
        new = (item for item in items if item.position > self.after)
        for place, item in enumerate(new, self._transaction.log_size):
            leaves.append(Leaf(place, item.kind, self._stream, item.position, item.data))
            rows.append(
                {
                    "leaf": place,
                    "kind": item.kind.value,
                    "stream": self._stream,
                    "position": item.position,
                    "subject": item.subject,
                    "task": item.task,
                    "data": item.data,
                }
            )
        add(self.db, tables.leaves, rows)

    def index(self, messages: Sequence[index.Said]) -> None:
        index.fold(self.db, [said for said in messages if said.position > self.after])

    def add_spans(self, spans: Sequence[tuple[int, str | None, ReportedSpan]]) -> None:
        """Each with its position, and its task unless it came from outside."""
        rows = [
            {
                "task": task,
                "trace": each.span.trace_id[:_TRACE_BYTES] if task is None else None,
                "service": each.service,
                "pid": each.pid,
                "span": each.span.SerializeToString(),
            }
            for position, task, each in spans
            if position > self.after
        ]
        add(self.db, tables.spans, rows)

    def add_unverified(self, unverified: Sequence[tuple[int, bytes]]) -> None:
        rows = [{"position": at, "bytes": data} for at, data in unverified if at > self.after]
        add(self.db, tables.unverified, rows)

    def add_refusals(self, refusals: Sequence[Refusal]) -> None:
        add_new(self.db, tables.refusals, [asdict(each) for each in refusals])

    def message_at(self, position: int) -> tuple[str, bytes] | None:
        """Its subject, and its bytes."""
        leaf = tables.leaves.c
        at = leaf.stream == self._stream, leaf.position == position, leaf.kind == Kind.MESSAGE
        row = self.db.execute(select(leaf.subject, leaf.data).where(*at)).first()
        return (row.subject, row.data) if row else None


_LATEST = select(func.max(tables.checkpoints.c.minute))


def _minute(db: Connection) -> int:
    """Since 1970. It never goes back, though a clock may."""
    return max(int(time.time() // 60), db.scalar(_LATEST) or 0)
