"""The real services on a seeded bus and clock, with faults. docs/figures.md has the method."""
