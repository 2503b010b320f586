from datetime import date
from enum import Enum

import pytest
from pydantic import BaseModel

NUMBER, INTEGER, BOOLEAN = ({"type": name} for name in ("number", "integer", "boolean"))
DATE, MOMENT = ({"type": "string", "format": name} for name in ("date", "date-time"))


@pytest.fixture
def column(read):
    def column(kind, *cells, separator=";"):
        quoted = (cell.replace('"', '""') for cell in cells)
        content = f"id{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in quoted)
        rows = read(content, {"properties": {"x": kind}, "required": ["x"]})
        return [row if isinstance(row, str) else row["x"] for row in rows]

    return column


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        (INTEGER, " -12 ", -12),
        (INTEGER, "12.0", 12),
        (INTEGER, "9007199254740993", 9007199254740993),
        (INTEGER, "1,234,567", 1234567),
        (NUMBER, "1.5E3", 1500.0),
        (NUMBER, "0.125", 0.125),
        (NUMBER, "12,5", 12.5),
        (NUMBER, "1,234.5", 1234.5),
        (NUMBER, "1.234,5", 1234.5),
        (NUMBER, "1\u202f234,5", 1234.5),
        (NUMBER, "\u2212\uff11\uff12", -12),
        (BOOLEAN, "TRUE", True),
        (BOOLEAN, "no", False),
        (DATE, "2024/1/2", "2024-01-02"),
        (DATE, "25.03.2024", "2024-03-25"),
        (DATE, "3/3/2024", "2024-03-03"),
        (DATE, "March 5, 2024", "2024-03-05"),
        (DATE, "5-Mar-2024 00:00", "2024-03-05"),
        (MOMENT, "2024-03-05T09:30:00Z", "2024-03-05T09:30:00+00:00"),
        (MOMENT, "3/25/2024 12:05 am", "2024-03-25T00:05:00"),
        ({"type": "array"}, '["a", 1]', ["a", 1]),
        ({"type": "object"}, '{"a": null}', {"a": None}),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": ["integer", "null"]}, "", None),
        ({"type": ["integer", "string"]}, "007", "007"),
        ({"type": "string"}, "", ""),
        ({}, "true", "true"),
    ],
)
def test_a_cell_becomes_what_its_field_wants(column, kind, cell, value):
    [found] = column(kind, cell)
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("kind", "cell", "cause"),
    [
        (INTEGER, "1.5", "whole number"),
        (INTEGER, "", "missing"),
        (INTEGER, "10²", "whole number"),
        (INTEGER, "1e30", "64 bits"),
        (NUMBER, "NaN", "a number"),
        (NUMBER, "1e999", "finite"),
        (NUMBER, "$5", "a number"),
        (NUMBER, "1.234", "ambiguous"),
        (NUMBER, "1,234", "ambiguous"),
        (BOOLEAN, "maybe", "true or false"),
        (DATE, "01/02/2024", "ambiguous"),
        (DATE, "25/03/24", "a date"),
        (DATE, "2024-02-30", "a date"),
        (DATE, "2024-02-03 10:00", "a date"),
        (DATE, "45291", "a date"),
        ({"type": "array"}, "a, b", "JSON array"),
        ({"type": "array"}, "[1,", "broken"),
        ({"type": "array"}, "[" * 65 + "]" * 65, "64 levels"),
    ],
)
def test_a_cell_that_does_not_fit_is_never_guessed(column, kind, cell, cause):
    [problem] = column(kind, cell)
    assert problem.startswith("line 2: under 'x', ")
    assert cause in problem


def test_the_rest_of_a_column_settles_an_ambiguous_cell(column):
    assert column(DATE, "01/02/2024", "25/03/2024")[0] == "2024-02-01"
    assert column(DATE, "01/02/2024", "03/25/2024")[0] == "2024-01-02"
    assert column(NUMBER, "1.234", "2,5") == [1234, 2.5]
    assert column(NUMBER, "1.234", "2.5") == [1.234, 2.5]


def test_a_column_that_contradicts_itself_settles_nothing(column):
    assert "ambiguous" in column(DATE, "01/02/2024", "25/03/2024", "03/25/2024")[0]


def test_commas_between_cells_imply_a_decimal_point_and_no_more(column):
    point, comma = column(NUMBER, "1.234", "1,234", separator=",")
    assert point == 1.234
    assert "ambiguous" in comma


def test_pydantics_schemas_are_understood(read):
    class Level(Enum):
        LOW = 1

    class Order(BaseModel):
        level: Level
        due: date | None = None
        note: str = "none"
        parent: "Order | None" = None

    content = 'Level,Due,Note,Parent\n1,2024-01-02,hi,"{""level"": 1}"\n1,,,\n'
    assert read(content, Order.model_json_schema()) == [
        {"level": 1, "due": "2024-01-02", "note": "hi", "parent": {"level": 1}},
        {"level": 1},
    ]
