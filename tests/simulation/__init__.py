"""The real services on a seeded bus and clock, with faults. docs/simulation.md has the method."""
