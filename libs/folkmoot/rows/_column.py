"""Turns one column's cells into the values that its field wants."""

import unicodedata
from collections.abc import Mapping
from datetime import datetime, time
from decimal import Decimal
from typing import TypeVar

from folkmoot.rows._limits import vet
from folkmoot.rows._parse import parse_json
from folkmoot.rows._row import BadValue, shown
from folkmoot.rows._schema import Field
from folkmoot.rows._spellings import POINT, moments, numbers
from folkmoot.wire.content import Json

T = TypeVar("T")

_LONGEST_SPELLING = 100
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)
# Each kind, in the order that a union tries them, and how to write it.
_KINDS = {
    "number": "a number, like 1234.5",
    "integer": "a whole number, like 1234",
    "boolean": "true or false",
    "date": "a date, like 2024-01-31",
    "date-time": "a date and time, like 2024-01-31 09:30",
    "array": 'a JSON array, like ["a", "b"]',
    "object": 'a JSON object, like {"a": 1}',
    "null": "null",
}


class Exact(str):
    """A number that the file stored as one, so that its point is surely a decimal point."""


class Failed(str):
    """A spreadsheet's error, such as #N/A, which is no value even for a field of text."""


class Column:
    """A field, and the conventions that the cells under it are seen to follow."""

    def __init__(self, field: Field, *, decimal_point: bool) -> None:
        """`decimal_point` is whether 1.234 is a fraction, unless other cells say otherwise."""
        self.field = field
        self._decimal_point = decimal_point
        self._seen: set[str] = set()

    def observe(self, cell: str) -> None:
        """Learns from a cell that has only one reading, such as 25/03/2024 or 12,5."""
        if self.field.is_text or isinstance(cell, Exact):
            return
        dated = self.field.kinds & {"date", "date-time"}
        readings = (moments if dated else numbers)(_spelling(cell))
        if len(readings) == 1:
            self._seen.update(readings)

    def read(self, cell: str) -> dict[str, Json]:
        """The field's name and value, or nothing if the cell leaves it out."""
        field = self.field
        vet(cell)
        if isinstance(cell, Failed):
            raise BadValue(f"the cell holds the error {cell}. Correct it.")
        if not cell.strip() and not field.required:
            return {}
        if field.is_text:
            return {field.name: str(cell)}
        for kind in filter(field.kinds.__contains__, _KINDS):
            for value in self._as(kind, cell):
                vet(value)
                return {field.name: value}
        found = f"{shown(cell)} cannot be read" if cell.strip() else "the value is missing"
        wanted = (how for kind, how in _KINDS.items() if kind in field.kinds)
        raise BadValue(f"{found}. Write {', or '.join(wanted)}.")

    def _as(self, kind: str, cell: str) -> list[Json]:
        """The cell's value as this kind, if it has one."""
        text = _spelling(cell)
        match kind:
            case "number" | "integer" if readings := numbers(text):
                number = self._number(cell, readings)
                if kind == "number":
                    return [int(number) if text.lstrip("+-").isdigit() else float(number)]
                return [int(number)] if number == int(number) else []
            case "boolean" if text.lower() in _BOOLEANS:
                return [_BOOLEANS[text.lower()]]
            case "date" | "date-time" if dates := moments(text):
                moment: datetime = self._settle(cell, dates, "Write the year first: 2024-01-31.")
                if kind == "date-time":
                    return [moment.isoformat()]
                return [moment.date().isoformat()] if moment.time() == time() else []
            case "array" | "object" if cell.lstrip().startswith("[" if kind == "array" else "{"):
                return [parse_json(cell)]
            case "null" if not cell.strip() or text.lower() == "null":
                return [None]
        return []

    def _number(self, cell: str, readings: Mapping[str, Decimal]) -> Decimal:
        customary = self._decimal_point and not self._seen and "," not in cell
        if POINT in readings and (customary or isinstance(cell, Exact)):
            return readings[POINT]
        return self._settle(cell, readings, "Drop the thousands mark, or add a 0 to the decimals.")

    def _settle(self, cell: str, readings: Mapping[str, T], remedy: str) -> T:
        values = set(readings.values())
        if len(values) > 1:
            values = {value for convention, value in readings.items() if convention in self._seen}
        if len(values) != 1:
            raise BadValue(f"{shown(cell)} is ambiguous: {' or '.join(readings)}? {remedy}")
        return values.pop()


def _spelling(cell: str) -> str:
    """The cell with plain spaces and digits, or nothing if no number or date is so long."""
    text = cell.strip()
    if len(text) > _LONGEST_SPELLING or any(c.isnumeric() and not c.isdecimal() for c in text):
        return ""  # Normalising would turn 10² into 102.
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")
