"""Views across all tasks: who takes part, what waits for a person, and what was refused."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from folkmoot.archive import tables
from folkmoot.archive.index import term
from folkmoot.archive.search import STATE
from folkmoot.archive.store import Archive
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire.refusal import Refusal
from folkmoot.wire.subjects import MESSAGES

_task, _leaf, _question = tables.tasks.c, tables.leaves.c, tables.questions.c


@dataclass(frozen=True, slots=True)
class Question:
    """One that a person has been asked, and that is neither answered nor withdrawn."""

    task: str
    name: str
    """The task's flow or skill."""
    kind: str
    """`approval` or `doubt`."""
    position: int
    signed: Signed


@dataclass(frozen=True, slots=True)
class Party:
    """An agent, a service or a person, by what it has said in tasks."""

    agent: str
    owner: str
    tasks: int
    messages: int
    answers: int
    failures: int
    tokens: int
    """As its answers and failures claim, its delegates' included."""
    last_seen: int


def questions(archive: Archive, limit: int = 200, task: str = "") -> list[Question]:
    """Of one task, or of all. Oldest first."""
    at = _leaf.stream == MESSAGES, _leaf.position == _question.position
    asked = select(_leaf.data).where(*at).scalar_subquery()
    query = select(_task.task, _task.name, _question.kind, _question.position, asked)
    query = query.join_from(tables.questions, tables.tasks, _task.opened == _question.opened)
    if task:
        query = query.where(_task.task == task)
    with archive.database.reading() as db:
        rows = db.execute(query.order_by(_question.position).limit(limit)).all()
    return [Question(*row[:4], signed=Signed.FromString(row[4])) for row in rows]


def parties(archive: Archive) -> list[Party]:
    with archive.database.reading() as db:
        tasks = _tasks_by(db, "agent")
        rows = db.execute(select(tables.parties).order_by("agent")).mappings()
        return [Party(tasks=tasks[row["agent"]], **row) for row in rows]


def owners(archive: Archive) -> dict[str, int]:
    """How many tasks each took part in."""
    with archive.database.reading() as db:
        return _tasks_by(db, "owner")


def states(archive: Archive) -> dict[str, int]:
    """How many tasks are in each."""
    unended = select(STATE.label("state")).where(_task.ended.is_(None)).subquery().c.state
    ended = select(_task.state, func.count()).where(_task.state.not_in(("running", "parked")))
    with archive.database.reading() as db:
        counts = db.execute(select(unended, func.count()).group_by(unended)).all()
        return {row[0]: row[1] for row in [*counts, *db.execute(ended.group_by(_task.state))]}


def latest_refusals(archive: Archive, limit: int = 100, before: int = 0) -> list[Refusal]:
    """Newest first. `before` is a position in the message stream."""
    position = tables.refusals.c.position
    query = select(tables.refusals).order_by(position.desc()).limit(limit)
    with archive.database.reading() as db:
        rows = db.execute(query.where(position < before) if before else query)
        return [Refusal(*row) for row in rows]


def _tasks_by(db: Connection, kind: str) -> dict[str, int]:
    each, prefix = tables.terms.c.term, term(kind, "")
    query = select(each, func.count()).where(each > prefix, each < f"{prefix}~").group_by(each)
    return {name.removeprefix(prefix): count for name, count in db.execute(query)}
