"""Asking the record what happened, and why."""
