"""The record, kept in SQLite."""
