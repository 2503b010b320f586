"""Copying an archive to another database."""

from sqlalchemy import Connection, column, select, table

from folkmoot.archive import log, tables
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
