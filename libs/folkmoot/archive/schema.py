"""Which format an archive has, and bringing it up to date. Alembic is loaded only to migrate."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from folkmoot.archive.database import nothing_recorded
from folkmoot.archive.tables import REVISION, metadata
from folkmoot.wire.errors import Code, FolkmootError

VERSION_TABLE = "folkmoot_version"

_version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
_FIRST = "0001"
"""It was SQLite alone, and marked by `user_version`."""


def require_current(db: Connection, name: str) -> None:
    revision = _revision(db, name)
    if revision is None:
        raise nothing_recorded()
    if revision != REVISION:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"the archive {name} has format {revision}, and this release reads {REVISION}",
            "Run `folkmoot up`: the auditor migrates it as it starts.",
        )


def bring_up_to_date(db: Connection, name: str) -> None:
    """In the caller's transaction, so that a migration that is cut short leaves no trace."""
    revision = _revision(db, name)
    if revision == REVISION:
        return
    if revision is None:
        metadata.create_all(db, checkfirst=False)
    if not inspect(db).has_table(VERSION_TABLE):
        _version.create(db)
        db.execute(_version.insert().values(version_num=revision or REVISION))
    if revision is not None:
        migrate(db, REVISION)
    if db.dialect.name == "sqlite":  # So that the first release refuses it.
        db.exec_driver_sql("PRAGMA user_version = 2")


def migrate(db: Connection, revision: str) -> None:
    from alembic.command import upgrade
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    upgrade(config, revision)


def _revision(db: Connection, name: str) -> str | None:
    if not inspect(db).has_table(VERSION_TABLE):
        marked = db.dialect.name == "sqlite" and db.exec_driver_sql("PRAGMA user_version").scalar()
        return _FIRST if marked else None
    revision: str = db.execute(select(_version)).scalar_one()
    if revision > REVISION:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"the archive {name} has format {revision}, which a newer release wrote; "
            f"this one knows formats up to {REVISION}",
            "Upgrade Folkmoot.",
        )
    return revision
