"""The archive. Signed bytes are kept exactly as they came; the other columns only find them."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from folkmoot.audit.record import Record, ReportedSpan
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import Refusal

VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE cursors (name TEXT PRIMARY KEY, position INTEGER NOT NULL);
CREATE TABLE certificates (position INTEGER PRIMARY KEY, chain BLOB NOT NULL);
CREATE TABLE messages (
    position INTEGER PRIMARY KEY, task TEXT NOT NULL, opens INTEGER NOT NULL,
    subject TEXT NOT NULL, signed BLOB NOT NULL
);
CREATE TABLE entries (agent TEXT NOT NULL, task TEXT NOT NULL, signed BLOB NOT NULL);
CREATE TABLE spans (task TEXT NOT NULL, service TEXT NOT NULL, pid INTEGER, span BLOB NOT NULL);
CREATE TABLE refusals (
    position INTEGER, kind TEXT, reason TEXT, agent TEXT, claimed_sender TEXT, claimed_task TEXT,
    reporter TEXT, PRIMARY KEY (position, kind)
);
CREATE TABLE unverified (position INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
CREATE INDEX messages_by_task ON messages (task);
CREATE INDEX entries_by_task ON entries (task);
CREATE INDEX spans_by_task ON spans (task);
CREATE INDEX refusals_by_task ON refusals (claimed_task);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Archive:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, *, create: bool = False) -> Iterator["Archive"]:
        if create:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not path.exists():
            raise FolkmootError(
                Code.UNREACHABLE, "nothing has been recorded here", "Start with `folkmoot up`."
            )
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version == 0 and create:
                    database.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
                elif version != VERSION:
                    raise FolkmootError(
                        Code.BAD_CONFIG,
                        f"{path} is an archive of format {version}; this release reads {VERSION}",
                    )
                # What a power cut loses is read again from the bus, as the cursors go with it.
                database.execute("PRAGMA synchronous = NORMAL")
                yield cls(database)
        except sqlite3.DatabaseError as error:
            raise FolkmootError(
                Code.BAD_CONFIG, f"the archive {path} cannot be used: {error}"
            ) from None

    def cursor(self, name: str) -> int:
        """How far a stream has been read."""
        row = self._db.execute("SELECT position FROM cursors WHERE name = ?", [name]).fetchone()
        return int(row[0]) if row else 0

    @contextlib.contextmanager
    def advancing(self, name: str, position: int) -> Iterator[None]:
        """Whatever is added inside is stored together with the cursor, or not at all."""
        with self._db:
            yield
            self._db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", [name, position])

    def add_certificates(self, rows: Iterable[tuple[int, bytes]]) -> None:
        self._db.executemany("INSERT INTO certificates VALUES (?, ?)", rows)

    def add_messages(self, rows: Iterable[tuple[int, str, bool, str, bytes]]) -> None:
        self._db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", rows)

    def message_at(self, position: int) -> tuple[str, bytes] | None:
        """Its subject, and its bytes."""
        query = "SELECT subject, signed FROM messages WHERE position = ?"
        row = self._db.execute(query, [position]).fetchone()
        return (row[0], row[1]) if row else None

    def add_unverified(self, rows: Iterable[tuple[int, bytes]]) -> None:
        self._db.executemany("INSERT INTO unverified VALUES (?, ?)", rows)

    def add_refusals(self, refusals: Iterable[Refusal]) -> None:
        insert = "INSERT OR IGNORE INTO refusals VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._db.executemany(insert, map(astuple, refusals))

    def add_entries(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        self._db.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)

    def add_spans(self, rows: Iterable[tuple[str, str, int, bytes]]) -> None:
        self._db.executemany("INSERT INTO spans VALUES (?, ?, ?, ?)", rows)

    def tasks(self) -> list[str]:
        query = "SELECT task FROM messages WHERE opens GROUP BY task ORDER BY min(position)"
        return [task for (task,) in self._db.execute(query)]

    def refusals(self) -> Iterator[Refusal]:
        return (Refusal(*row) for row in self._db.execute("SELECT * FROM refusals ORDER BY 1"))

    def record(self, task: str) -> Record:
        def rows(query: str) -> sqlite3.Cursor:
            return self._db.execute(query, [task])

        with self._db:
            self._db.execute("BEGIN")  # One moment's view, while the auditor writes on.
            spans = rows("SELECT service, pid, span FROM spans WHERE task = ?")
            return Record(
                task,
                [chain for (chain,) in self._db.execute("SELECT chain FROM certificates")],
                list(rows("SELECT position, signed FROM messages WHERE task = ? ORDER BY 1")),
                list(rows("SELECT agent, signed FROM entries WHERE task = ?")),
                [ReportedSpan(service, pid, Span.FromString(span)) for service, pid, span in spans],
                [Refusal(*row) for row in rows("SELECT * FROM refusals WHERE claimed_task = ?")],
            )
