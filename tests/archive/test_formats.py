import contextlib
import sqlite3
import sys
from dataclasses import astuple

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from folkmoot.archive import log, schema, tables
from folkmoot.archive.database import connect
from folkmoot.archive.moving import copy
from folkmoot.archive.search import Query, search
from folkmoot.archive.store import Archive
from folkmoot.audit import merkle
from folkmoot.audit.checkpoint import Checkpoint
from folkmoot.audit.verifier import verify
from folkmoot.project.archive import archive_location
from folkmoot.project.folder import Project
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import Refusal

FIRST_FORMAT = """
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
PRAGMA user_version = 1;
"""
REFUSAL = Refusal(9000, "forged", "not signed", "clerk", "payer", "hung", "auditor")


@pytest.fixture
def first(past, tmp_path):
    """The past, in the first format."""
    rows = [("cursors", "MESSAGES", 9000), ("unverified", 9000, b"junk")]
    rows.append(("refusals", *astuple(REFUSAL)))
    for row in past.rows:
        rows.append(
            {
                "certificate": ("certificates", row.position, row.data),
                "message": ("messages", row.position, row.task, 0, row.subject, row.data),
                "entry": ("entries", row.stream.removeprefix("JOURNAL_"), row.task, row.data),
            }[row.kind]
        )
    for task, record in past.records.items():
        rows += [
            ("spans", task, s.service, s.pid, s.span.SerializeToString()) for s in record.spans
        ]
    path = tmp_path / "archive.db"
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript(FIRST_FORMAT)
        for table, *row in rows:
            db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
    return path


def assert_whole(migrated, past, archive):
    head = Checkpoint.claimed(migrated.checkpoint())
    assert head.size == len(past.rows)
    for task, before in past.records.items():
        after = migrated.record(task)
        assert (after.messages, after.entries) == (before.messages, before.entries)
        assert after.spans == before.spans
        assert verify(after, past.keys.root) == verify(before, past.keys.root)
        leaves = {leaf.index: leaf.hash for leaf in after.leaves}
        proof = migrated.hashes(merkle.inclusion(leaves, head.size))
        merkle.check_inclusion(leaves, head.size, head.root, proof)
    assert search(migrated, Query()) == search(archive, Query())
    assert (migrated.cursor("MESSAGES"), list(migrated.refusals())) == (9000, [REFUSAL])
    with migrated.database.reading() as db:
        assert db.execute(tables.unverified.select()).all() == [(9000, b"junk")]


def test_an_archive_of_the_first_format_opens_whole(first, past, archive):
    with pytest.raises(FolkmootError, match="has format 0001"), Archive.open(first):
        pass
    with past.open(first), Archive.open(first) as migrated:
        assert_whole(migrated, past, archive)


def test_an_archive_moves_to_postgresql_whole_and_once(first, past, archive, postgres):
    with past.open(first) as old, past.open(postgres.new_database()) as new:
        for _ in range(2):
            copy(old.archive, new.archive)
        assert_whole(new.archive, past, archive)
        assert new.archive.checkpoint() == old.archive.checkpoint()


def test_no_archive_is_moved_onto_another(first, past, postgres):
    with past.open(first) as old, past.open(postgres.new_database()) as new:
        past.write(new)
        with pytest.raises(FolkmootError, match="hold different records"):
            copy(old.archive, new.archive)


def test_a_migration_that_is_cut_short_leaves_no_trace(first, past, monkeypatch):
    def dump():
        with contextlib.closing(sqlite3.connect(first)) as db:
            return [*db.iterdump(), *db.execute("PRAGMA user_version")]

    before = dump()
    monkeypatch.setattr(log, "grow", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), past.open(first):
        pass
    assert dump() == before


def test_the_migrations_lead_to_the_tables(new_location):
    with connect(new_location(), create=True) as database, database.writing() as db:
        schema.migrate(db, "head")
        context = MigrationContext.configure(db, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_a_newer_archive_is_refused(past, new_location):
    location = new_location()
    with past.open(location) as writer, writer.archive.database.writing() as db:
        db.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '0999'")
    for opening in (past.open, Archive.open):
        with pytest.raises(FolkmootError, match="a newer release wrote"), opening(location):
            pass


def test_reading_makes_no_archive(new_location):
    with pytest.raises(FolkmootError, match="nothing has been"), Archive.open(new_location()):
        pass


def test_a_file_that_is_no_archive_is_named(past, tmp_path):
    (path := tmp_path / "archive.db").write_text("words " * 100)
    for opening in (past.open, Archive.open):
        with pytest.raises(FolkmootError, match=r"archive\.db cannot be used"), opening(path):
            pass


@pytest.mark.parametrize(
    "spoil",
    [
        lambda url: url.replace("@", "x@"),
        lambda url: url.replace("@", "@x@"),
        lambda url: url.replace("postgresql", "mysql"),
        lambda url: url.replace("://", " "),
        lambda url: url.replace("127.0.0.1:", "127.0.0.1:port"),
        lambda url: f"{url}_missing",
        lambda url: f"{url}?no_such_option=1",
    ],
)
def test_no_error_shows_the_password(postgres, spoil):
    with pytest.raises(FolkmootError) as raised, Archive.open(spoil(postgres.url("postgres"))):
        pass
    assert "archive" in str(raised.value) and postgres.password not in str(raised.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(FolkmootError, match=r"`postgres` extra"), connect("postgres:///moot"):
        pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_archive_is_found_whatever_else_is_unset(tmp_path, monkeypatch, encoding):
    config = """
version: 1
models: {default: {url: "${env:NEVER_SET}"}}
services: {auditor: {archive: "${env:ARCHIVE_URL}"}}
"""
    (tmp_path / "folkmoot.yaml").write_text(config, encoding)
    monkeypatch.delenv("ARCHIVE_URL", raising=False)
    with pytest.raises(FolkmootError, match="ARCHIVE_URL is not set") as raised:
        archive_location(Project(tmp_path))
    assert raised.value.code == Code.BAD_CONFIG
    monkeypatch.setenv("ARCHIVE_URL", "postgresql:///moot")
    assert archive_location(Project(tmp_path)) == "postgresql:///moot"
