"""Turns the records of a CSV file or a sheet into rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from folkmoot.rows._column import Column
from folkmoot.rows._header import Record
from folkmoot.rows._limits import vet
from folkmoot.rows._row import BadValue, Row, shown, unreadable
from folkmoot.rows._schema import Field, Shape
from folkmoot.rows._spellings import numbers
from folkmoot.wire.content import Json

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Table:
    place: str
    """What stands before a record's number in a message."""
    header: Record
    records: Callable[[], Iterator[Record]]
    """Reads from the top each time."""
    decimal_point: bool = False
    """Whether the format implies that 1.234 is a fraction."""

    def body(self) -> Iterator[Record]:
        return (record for record in self.records() if record.line > self.header.line)


def read_table(table: Table, shape: Shape) -> Iterator[Row]:
    labels = [cell.strip() for cell in table.header.cells[: table.header.width]]
    try:
        columns = {
            index: Column(field, decimal_point=table.decimal_point)
            for index, field in _fields(labels, shape).items()
        }
    except BadValue as why:
        cause, _, remedy = str(why).rpartition(". ")
        raise unreadable(f"{table.place} {table.header.line}", cause, remedy) from None

    # A first pass finds a broken file before any of its rows is acted on, and lets a late
    # 25/03/2024 settle an early 01/02/2024.
    last = None
    for last in table.body():
        for index, column in columns.items():
            if index < len(last.cells):
                column.observe(last.cells[index])

    for number, record in enumerate(table.body(), 1):
        try:
            if record == last and _is_total(record):
                raise BadValue("this looks like a row of totals. Delete it.")
            value = _value(record, labels, columns)
            row = Row(number, value[""] if shape.whole else value)
        except BadValue as why:
            row = Row(number, None, f"{table.place} {record.line}: {why}")
        yield row


def _fields(labels: list[str], shape: Shape) -> dict[int, Field]:
    """The field of each column that is kept, by the column's index."""
    vet(labels)
    named = {index: label for index, label in enumerate(labels) if label}
    if not named:
        raise BadValue("the header cannot be read. Put the columns' names in the first row.")
    if shape.whole:
        if len(named) > 1:
            raise BadValue(f"an input is one value, but there are {len(named)} columns. Keep one.")
        return dict.fromkeys(named, shape.whole)
    fields = dict(zip(named, shape.place(named.values(), "column"), strict=True))
    for index in range(0 if shape.closed else len(labels)):
        fields.setdefault(index, Field(f"column {index + 1}", required=False))
    return {index: field for index, field in fields.items() if field}


def _value(record: Record, labels: list[str], columns: dict[int, Column]) -> dict[str, Json]:
    if record.problem:
        raise BadValue(record.problem)
    if record.width > len(labels):
        raise BadValue(
            f"the row has {record.width} cells, and the header {len(labels)}. "
            "Name every column, and put double quotes around text that holds the separator."
        )
    if len(record.cells) < len(labels):
        raise BadValue(
            f"the row has only {len(record.cells)} of the header's {len(labels)} cells. "
            "Add the rest, and put double quotes around text that holds a line break."
        )
    value: dict[str, Json] = {}
    for index, column in columns.items():
        try:
            value |= column.read(record.cells[index])
        except BadValue as why:
            raise BadValue(f"under {shown(labels[index] or column.field.name)}, {why}") from None
    return value


def _is_total(record: Record) -> bool:
    label, *sums = [cell.strip() for cell in record.cells if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(label) and sums) and all(numbers(cell) for cell in sums)
