"""The archive's tables, as the newest migration leaves them.

Signed bytes are kept exactly as they came. The other columns only find them.
"""

import re

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from folkmoot.wire.content import digest

REVISION = "0002"

_MAX_KEY = 300
_UNSTORABLE = re.compile("[\0\1\ud800-\udfff]")
_ESCAPED = re.compile("\1([0-9a-f]{4})")


class Words(TypeDecorator[str]):
    """Any text, compared byte by byte. PostgreSQL has no room for NUL, so it is escaped."""

    impl = Text().with_variant(Text(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or value.isprintable():
            return value
        return _UNSTORABLE.sub(lambda found: f"\1{ord(found[0]):04x}", value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)


class Key(Words):
    """Text that fits in an index. What is longer than any task's id is told apart by its hash."""

    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value and len(value) > _MAX_KEY:
            value = value[:_MAX_KEY] + digest(value.encode(errors="surrogatepass")).hex()
        return super().process_bind_param(value, dialect)


Number = BigInteger().with_variant(Integer, "sqlite")
"""64 bits. SQLite stores rows in the order of a key only if it is spelled INTEGER."""

metadata = MetaData()


def _number(name: str, *, key: bool = False) -> Column[int]:
    return Column(name, Number, primary_key=key, nullable=False, autoincrement=False)


def _words(name: str) -> Column[str]:
    return Column(name, Words, nullable=False)


about = Table("about", metadata, Column("name", Key, primary_key=True), _words("value"))

cursors = Table("cursors", metadata, Column("name", Key, primary_key=True), _number("position"))

# The record.

leaves = Table(
    "leaves",
    metadata,
    _number("leaf", key=True),
    _words("kind"),
    _words("stream"),
    _number("position"),
    _words("subject"),
    Column("task", Key),  # Null for what concerns every task, such as a certificate.
    Column("data", LargeBinary, nullable=False),
    Index("leaves_by_task", "task"),
    Index("leaves_by_position", "stream", "position"),
)

nodes = Table(
    "nodes",
    metadata,
    _number("leaf", key=True),
    # The leaf's own hash, and then that of each subtree which it completes, smallest first.
    Column("hashes", LargeBinary, nullable=False),
)

checkpoints = Table("checkpoints", metadata, _number("minute", key=True), _words("note"))

erasures = Table("erasures", metadata, Column("task", Key, primary_key=True), _number("log_size"))

# What nobody vouches for.

spans = Table(
    "spans",
    metadata,
    Column("task", Key),  # Null for a span from outside, which only its trace ties to a task.
    Column("trace", LargeBinary),
    _words("service"),
    _number("pid"),
    Column("span", LargeBinary, nullable=False),
    Index("spans_by_task", "task", "trace"),
)

refusals = Table(
    "refusals",
    metadata,
    _number("position", key=True),
    Column("kind", Key, primary_key=True),
    _words("reason"),
    _words("agent"),
    _words("claimed_sender"),
    Column("claimed_task", Key, nullable=False),
    _words("reporter"),
    Index("refusals_by_task", "claimed_task"),
)

unverified = Table(
    "unverified",
    metadata,
    _number("position", key=True),
    Column("bytes", LargeBinary, nullable=False),
)

# The index, which is folded from the messages and holds none of their content.
# `opened` stands for a task: it is the position of the message that began it.

tasks = Table(
    "tasks",
    metadata,
    _number("opened", key=True),
    Column("task", Key, nullable=False),
    _words("job"),
    Column("name", Key, nullable=False),
    _words("caller"),
    _words("state"),
    _number("began"),
    Column("ended", Number),
    Column("tokens", Number),
    Column("micros", Number),
    Index("tasks_by_id", "task", unique=True),
    Index("tasks_by_start", "began", "opened"),
    Index("tasks_by_name", "name", "began", "opened"),
    Index("tasks_by_state", "state", "began", "opened"),
    Index("tasks_by_end", "ended", "opened"),
)

terms = Table(
    "terms",
    metadata,
    Column("term", Key, primary_key=True),
    _number("began", key=True),
    _number("opened", key=True),
    Index("terms_by_task", "opened"),
    sqlite_with_rowid=False,
)

jobs = Table("jobs", metadata, Column("job", Key, primary_key=True), sqlite_with_rowid=False)

questions = Table(
    "questions",
    metadata,
    Column("job", Key, primary_key=True),
    _number("opened"),
    _words("kind"),
    _number("position"),
    Index("questions_by_task", "opened"),
)

parties = Table(
    "parties",
    metadata,
    Column("agent", Key, primary_key=True),
    _words("owner"),
    *map(_number, ("messages", "answers", "failures", "tokens", "last_seen")),
)

INDEX = (tasks, terms, jobs, questions, parties)
