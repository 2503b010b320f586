"""What erasing and trimming ask of the archive."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from folkmoot.archive import log, tables
from folkmoot.archive.database import put
from folkmoot.archive.index import label_term
from folkmoot.archive.store import Archive
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.envelope import SUBJECT

RECEIPTS = subjects.message(subjects.AUDITOR, subjects.AUDITOR)

_task, _leaf, _refusal = tables.tasks.c, tables.leaves.c, tables.refusals.c
_erasure, _span, _term = tables.erasures.c, tables.spans.c, tables.terms.c
_REWRITE = tables.leaves.update().where(_leaf.leaf == bindparam("place"))
_SAID = _leaf.subject != RECEIPTS


@dataclass(frozen=True, slots=True)
class Holdings:
    """All that the archive has of one task, at one moment."""

    task: str
    log_size: int
    ended: int | None
    leaves: list[tuple[str, Leaf]]
    """Each with the subject that it was stored on."""
    refused: set[int]
    """The positions of the refused messages that name it."""


def holdings(archive: Archive, task: str) -> Holdings:
    columns = _leaf["subject", "leaf", "kind", "stream", "position", "data"]
    with archive.database.reading() as db:
        rows = db.execute(select(*columns).where(_leaf.task == task).order_by(_leaf.leaf))
        leaves = [(subject, Leaf(at, Kind(kind), *rest)) for subject, at, kind, *rest in rows]
        return Holdings(
            task,
            log.size(db),
            db.scalar(select(_task.ended).where(_task.task == task)),
            leaves,
            set(db.scalars(select(_refusal.position).where(_refusal.claimed_task == task))),
        )


def unerased(archive: Archive, label: str, until: int) -> dict[str, bool]:
    """A person's tasks that were opened up to a position, and whether each has ended."""
    query = (
        select(_task.task, _task.ended)
        .join_from(tables.terms, tables.tasks, _term.opened == _task.opened)
        .outerjoin(tables.erasures, _erasure.task == _task.task)
        .where(_term.term == label_term(SUBJECT, label), _task.opened <= until)
        .where(_erasure.task.is_(None))
        .order_by(_task.opened)
    )
    with archive.database.reading() as db:
        return {task: ended is not None for task, ended in db.execute(query)}


def revisited(archive: Archive, since: int) -> tuple[list[str], int]:
    """The erased tasks that have gained a leaf from `since` on, and the log's size."""
    if since:
        query = select(_leaf.task).join_from(
            tables.leaves, tables.erasures, _erasure.task == _leaf.task
        )
        query = query.where(_leaf.leaf >= since, _leaf.leaf >= _erasure.log_size, _SAID).distinct()
    else:  # Far fewer tasks are erased than the log has leaves.
        later = select(_leaf.leaf).where(_leaf.task == _erasure.task, _SAID)
        query = select(_erasure.task).where(later.where(_leaf.leaf >= _erasure.log_size).exists())
    with archive.database.reading() as db:
        return list(db.scalars(query)), log.size(db)


def drop_content(archive: Archive, task: str, log_size: int, traces: Collection[bytes]) -> None:
    """Of its leaves below `log_size`, of forgeries that name it, and of other programs' spans.

    The bytes stay in the database's files until `finish`.
    """
    with archive.database.writing() as db:
        for page in log.pages(db, _leaf.task == task, _leaf.leaf < log_size, _SAID):
            db.execute(_REWRITE, [{"place": each.index, "data": _bare(each)} for each in page])
        claims = select(_refusal.position).where(_refusal.claimed_task == task)
        db.execute(tables.unverified.delete().where(tables.unverified.c.position.in_(claims)))
        db.execute(tables.spans.delete().where(_span.task.is_(None), _span.trace.in_(traces)))


def finish(archive: Archive, log_sizes: Mapping[str, int]) -> None:
    """Tasks count as erased only once the database's files have been scrubbed of them."""
    archive.database.scrub()
    with archive.database.writing() as db:
        put(db, tables.erasures, [{"task": t, "log_size": size} for t, size in log_sizes.items()])


def _bare(leaf: Leaf) -> bytes:
    signed = leaf.signed
    return Signed(body=signed.body, signature=signed.signature).SerializeToString()
