"""The record, kept in SQLite or PostgreSQL."""
