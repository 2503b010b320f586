"""Runs of other systems. They are unsigned and cannot be replayed, so blame is an opinion here."""
