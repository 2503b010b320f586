import pytest

TICKET = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
PLAIN = "text,team\nLost card,cards\nCafé £5,fees\n"
ROWS = [{"text": "Lost card", "team": "cards"}, {"text": "Café £5", "team": "fees"}]
either_schema = pytest.mark.parametrize("schema", [TICKET, None], ids=["schema", "no schema"])

SAVED = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "declared separator": "sep=^\r\n" + PLAIN.replace(",", "^"),
    "space after separator": 'text, team\nLost card, "cards"\nCafé £5, fees\n',
    "all quoted": '"text";"team"\n"Lost card";"cards"\n"Café £5";"fees"',
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "empty rows": "\n" + PLAIN.replace("\n", "\n  \n,\n"),
    "empty columns": ",text,,team,\n,Lost card,,cards,\n,Café £5,,fees,\n",
    "title": "Tickets for March\n\n" + PLAIN,
    "padded title": "Tickets;\n;\n" + PLAIN.replace(",", ";"),
    "export notes": "# Source: helpdesk\nExported:,today\n" + PLAIN,
    **{
        encoding: PLAIN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
}


@either_schema
@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, way, schema):
    assert read(SAVED[way], schema) == ROWS


@pytest.mark.parametrize("name", ["data.CSV", "data.tsv", "data.json", "data.xlsx", "data"])
def test_the_extension_does_not_matter(read, name):
    assert read(PLAIN, name=name) == ROWS


def test_text_is_kept_exactly(read):
    [row] = read('text,zip\n"\n He said ""no"",\r\ntwice ",007\n', TICKET)
    assert row == {"text": '\n He said "no",\r\ntwice ', "zip": "007"}


@either_schema
@pytest.mark.parametrize("title", ["", "Tickets for March\n\n"])
def test_one_column_keeps_its_commas_and_semicolons(read, schema, title):
    texts = ["Hello, where is it", "Well, no; sorry", '"Pending", it says', "Yes, please"]
    content = title + "\n".join(["text", *texts, '"Quoted, and\nlong"'])
    assert read(content, schema) == [{"text": text} for text in [*texts, "Quoted, and\nlong"]]


def test_commas_in_text_do_not_outvote_the_separator(read):
    assert read("Name, in full;age\nDoe, J, Jr;40\nRoe;50\n")[1] == {
        "Name, in full": "Roe",
        "age": "50",
    }


def test_headers_match_fields_however_they_are_spelled(read):
    schema = {"properties": {"order_id": {}, "dueDate": {}}}
    content = " ORDER-ID ,Due date, My Note \n1,2,3\n"
    assert read(content, schema) == [{"order_id": "1", "dueDate": "2", "My Note": "3"}]
    assert read(content, schema | {"additionalProperties": False}) == [
        {"order_id": "1", "dueDate": "2"}
    ]


def test_a_column_without_a_name_is_kept_by_its_position(read):
    assert read(",text\n0,a\n", TICKET) == [{"column 1": "0", "text": "a"}]


def test_an_input_that_is_not_an_object_is_the_one_column(read, refusal):
    assert read("n\n1\n2\n", {"type": "integer"}) == [1, 2]
    assert "2 columns" in refusal(PLAIN, {"type": "string"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"Hi, there,cards", "has 3 cells"),
        (b"Hi", "only 1 of"),
        (b'"Hi" there,cards', "closing double quote"),
        (b"caf\xe9,cards", "damaged character"),
        ("é".encode() * (256 * 1024 + 1) + b",cards", "512 KiB"),
    ],
    ids=["long", "short", "quote", "byte", "size"],
)
def test_a_bad_row_is_placed_and_reading_goes_on(read, line, cause):
    first, problem, last = read(
        b"text,team\nLost card,cards\n\n%b\nCaf\xc3\xa9 \xc2\xa35,fees" % line
    )
    assert [first, last] == ROWS
    assert problem.startswith("line 4: ")
    assert cause in problem


def test_a_last_row_of_totals_is_not_an_input(read):
    assert "totals" in read("text,fee\na,1\nb,2\nTotal,3\n")[-1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("body,team\na,b\n", "line 1: no column is named 'text'; found 'body', 'team'"),
        ("text,Text\na,b\n", "two columns are named 'text'"),
        ("text,team\n" + "a,b\n" * 99 + '"c,d\ne,f\n', "line 101: a double quote is never closed"),
        ('text,team\n"a,b\nc,d\n"e, f",g\n', "line 2: a double quote is never closed"),
        ('text,team\na,b\n"' + "c,d\n" * 2**21, "line 3: a double quote is never closed"),
        ("text\n" + "a" * 5 * 2**20, "line 2: the line is longer than 4 MiB"),
        ("\n".join(["text", "Позвоните"]).encode("cp1251"), "encoding"),
        ("text\nzgubiłem kartę\n".encode("cp1250"), "encoding"),
        ("text\nabc\n".encode("utf-16")[:-1], "cut short"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_table_is_refused_before_its_first_row(refusal, content, cause):
    assert cause in refusal(content, TICKET)
