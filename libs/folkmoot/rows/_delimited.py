"""Reads CSV and its kin, whichever separator they use."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from folkmoot.rows._header import Header, Record, find_header
from folkmoot.rows._limits import MAX_LINE, TOO_LONG
from folkmoot.rows._row import unreadable
from folkmoot.rows._schema import Shape
from folkmoot.rows._table import Table
from folkmoot.rows._text import Text
from folkmoot.wire.errors import FolkmootError

_SEPARATORS = ",;\t|"
# A noncharacter separates nothing, so a file of one column keeps its commas.
_NONE = "\uffff"
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_QUOTING = 'Close the quote, and write a quote within quoted text as "".'


def delimited_table(text: Text, shape: Shape) -> Table | None:
    """The file under the separator that gives it the most convincing header."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    declared = _DECLARED.match(text.start(100))
    skip = 1 if declared else 0
    found: dict[str, Header] = {}
    for separator in declared[1] if declared else _NONE + _SEPARATORS:
        if header := find_header(_until_broken(_records(text, separator, skip)), shape):
            found[separator] = header
    if not found:
        next(_records(text, ",", skip), None)  # Says why, unless the file is merely blank.
        return None

    separator = max(found, key=lambda separator: _merit(found[separator]))
    record = found[separator].record
    padded = len(record.cells) > 1 and all(cell.startswith(" ") for cell in record.cells[1:])
    records = partial(_records, text, separator, skip, padded=padded)
    record = next((it for it in records() if it.line == record.line), record)
    return Table(f"{text.path}, line", record, records, decimal_point=separator == ",")


def _merit(header: Header) -> tuple[int, bool, float, int]:
    cells = len(header.record.cells)
    return header.matches, cells > 1, header.agreement if cells > 1 else 0, cells


def _until_broken(records: Iterator[Record]) -> Iterator[Record]:
    """Under the wrong separator, sound quotes look broken."""
    with suppress(FolkmootError):
        yield from records


def _records(text: Text, separator: str, skip: int, *, padded: bool = False) -> Iterator[Record]:
    latest, ended = "", False

    def lines() -> Iterator[str]:
        nonlocal latest, ended
        for number, latest in islice(enumerate(text.lines(), 1), skip, None):
            if len(latest) > MAX_LINE:  # Its unread rest may open a quote, so none can follow.
                raise unreadable(f"{text.path}, line {number}", TOO_LONG, "Shorten it.")
            yield latest
        ended = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=padded, strict=True)
    while True:
        line = skip + reader.line_num + 1
        try:
            record = Record(line, next(reader))
        except StopIteration:
            return
        except csv.Error:
            if ended or skip + reader.line_num > line:
                cause = "a double quote is never closed, so it swallows the rows below"
                raise unreadable(f"{text.path}, line {line}", cause, _QUOTING) from None
            if separator in ("\t", _NONE):  # Such files are often written with no quoting at all.
                record = Record(line, latest.rstrip("\r\n").split(separator))
            else:
                record = Record(line, [], f"text follows a closing double quote. {_QUOTING}")
        if record.problem or record.width:
            yield record
