"""Reads one sheet of an xlsx workbook, as the text that its cells hold."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import partial
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from folkmoot.rows._column import Exact, Failed
from folkmoot.rows._header import Record, find_header
from folkmoot.rows._limits import MAX_WORKBOOK, MIB
from folkmoot.rows._row import shown, unreadable
from folkmoot.rows._schema import Shape
from folkmoot.rows._table import Table


def workbook_table(path: Path, file: IO[bytes], shape: Shape) -> Table | None:
    """The first visible sheet to name the most fields; a sheet of one column may be only notes."""
    with _blaming(path):
        size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
    if size > MAX_WORKBOOK:
        cause = f"the workbook unpacks to more than {MAX_WORKBOOK // MIB} MiB"
        raise unreadable(path, cause, "Save it as CSV, which may be of any size.")
    with _blaming(path), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)

    found = {
        sheet: header
        for sheet in book.worksheets
        if sheet.sheet_state == "visible" and (header := find_header(_records(path, sheet), shape))
    }
    if not found:
        return None
    sheet = max(found, key=lambda sheet: (found[sheet].matches, found[sheet].record.width > 1))
    record = found[sheet].record
    records = partial(_records, path, sheet, record.width)
    return Table(f"{path}, sheet {shown(sheet.title)}, row", record, records)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        cause = f"the file is not a sound xlsx workbook ({error})"
        raise unreadable(path, cause, "Save it again, as xlsx or CSV.") from error


def _records(path: Path, sheet: Any, width: int = 0) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some exporters state a wrong size, which would cut rows off.
    with _blaming(path):
        for line, row in enumerate(sheet.iter_rows(), 1):
            cells = [_text(cell) for cell in row] + [""] * (width - len(row))
            if (record := Record(line, cells)).width:
                yield record


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() if cell.data_type == "e":
            return Failed(value)
        case bool():
            return str(value).lower()
        case int() if re.fullmatch("0+", cell.number_format):  # A postcode's leading zeros.
            return str(value).zfill(len(cell.number_format))
        case int():
            return str(value)
        case float():
            return Exact(f"{value:.15g}")  # Excel shows 15 digits; the rest is rounding error.
        case datetime():
            return (value.date() if value.time() == time() else value).isoformat()
    return unescape(str(value))
