import json

import pytest

from folkmoot.rows import _json

ORDER = {"properties": {"text": {"type": "string"}, "n": {"type": "integer"}}, "required": ["text"]}
ROWS = [{"text": "é", "n": 1}, {"text": "b\u2028c", "n": 2}]
FIRST, SECOND = (json.dumps(row, ensure_ascii=False) for row in ROWS)

SAVED = {
    "array": json.dumps(ROWS),
    "indented": json.dumps(ROWS, indent=2),
    "wrapped": json.dumps({"count": 2, "errors": [], "data": ROWS}),
    "wrapped by hand": f'{{"data": [{FIRST},\n{SECOND}]}}',
    "lines": f"\n{FIRST}\r\n \r\n{SECOND}",
    "lines with commas": f"{FIRST},\n{SECOND},\n",
    "one after another": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "utf-16": f"{FIRST}\n{SECOND}\n".encode("utf-16"),
}


@pytest.mark.parametrize("schema", [ORDER, None], ids=["schema", "no schema"])
@pytest.mark.parametrize("name", ["data.json", "data.txt"])
@pytest.mark.parametrize("way", SAVED)
def test_json_reads_the_same_however_it_was_saved(read, way, name, schema):
    assert read(SAVED[way], schema, name) == ROWS


def test_an_object_that_fits_the_schema_is_not_a_wrapper(read):
    order = {"text": "a", "replies": [{"text": "b"}]}
    assert read(json.dumps(order), ORDER) == [order]


def test_inputs_need_not_be_objects(read):
    assert read('"a"\n"b"\n', {"type": "string"}, "data.jsonl") == ["a", "b"]
    assert read('[1, "2"]', {"type": "integer"}) == [1, 2]


def test_keys_and_strings_are_read_as_headers_and_cells_are(read):
    content = '[{"Text": "1", "N": "2", "more": "3"}, {"text": "", "n": null}]'
    assert read(content, ORDER) == [{"text": "1", "n": 2, "more": "3"}, {"text": ""}]


def test_a_later_row_settles_an_ambiguous_date(read):
    schema = {"properties": {"due": {"type": "string", "format": "date"}}}
    assert read('{"due": "1/2/2024"}\n{"due": "25/3/2024"}', schema)[0] == {"due": "2024-02-01"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a"', "broken at the end"),
        ("oops", "broken at 'oops'"),
        ('{"n": 1}', "no key is named 'text'"),
        ("[1]", "not an object"),
        ('{"text": "a", "text": "b"}', "two keys are named 'text'"),
        ('{"text": "a", "n": NaN}', "finite"),
        ('{"text": "a", "n": ' + "9" * 5000 + "}", "64 bits"),
        ('{"text": "\\ud800"}', "damaged"),
        ('{"text": "' + "a" * 2**20 + '"}', "512 KiB"),
        ('{"text": "' + "a" * 9 * 2**20 + '"}', "4 MiB"),
        ('{"text": ' + "[" * 64 + "]" * 64 + "}", "64 levels"),
        ("[" * 100_000 + "]" * 100_000, "64 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_spoils_only_itself(read, line, cause):
    early, first, late, second = read(f"{line}\n{FIRST}\n{line}\n{SECOND}\n", ORDER, "data.jsonl")
    assert [first, second] == ROWS
    assert early.startswith("line 1: ")
    assert late.startswith("line 3: ")
    assert cause in late


def test_a_bad_item_spoils_only_itself(read):
    problem, second = read(f'[{{"text": "a", "n": "many"}}, {SECOND}]', ORDER)
    assert problem.startswith("item 1: under 'n', 'many'")
    assert second == ROWS[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"[\n{FIRST},\n{SECOND}", "line 3: the JSON is broken at the end"),
        (f'{{"old": [{FIRST}], "new": [{SECOND}]}}', "'old' or 'new'"),
        ("[" * 100_000, "64 levels"),
        ("[]", "no data rows"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_document_is_refused(refusal, content, cause):
    assert cause in refusal(content, ORDER, "data.json")


def test_only_a_document_is_limited_in_size(read, refusal, monkeypatch):
    monkeypatch.setattr(_json, "MAX_DOCUMENT", 10)
    assert "larger than" in refusal(SAVED["array"])
    assert read(SAVED["lines"]) == ROWS
