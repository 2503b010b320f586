"""Copying an archive to another database."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from folkmoot.archive import log, schema, tables
from folkmoot.archive.database import connect
from folkmoot.archive.store import Archive
from folkmoot.audit import merkle
from folkmoot.wire.errors import Code, FolkmootError

_ROWS_AT_ONCE = 200


def copy(source: Archive, target: Archive) -> None:
    """All or nothing. Nothing is needed if the target's log already begins with the source's."""
    with source.database.reading() as old, target.database.writing() as new:
        if log.size(new) == 0:
            _copy_rows(old, new)
        elif not _extends(new, old):
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"{source.database.name} and {target.database.name} hold different records",
                "Name an empty database in services.auditor.archive, or set the file aside.",
            )


def save_as(source: Archive, file: Path) -> None:
    """One moment's view, as a new SQLite file, whichever database it is in."""
    with source.database.reading() as old, connect(file, create=True) as target:
        with target.writing() as new:
            schema.bring_up_to_date(new, target.name)
            _copy_rows(old, new)
        target.scrub()


def fault_of(file: Path, root: bytes) -> str | None:
    """Why a saved file cannot be taken for that root's archive. It is brought up to date."""
    claimed = select(tables.about.c.value).where(tables.about.c.name == "root")
    try:
        with connect(file) as database, database.writing() as db:
            if db.exec_driver_sql("PRAGMA quick_check").scalar() != "ok":
                return "its archive fails SQLite's check"
            schema.bring_up_to_date(db, database.name)
            return None if db.scalar(claimed) == root.hex() else "its archive is another root's"
    except FolkmootError as error:
        return error.message


def holds_record(location: Path | str) -> bool:
    if isinstance(location, Path):
        return location.exists()
    with connect(location) as database, database.reading() as db:
        return inspect(db).has_table(tables.leaves.name) and log.size(db) > 0


def put_back(file: Path, location: Path | str) -> None:
    """Make a saved file the archive, in place of all that PostgreSQL holds."""
    if isinstance(location, Path):
        location.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.move(file, location)
        return
    with (
        Archive.open(file) as source,
        source.database.reading() as old,
        connect(location) as target,
        target.writing() as new,
    ):
        schema.bring_up_to_date(new, target.name)
        _copy_rows(old, new)


def _copy_rows(old: Connection, new: Connection) -> None:
    for each in tables.metadata.sorted_tables:
        # Without their types, the columns are copied as they are stored.
        stored = table(each.name, *(column(c.name) for c in each.c))
        new.execute(stored.delete())
        for rows in old.execute(select(stored)).mappings().partitions(_ROWS_AT_ONCE):
            new.execute(stored.insert(), [dict(row) for row in rows])


def _extends(new: Connection, old: Connection) -> bool:
    size = log.size(old)
    edge = merkle.frontier(size)
    return size <= log.size(new) and log.nodes(new, edge) == log.nodes(old, edge)
