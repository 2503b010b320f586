"""Writes a run's results as they come: JSON Lines, or CSV that is safe in a spreadsheet."""

import contextlib
import csv
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from folkmoot.rows._limits import MAX_LINE
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

MAX_COLUMNS = 256
"""A value that would need more stays JSON, in one cell."""

_OF_A_RUN = ("row", "task", "state", "input", "output", "error")
_SPREAD = ("input", "output")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")


@contextlib.contextmanager
def write_rows(
    path: Path, columns: Sequence[str] = _OF_A_RUN
) -> Iterator[Callable[[dict[str, Json]], None]]:
    """What the file held is kept until there is a first result to replace it.

    A table has only the `columns`, with one more for each field of an input or output.
    """
    kind = path.suffix.lower()
    if kind not in (".csv", ".jsonl"):
        remedy = "End its name with .csv or .jsonl."
        raise FolkmootError(Code.INVALID_INPUT, f"{path} is of no format that is written", remedy)
    with path.open("a+", encoding="utf-8", errors="backslashreplace", newline="") as file:
        write = _Table(file, columns).write if kind == ".csv" else partial(_write_line, file)
        begun = False

        def add(result: dict[str, Json]) -> None:
            nonlocal begun
            if not begun:
                file.truncate(0)
                begun = True
            write(result)
            file.flush()

        yield add


def _write_line(file: IO[str], result: dict[str, Json]) -> None:
    file.write(f"{encode(result).decode()}\n")


class _Table:
    """No schema tells every column, so the file is rewritten when a result brings a new one."""

    def __init__(self, file: IO[str], order: Sequence[str]) -> None:
        self._file = file
        self._order = order
        self._columns: list[str] = []

    def write(self, result: dict[str, Json]) -> None:
        cells = {name: result[name] for name in self._order if name not in _SPREAD}
        for name in _SPREAD:
            cells |= self._spread(name, result[name])
        if new := [name for name in cells if name not in self._columns]:
            self._widen(new)
        csv.writer(self._file).writerow([_cell(cells.get(name)) for name in self._columns])

    def _spread(self, name: str, value: Json) -> dict[str, Json]:
        if isinstance(value, dict):
            cells = {f"{name}.{field}": each for field, each in value.items()}
            if len({*self._columns, *cells}) <= MAX_COLUMNS:
                return cells
        return {} if value is None else {name: value}

    def _widen(self, new: list[str]) -> None:
        self._columns = sorted(
            [*self._columns, *new], key=lambda name: self._order.index(name.partition(".")[0])
        )
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as before:
            self._file.seek(0)
            shutil.copyfileobj(self._file, before)
            before.seek(0)
            before.read(1)
            self._file.truncate(0)
            self._file.write("\ufeff")  # Without it, Excel does not take the text for UTF-8.
            table = csv.DictWriter(self._file, self._columns)
            table.writeheader()
            table.writerows(csv.DictReader(before))


def _cell(value: Json) -> str:
    if not isinstance(value, str):
        return "" if value is None else encode(value).decode()
    return f"'{value}" if _FORMULA.match(value) and not _NEGATIVE.fullmatch(value) else value
