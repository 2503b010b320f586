"""Reads JSON Lines, which streams, and JSON documents, which are loaded whole."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial

from folkmoot.rows._column import Column
from folkmoot.rows._limits import KIB, MAX_DOCUMENT, MAX_LINE, MIB, TOO_DEEP, TOO_LONG, vet
from folkmoot.rows._parse import DECODER, fault, parse_json
from folkmoot.rows._row import BadValue, Row, shown, unreadable
from folkmoot.rows._schema import Field, Shape
from folkmoot.rows._text import Text
from folkmoot.wire.content import Json

_LINES_SUFFIXES = (".jsonl", ".ndjson")
_PLAUSIBLE = re.compile(r'\A(\[|/[/*]|("([^"\\]|\\.)*"|[-\d.]+)\s*$)|^\{', re.MULTILINE)
_CERTAIN = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{"\]]|-?\d+\s*[,.\]]))')
_SPACE = re.compile(r"\s*")


def is_json(text: Text) -> bool:
    start = text.start(4 * KIB).lstrip()
    named = text.path.suffix.lower() in (".json", *_LINES_SUFFIXES)
    return bool(_PLAUSIBLE.search(start) if named else _CERTAIN.match(start))


def read_json(text: Text, shape: Shape) -> Iterator[Row]:
    entries = partial(_lines, text) if _is_lines(text) else _document(text, shape).__iter__
    fields = [shape.whole] if shape.whole else list(shape.fields.values())
    columns = {field: Column(field, decimal_point=True) for field in fields if not field.is_text}

    # As in a table, a late 25/03/2024 settles an early 01/02/2024.
    for _, value in entries() if columns else ():
        for key, member in value.items() if isinstance(value, dict) else ():
            if isinstance(member, str) and (field := shape.find(key)) in columns:
                columns[field].observe(member)

    for number, (place, value) in enumerate(entries(), 1):
        try:
            vet(value)
            row = Row(number, _fit(value, shape, columns))
        except BadValue as why:
            row = Row(number, None, f"{text.path}, {place}: {why}")
        yield row


def _is_lines(text: Text) -> bool:
    lines = (line.strip() for line in text.lines() if not line.isspace())
    first, second = next(lines), next(lines, "")
    # In one document an object follows only these marks, so a broken first line is survived.
    if second.startswith("{") and not first.endswith(("[", ":", ",")):
        return True
    if not second:
        return text.path.suffix.lower() in _LINES_SUFFIXES and not first.startswith("[")
    return not isinstance(_line(first), BadValue)


def _line(line: str) -> Json | BadValue:
    if len(line) > MAX_LINE:
        return BadValue(f"{TOO_LONG}. Shorten it.")
    try:
        return parse_json(line.rstrip(", \t\r\n"))
    except BadValue as why:
        return why


def _lines(text: Text) -> Iterator[tuple[str, Json]]:
    for number, line in enumerate(text.lines(), 1):
        if not line.isspace():
            yield f"line {number}", _line(line)


def _document(text: Text, shape: Shape) -> list[tuple[str, Json]]:
    source = text.start(MAX_DOCUMENT + 1)
    if len(source) > MAX_DOCUMENT:
        cause = f"the JSON document is larger than {MAX_DOCUMENT // MIB} MiB"
        raise unreadable(text.path, cause, "Save it as JSON Lines, which may be of any size.")
    try:
        values = list(_values(source))
    except json.JSONDecodeError as error:
        remedy = "Correct it; JSON has double quotes, no comments and no comma after a last item."
        raise unreadable(f"{text.path}, line {error.lineno}", fault(error), remedy) from None
    except RecursionError:
        raise unreadable(text.path, TOO_DEEP, "Flatten it.") from None
    items = _unwrap(values[0], text, shape) if len(values) == 1 else values
    return [(f"item {number}", item) for number, item in enumerate(items, 1)]


def _values(source: str) -> Iterator[Json]:
    """One value, or several in a row as jq prints them."""
    end = 0
    while (space := _SPACE.match(source, end)) and space.end() < len(source):
        value, end = DECODER.raw_decode(source, space.end())
        yield value


def _unwrap(document: Json, text: Text, shape: Shape) -> list[Json]:
    """An array's items, those of the array that an object wraps, or the one value."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    arrays = {
        key: value
        for key, value in document.items()
        if isinstance(value, list)
        and not shape.find(key)
        and (len(document) == 1 if not value else isinstance(value[0], dict))
    }
    # An object that fits the schema as well as its items do is itself the input.
    own = shape.matches(document)
    arrays = {k: v for k, v in arrays.items() if not own or shape.matches(v[0]) > own}
    if len(arrays) > 1:
        cause = f"the rows could be those in {' or '.join(map(shown, arrays))}"
        raise unreadable(text.path, cause, "Keep only one of these arrays.")
    return next(iter(arrays.values()), [document])


def _fit(value: Json, shape: Shape, columns: Mapping[Field, Column]) -> Json:
    if shape.whole:
        return _member(shape.whole, value, columns).get("")
    if not shape.fields:
        return value
    if not isinstance(value, dict):
        raise BadValue(f'this is not an object. Write {{"{next(iter(shape.fields))}": ...}}.')
    fitted: dict[str, Json] = {}
    for (key, member), field in zip(value.items(), shape.place(value, "key"), strict=True):
        try:
            fitted |= _member(field, member, columns) if field else {}
        except BadValue as why:
            raise BadValue(f"under {shown(key)}, {why}") from None
    return fitted


def _member(field: Field, value: Json, columns: Mapping[Field, Column]) -> dict[str, Json]:
    """JSON has types of its own, so only a string that should not be one is read as a cell."""
    if isinstance(value, str) and not field.is_text:
        return columns[field].read(value)
    if value is None and not field.required and field.kinds and "null" not in field.kinds:
        return {}
    return {field.name: value}
