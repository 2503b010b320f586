"""The arithmetic of decisions, as plain functions on integers."""
