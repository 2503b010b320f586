"""Finding tasks in the index, newest first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, exists, select, tuple_

from folkmoot.archive import tables
from folkmoot.archive.database import in_parts
from folkmoot.archive.index import label_term, term
from folkmoot.archive.mentions import mentions, phrase
from folkmoot.archive.store import Archive
from folkmoot.wire.errors import Code, FolkmootError

STATES = ("running", "waiting", "in_doubt", "parked", "done", "failed", "cancelled")
MAX_TERMS = 32

_task, _question = tables.tasks.c, tables.questions.c
_UNENDED = STATES[:4]


def _asks(kind: str) -> ColumnElement[bool]:
    return exists().where(_question.opened == _task.opened, _question.kind == kind)


STATE = case(
    (_task.ended.is_not(None), _task.state),
    (_asks("doubt"), "in_doubt"),
    (_task.state == "parked", _task.state),
    (_asks("approval"), "waiting"),
    else_=_task.state,
)
"""A task's state, with its open questions to people taken into account."""


@dataclass(frozen=True, slots=True)
class Query:
    """A task must match every part, and any one of `states`."""

    text: str = ""
    """Part of its id or its name, in either letter case."""
    flow: str = ""
    """The flow or skill that it ran."""
    agents: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()
    """Of the message that began it."""
    states: tuple[str, ...] = ()
    since: int | None = None
    """It began at this time or later, in milliseconds since 1970."""
    until: int | None = None
    """It began before this time."""
    mentions: str | None = None
    """Words in the content of any of its messages."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What the index knows of a task. `ended`, `tokens` and `micros` come with its ending."""

    task: str
    name: str
    caller: str
    state: str
    began: int
    ended: int | None
    tokens: int | None
    micros: int | None
    agents: list[str]
    owners: list[str]
    labels: dict[str, str]


@dataclass(frozen=True, slots=True)
class Page:
    tasks: list[Summary]
    next: str
    """The `after` of the next page, or empty if there is none."""


def search(archive: Archive, query: Query, limit: int = 50, after: str = "") -> Page:
    """`after` is a task's id, so tasks that begin meanwhile do not shift the later pages."""
    if limit < 1:
        raise FolkmootError(Code.INVALID_INPUT, f"a page cannot hold {limit} tasks")
    with archive.database.reading() as db:
        rows = list(islice(_matches(db, query, after, limit + 1), limit + 1))
        return Page(_summaries(db, rows[:limit]), rows[-2].task if len(rows) > limit else "")


def _matches(db: Connection, query: Query, after: str, at_once: int) -> Iterator[Row[Any]]:
    """The index narrows them down, and then their messages are read if need be."""
    sought = None if query.mentions is None else phrase(query.mentions)
    before = _place(db, after) if after else None
    while True:
        rows = db.execute(statement(query, before).limit(at_once)).all()
        yield from (row for row in rows if not sought or mentions(db, row.task, sought))
        if len(rows) < at_once:
            return
        before = rows[-1].began, rows[-1].opened


def summary(archive: Archive, task: str) -> Summary | None:
    with archive.database.reading() as db:
        rows = db.execute(_FOUND.where(_task.task == task)).all()
        return next(iter(_summaries(db, rows)), None)


_FOUND = select(
    *(_task.opened, _task.task, _task.name, _task.caller, STATE),
    *(_task.began, _task.ended, _task.tokens, _task.micros),
)


def statement(query: Query, before: tuple[int, int] | None = None) -> Select[Any]:
    """It walks one index backwards in time, and stops when the page is full."""
    found, order = _FOUND, _task
    if terms := _terms(query):
        order = tables.terms.c
        found = found.join_from(tables.terms, tables.tasks, order.opened == _task.opened)
        found = found.where(order.term == terms[0])
    for each in terms[1:]:
        also = tables.terms.alias().c
        same_task = also.began == order.began, also.opened == order.opened
        found = found.where(exists().where(also.term == each, *same_task))
    if query.flow:
        found = found.where(_task.name == query.flow)
    if query.text:
        in_id, in_name = (c.icontains(query.text, autoescape=True) for c in _task["task", "name"])
        found = found.where(in_id | in_name)
    if query.states:
        found = found.where(*_in_states(set(query.states)))
    if query.since is not None:
        found = found.where(order.began >= query.since)
    if query.until is not None:
        found = found.where(order.began < query.until)
    if before:
        found = found.where(tuple_(order.began, order.opened) < before)
    return found.order_by(order.began.desc(), order.opened.desc())


def _terms(query: Query) -> list[str]:
    """Those that are likely to be rarest come first."""
    terms = [
        *(label_term(name, value) for name, value in query.labels),
        *(term("agent", name) for name in query.agents),
        *(term("owner", name) for name in query.owners),
    ]
    if len(terms) > MAX_TERMS:
        message = f"a search takes {MAX_TERMS} agents, owners and labels at the most"
        raise FolkmootError(Code.TOO_LARGE, message)
    return terms


def _in_states(states: set[str]) -> list[ColumnElement[bool]]:
    if unknown := states.difference(STATES):
        message = f"no task is ever {min(unknown)[:64]!r}"
        raise FolkmootError(Code.INVALID_INPUT, message, f"The choices are {', '.join(STATES)}.")
    if states.isdisjoint(_UNENDED):
        return [_task.state.in_(states)]
    return [_task.state.in_(states | {"running", "parked"}), STATE.in_(states)]


def _place(db: Connection, task: str) -> tuple[int, int]:
    if not (row := db.execute(select(_task.began, _task.opened).where(_task.task == task)).first()):
        message = f"there is no task {task[:64]!r} to go on after"
        raise FolkmootError(Code.UNKNOWN_TASK, message, "Name the last one of the page before.")
    return row.began, row.opened


def _summaries(db: Connection, rows: Any) -> list[Summary]:
    filed: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    terms = tables.terms.c
    for part in in_parts([row.opened for row in rows]):
        of_part = select(terms.opened, terms.term).where(terms.opened.in_(part))
        for opened, each in sorted(db.execute(of_part)):
            kind, _, value = each.partition(":")
            filed[opened, kind].append(value)

    def described(opened: int, *facts: Any) -> Summary:
        labels = dict(label.partition("=")[::2] for label in filed[opened, "label"])
        facts += filed[opened, "agent"], filed[opened, "owner"], labels
        return Summary(*facts)

    return [described(*row) for row in rows]
