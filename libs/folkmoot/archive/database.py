"""All that differs between SQLite and PostgreSQL: connecting, locking, and how they fail."""

import contextlib
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from sqlalchemy import (
    Connection,
    Engine,
    Insert,
    QueuePool,
    Table,
    TypeDecorator,
    create_engine,
    exc,
    make_url,
)

from folkmoot.wire.errors import Code, FolkmootError

T = TypeVar("T")
Row = Mapping[str, object]

_BUSY_SECONDS = 30
_CACHED_PAGES = 4096
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_LOCK = int.from_bytes(b"folkmoot")
_LIBPQ = {
    "application_name": "folkmoot",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "tcp_user_timeout": "30000",
}


class Database(ABC):
    """Any thread may use it. A failure that may pass has the code `unreachable`."""

    name: str
    """Safe to show."""
    engine: Engine
    _begin_reading: str
    _begin_writing: str

    def reading(self) -> contextlib.AbstractContextManager[Connection]:
        """One moment's view, while others write on."""
        return self._transaction(self._begin_reading)

    def writing(self) -> contextlib.AbstractContextManager[Connection]:
        """All or nothing, and one writer at a time among all processes."""
        return self._transaction(self._begin_writing)

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except exc.DBAPIError as error:
            raise self._explained(error) from None

    @contextlib.contextmanager
    def _alone(self) -> Iterator[Connection]:
        """For what cannot be done in a transaction."""
        try:
            with self.engine.connect() as db:
                yield db.execution_options(isolation_level="AUTOCOMMIT")
        except exc.DBAPIError as error:
            raise self._explained(error) from None

    @abstractmethod
    def scrub(self) -> None:
        """Leave nothing in the database's files of content that was dropped."""

    @abstractmethod
    def _explained(self, error: exc.DBAPIError) -> FolkmootError: ...


class Sqlite(Database):
    _begin_reading = "BEGIN"
    _begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if create:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not path.exists():
            raise nothing_recorded()

        def connect() -> sqlite3.Connection:
            db = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            if create:
                db.execute("PRAGMA journal_mode = WAL")
                db.execute(f"PRAGMA cache_size = {_CACHED_PAGES}")
                db.execute(f"PRAGMA wal_autocheckpoint = {_CACHED_PAGES}")
            # A checkpoint may be published, and a stream trimmed, as soon as a batch is stored.
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
            return db

        self.name = str(path)
        self.engine = create_engine(
            "sqlite://", creator=connect, poolclass=QueuePool, hide_parameters=True
        )

    def scrub(self) -> None:
        """Freed space is zeroed as it is freed, so only the write-ahead log holds old pages."""
        with self._alone() as db:
            busy = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if busy:
            raise FolkmootError(Code.UNREACHABLE, f"a reader holds on to the archive {self.name}")

    def _explained(self, error: exc.DBAPIError) -> FolkmootError:
        passing = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _PASSING
        code = Code.UNREACHABLE if passing else Code.BAD_CONFIG
        return FolkmootError(code, f"the archive {self.name} cannot be used: {error.orig}")


class Postgres(Database):
    _begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    # Each statement must see what the last holder of the lock wrote, and a frozen one must let go.
    _begin_writing = (
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
        "SET LOCAL idle_in_transaction_session_timeout = '60s'; "
        f"SELECT pg_advisory_xact_lock({_LOCK})"
    )

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
            if not url.drivername.startswith("postgres") or address.count("@") > 1:
                raise ValueError
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg", query={**_LIBPQ, **url.query}),
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except (exc.ArgumentError, ValueError):
            raise FolkmootError(
                Code.BAD_CONFIG,
                "services.auditor.archive is no PostgreSQL URL",
                "Write postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for an @ in a password.",
            ) from None
        except ImportError:
            raise FolkmootError(
                Code.BAD_CONFIG,
                "services.auditor.archive names PostgreSQL, whose driver is not installed",
                "Install Folkmoot's `postgres` extra.",
            ) from None
        self.name = str(url.create("postgresql", None, None, url.host, url.port, url.database))

    def scrub(self) -> None:
        """A plain VACUUM frees the old rows' space, and leaves their bytes in it."""
        with self._alone() as db:
            db.exec_driver_sql("VACUUM FULL leaves, unverified")

    def _explained(self, error: exc.DBAPIError) -> FolkmootError:
        said = str(error.orig).partition("\n")[0]  # Later lines may quote a row.
        message = f"the archive {self.name} cannot be used: {said}"
        # During a failover, the server that answers may be a standby.
        read_only = getattr(error.orig, "sqlstate", None) == "25006"
        if isinstance(error, exc.OperationalError) or error.connection_invalidated or read_only:
            remedy = "See that PostgreSQL runs, and that services.auditor.archive is right."
            return FolkmootError(Code.UNREACHABLE, message, remedy)
        return FolkmootError(Code.BAD_CONFIG, message)


@contextlib.contextmanager
def connect(location: Path | str, *, create: bool = False) -> Iterator[Database]:
    """A path is a SQLite file, and text is a PostgreSQL URL."""
    database = Sqlite(location, create=create) if isinstance(location, Path) else Postgres(location)
    try:
        yield database
    finally:
        database.engine.dispose()


def nothing_recorded() -> FolkmootError:
    return FolkmootError(
        Code.UNREACHABLE, "nothing has been recorded here", "Start with `folkmoot up`."
    )


def add(db: Connection, table: Table, rows: Sequence[Row]) -> None:
    _write(db, table, rows, "fail")


def add_new(db: Connection, table: Table, rows: Sequence[Row]) -> None:
    """A row whose key is taken is left out."""
    _write(db, table, rows, "skip")


def put(db: Connection, table: Table, rows: Sequence[Row]) -> None:
    """A row whose key is taken replaces the old one."""
    _write(db, table, rows, "replace")


def in_parts(values: Sequence[T] | set[T], size: int = 5000) -> Iterator[list[T]]:
    """A statement takes only so many parameters."""
    rest = iter(values)
    while part := list(islice(rest, size)):
        yield part


def _write(db: Connection, table: Table, rows: Sequence[Row], if_taken: str) -> None:
    """Each row has every column."""
    if not rows:
        return
    if db.dialect.name != "sqlite":
        db.execute(_insert(db.dialect.name, table, if_taken), rows)
        return
    # SQLAlchemy takes longer to bind a row than SQLite to store it.
    columns = []
    for column in table.c:
        values = list(map(itemgetter(column.name), rows))
        if isinstance(column.type, TypeDecorator):
            stored = {
                each: column.type.process_bind_param(each, db.dialect) for each in set(values)
            }
            values = [stored[each] for each in values]
        columns.append(values)
    db.exec_driver_sql(_sqlite_insert(table, if_taken), list(zip(*columns, strict=True)))


@cache
def _sqlite_insert(table: Table, if_taken: str) -> str:
    dialect = import_module("sqlalchemy.dialects.sqlite").dialect()
    return str(_insert("sqlite", table, if_taken).compile(dialect=dialect))


@cache
def _insert(dialect: str, table: Table, if_taken: str) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    statement: Insert = insert
    if if_taken == "skip":
        statement = insert.on_conflict_do_nothing()
    elif if_taken == "replace":
        rest = {each.name: insert.excluded[each.name] for each in table.c if not each.primary_key}
        statement = insert.on_conflict_do_update(index_elements=table.primary_key, set_=rest)
    return statement
