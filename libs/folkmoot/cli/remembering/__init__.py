"""Filling and searching the project's memory."""
