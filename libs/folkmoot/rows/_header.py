"""Finds a table's header among the titles and notes that may stand above it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise

from folkmoot.rows._schema import Shape

_SAMPLE = 50
_NOTE = re.compile(r"# \w|.*:( |$)")
_LABEL = re.compile(r"(?!\s)(?=.*[^\W\d]).{1,60}(?<![.!?:])")


@dataclass(frozen=True, slots=True)
class Record:
    """A row of a table that is not blank, before it is understood."""

    line: int
    """Where it starts, as the user's editor or spreadsheet counts."""
    cells: list[str]
    problem: str = ""

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)


@dataclass(frozen=True, slots=True)
class Header:
    record: Record
    matches: int
    """How many of the schema's fields it names."""
    agreement: float
    """The share of the rows below it that have as many cells."""


def find_header(records: Iterable[Record], shape: Shape) -> Header | None:
    """The first row to name the most fields or, if none names any, the one shaped like a header."""
    sample = list(islice(records, _SAMPLE))
    if not sample:
        return None
    record = max(sample, key=lambda record: shape.matches(record.cells))
    if not (matches := shape.matches(record.cells)):
        record = _by_shape(sample)
    below = [len(it.cells) == len(record.cells) for it in sample if it.line > record.line]
    return Header(record, matches, sum(below) / max(len(below), 1))


def _by_shape(sample: list[Record]) -> Record:
    widths = Counter(record.width for record in sample)
    usual = max(widths, key=lambda width: (widths[width], width))
    for record, following in pairwise(sample):
        labels = [cell.rstrip() for cell in record.cells if cell.strip()]
        if not labels or record.width < usual or _NOTE.match(labels[0]):
            continue
        if len(labels) == 1 and " " in labels[0] and following.line > record.line + 1:
            continue  # A title over one column is as wide as the header, but stands apart.
        # Prose that a comma happens to split must not turn the true header into a title.
        return record if all(map(_LABEL.fullmatch, labels)) else sample[0]
    return sample[0]
