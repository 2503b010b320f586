"""A project on disk: its configuration, and the state kept beside it."""
