"""One log of certificates, messages and entries, and an index of tasks.

The auditor hashes the leaves and folds the index afterwards, in the same transaction.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from alembic import op
from sqlalchemy import Column, LargeBinary, Table, text

from folkmoot.archive.tables import Key, Number, Words
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import parse
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire import subjects

revision = "0002"
down_revision = "0001"

_REMADE = ("cursors", "spans", "refusals", "unverified")
_REFUSAL = ("position", "kind", "reason", "agent", "claimed_sender", "claimed_task", "reporter")


def upgrade() -> None:
    op.drop_index("spans_by_task")
    op.drop_index("refusals_by_task")
    for name in _REMADE:
        op.rename_table(name, f"old_{name}")
    _make_record()
    _make_the_rest()
    _make_index()
    for name in ("certificates", "messages", "entries", *(f"old_{name}" for name in _REMADE)):
        op.drop_table(name)


def _make_record() -> None:
    leaves = op.create_table(
        "leaves",
        _key("leaf", Number),
        *_each(Words, "kind", "stream"),
        *_each(Number, "position"),
        *_each(Words, "subject"),
        Column("task", Key),
        *_each(LargeBinary, "data"),
    )
    _fill(leaves, ((index, *row) for index, row in zip(count(), _leaves())))
    op.create_index("leaves_by_task", "leaves", ["task"])
    op.create_index("leaves_by_position", "leaves", ["stream", "position"])
    op.create_table("nodes", _key("leaf", Number), *_each(LargeBinary, "hashes"))
    op.create_table("checkpoints", _key("minute", Number), *_each(Words, "note"))


def _leaves() -> Iterator[tuple[Any, ...]]:
    for position, chain in _rows("position, chain FROM certificates ORDER BY 1"):
        subject = subjects.certificate(id_of(parse(Chain, chain).agent).hex())
        yield "certificate", subjects.MESSAGES, position, subject, None, chain
    for row in _rows("position, subject, task, signed FROM messages ORDER BY 1"):
        yield "message", subjects.MESSAGES, *row
    for agent, task, signed in _rows("agent, task, signed FROM entries"):
        # Its place in its stream was not kept.
        yield "entry", subjects.journal_stream(agent), 0, "", task, signed


def _make_the_rest() -> None:
    op.create_table("about", _key("name", Key), *_each(Words, "value"))
    op.create_table("erasures", _key("task", Key), *_each(Number, "log_size"))
    cursors = op.create_table("cursors", _key("name", Key), *_each(Number, "position"))
    _fill(cursors, _rows("name, position FROM old_cursors"))
    spans = op.create_table(
        "spans",
        Column("task", Key),
        Column("trace", LargeBinary),
        *_each(Words, "service"),
        *_each(Number, "pid"),
        *_each(LargeBinary, "span"),
    )
    _fill(spans, _rows("task, NULL, service, pid, span FROM old_spans"))
    op.create_index("spans_by_task", "spans", ["task", "trace"])
    refusals = op.create_table(
        "refusals",
        _key("position", Number),
        _key("kind", Key),
        *_each(Words, "reason", "agent", "claimed_sender"),
        *_each(Key, "claimed_task"),
        *_each(Words, "reporter"),
    )
    _fill(refusals, _rows(f"{', '.join(_REFUSAL)} FROM old_refusals"))
    op.create_index("refusals_by_task", "refusals", ["claimed_task"])
    unverified = op.create_table(
        "unverified", _key("position", Number), *_each(LargeBinary, "bytes")
    )
    _fill(unverified, _rows("position, bytes FROM old_unverified"))


def _make_index() -> None:
    op.create_table(
        "tasks",
        _key("opened", Number),
        *_each(Key, "task"),
        *_each(Words, "job"),
        *_each(Key, "name"),
        *_each(Words, "caller", "state"),
        *_each(Number, "began"),
        *(Column(name, Number) for name in ("ended", "tokens", "micros")),
    )
    op.create_index("tasks_by_id", "tasks", ["task"], unique=True)
    op.create_index("tasks_by_start", "tasks", ["began", "opened"])
    op.create_index("tasks_by_name", "tasks", ["name", "began", "opened"])
    op.create_index("tasks_by_state", "tasks", ["state", "began", "opened"])
    op.create_index("tasks_by_end", "tasks", ["ended", "opened"])
    keys = _key("term", Key), _key("began", Number), _key("opened", Number)
    op.create_table("terms", *keys, sqlite_with_rowid=False)
    op.create_index("terms_by_task", "terms", ["opened"])
    op.create_table("jobs", _key("job", Key), sqlite_with_rowid=False)
    op.create_table(
        "questions",
        _key("job", Key),
        *_each(Number, "opened"),
        *_each(Words, "kind"),
        *_each(Number, "position"),
    )
    op.create_index("questions_by_task", "questions", ["opened"])
    totals = _each(Number, "messages", "answers", "failures", "tokens", "last_seen")
    op.create_table("parties", _key("agent", Key), *_each(Words, "owner"), *totals)


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _each(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _rows(query: str) -> Iterator[tuple[Any, ...]]:
    return map(tuple, op.get_bind().execute(text(f"SELECT {query}")))


def _fill(table: Table, rows: Iterator[tuple[Any, ...]]) -> None:
    names = table.c.keys()
    while part := [dict(zip(names, row, strict=True)) for row in islice(rows, 100)]:
        op.get_bind().execute(table.insert(), part)
