import csv
import json

import pytest

from folkmoot import FolkmootError
from folkmoot.rows import write_rows


def result(row, input, output=None, error=None):
    state = "failed" if error else "done"
    return {
        "row": row,
        "task": "t",
        "state": state,
        "input": input,
        "output": output,
        "error": error,
    }


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_fields_are_columns_however_late_they_first_come(tmp_path):
    path = tmp_path / "out.csv"
    with write_rows(path) as write:
        write(result(1, {"text": 'a,\r\n"é"'}, error="no"))
        assert len(table(path)) == 1
        write(result(2, {"text": "b"}, {"n": -1, "tags": ["x"], "ok": True}))
    first, second = table(path)
    assert path.read_text().count("\ufeff") == 1
    assert path.read_bytes().startswith(b"\xef\xbb\xbfrow,task,state,input.text,output.n,")
    assert (first["input.text"], first["output.n"], first["error"]) == ('a,\r\n"é"', "", "no")
    assert list(second.values())[4:] == ["-1", '["x"]', "true", ""]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\tx", "\r=1", "  =1"])
def test_text_is_never_a_formula(tmp_path, text):
    with write_rows(tmp_path / "out.csv") as write:
        write(result(1, {text: text}, text, text))
        write(result(2, {"new": "-2.5"}))
    first, second = table(tmp_path / "out.csv")
    assert {first[f"input.{text}"], first["output"], first["error"]} == {f"'{text}"}
    assert second["input.new"] == "-2.5"


def test_an_earlier_file_is_replaced_only_by_a_result(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("earlier")
    with write_rows(path) as write:
        assert path.read_text() == "earlier"
        write(result(1, "=1"))
    assert json.loads(path.read_text()) == result(1, "=1")


def test_another_format_is_refused(tmp_path):
    with pytest.raises(FolkmootError, match=r"\.csv or \.jsonl"), write_rows(tmp_path / "a.xlsx"):
        pass
