"""Chooses a reader by what a file holds, since its extension is often wrong."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from folkmoot.rows._delimited import delimited_table
from folkmoot.rows._json import is_json, read_json
from folkmoot.rows._limits import KIB
from folkmoot.rows._row import Row, reading, unreadable
from folkmoot.rows._schema import Schema, Shape
from folkmoot.rows._table import read_table
from folkmoot.rows._text import Text

_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    rb"%PDF-": "a PDF",
    rb"\x1f\x8b": "compressed with gzip",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "HTML or XML",
    rb"(\xef\xbb\xbf)?\s*```": "Markdown, with a ``` fence around its data",
}


def read_rows(path: Path, schema: Schema | None = None) -> Iterator[Row]:
    """The inputs in a CSV, TSV, JSON, JSON Lines or xlsx file, typed by the JSON Schema of one.

    A bad row comes with its problem, and reading goes on. A file that cannot be read at all raises
    FolkmootError when the first row is asked for.
    """
    row = None
    with reading(path), _rereadable(path) as file:
        for row in _rows(path, file, Shape(schema)):
            yield row
    if row is None:
        remedy = "Give a header with rows below it, or JSON objects."
        raise unreadable(path, "the file is empty, or has no data rows", remedy)


@contextmanager
def _rereadable(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if file.seekable():
            yield file
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                yield copy


def _rows(path: Path, file: IO[bytes], shape: Shape) -> Iterator[Row]:
    head = file.read(KIB)
    for opening, kind in _FOREIGN.items():
        if re.match(opening, head):
            remedy = "Save the data alone as CSV, JSON, JSON Lines or xlsx."
            raise unreadable(path, f"the file is {kind}", remedy)

    if head.startswith(b"PK\x03\x04"):
        from folkmoot.rows._workbook import workbook_table  # openpyxl is slow to import.

        if table := workbook_table(path, file, shape):
            yield from read_table(table, shape)
        return
    with closing(Text(path, file)) as text:
        if is_json(text):
            yield from read_json(text, shape)
        elif table := delimited_table(text, shape):
            yield from read_table(table, shape)
