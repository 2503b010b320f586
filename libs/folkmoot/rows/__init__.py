"""The one place that reads users' data files: CSV, TSV, JSON, JSON Lines and xlsx."""

from folkmoot.rows._read import read_rows
from folkmoot.rows._row import Row

__all__ = ["Row", "read_rows"]
