"""Folkmoot's services: one folder a process, each found by its entry point."""
