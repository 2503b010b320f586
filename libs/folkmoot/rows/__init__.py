"""The one place that reads and writes data files: CSV, TSV, JSON, JSON Lines and xlsx."""

from folkmoot.rows._prose import read_prose
from folkmoot.rows._read import read_rows
from folkmoot.rows._row import Row
from folkmoot.rows._spellings import moments
from folkmoot.rows._write import write_rows

__all__ = ["Row", "moments", "read_prose", "read_rows", "write_rows"]
