"""Alembic's scripts. The newest one's revision is `tables.REVISION`."""
