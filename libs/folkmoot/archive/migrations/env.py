"""Alembic runs this for `schema.migrate`, which brings the connection and the transaction."""

from alembic import context

from folkmoot.archive.schema import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
