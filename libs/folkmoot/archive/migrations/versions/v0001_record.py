"""Messages, journal entries and spans."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    def position() -> Column[int]:
        return Column("position", BigInteger, primary_key=True, autoincrement=False)

    def texts(names: str) -> list[Column[str]]:
        return [Column(name, Text) for name in names.split()]

    op.create_table(
        "cursors", Column("name", Text, primary_key=True), Column("position", BigInteger)
    )
    op.create_table("certificates", position(), Column("chain", LargeBinary))
    op.create_table(
        "messages",
        position(),
        Column("opens", BigInteger),
        *texts("task subject"),
        Column("signed", LargeBinary),
    )
    op.create_table("entries", *texts("agent task"), Column("signed", LargeBinary))
    op.create_table(
        "spans", *texts("task service"), Column("pid", BigInteger), Column("span", LargeBinary)
    )
    op.create_table(
        "refusals", position(), *texts("kind reason agent claimed_sender claimed_task reporter")
    )
    op.create_table("unverified", position(), Column("bytes", LargeBinary))
    op.create_index("spans_by_task", "spans", ["task"])
    op.create_index("refusals_by_task", "refusals", ["claimed_task"])
