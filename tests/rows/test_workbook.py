import io
from datetime import date, datetime

import openpyxl

from folkmoot.rows import _workbook

TICKET = {"properties": {"text": {"type": "string"}}, "required": ["text"]}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_the_table_is_found_past_notes_titles_and_margins(read):
    table = [["Tickets"], [], [None, "text", "team"], [None, "a", "b"], [], [None, "c"]]
    content = saved(workbook(Notes=[["Read me"], ["Made in March"]], Data=table))
    for schema in (TICKET, None):
        assert read(content, schema) == [{"text": "a", "team": "b"}, {"text": "c", "team": ""}]


def test_a_hidden_sheet_is_passed_over(read):
    book = workbook(Old=[["text"], ["old"]], New=[["text"], ["new"]])
    book["Old"].sheet_state = "hidden"
    assert read(saved(book), TICKET) == [{"text": "new"}]


def test_cells_stay_text_unless_the_schema_says_otherwise(read):
    cells = [1.234, 0.1 + 0.2, True, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), 501]
    book = workbook(Data=[list("abcdef"), cells])
    book["Data"]["F2"].number_format = "00000"
    texts = ["1.234", "0.3", "true", "2024-02-01", "2024-02-01T09:30:00", "00501"]
    assert list(read(saved(book))[0].values()) == texts

    kinds = {"a": {"type": "number"}, "c": {"type": "boolean"}, "f": {"type": "integer"}}
    schema = {"properties": kinds, "additionalProperties": False}
    assert read(saved(book), schema) == [{"a": 1.234, "c": True, "f": 501}]


def test_an_error_spoils_its_row_unless_its_column_is_dropped(read):
    content = saved(workbook(Data=[["text", "sum"], ["#N/A", 1], ["a", "#REF!"]]))
    assert read(content, TICKET | {"additionalProperties": False}) == [
        "sheet 'Data', row 2: under 'text', the cell holds the error #N/A. Correct it.",
        {"text": "a"},
    ]


def test_an_empty_cut_or_huge_workbook_is_refused(refusal, monkeypatch):
    content = saved(workbook())
    assert "no data rows" in refusal(content)
    assert "not a sound xlsx" in refusal(content[:500])
    monkeypatch.setattr(_workbook, "MAX_WORKBOOK", 100)
    assert "unpacks to more than" in refusal(content)
