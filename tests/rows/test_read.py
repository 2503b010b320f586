import csv
import io
import json
import os
import threading
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from folkmoot.rows import Row, read_rows
from folkmoot.wire.errors import FolkmootError

quick = settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
KINDS = {
    "text": {"type": "string"},
    "count": {"type": "integer"},
    "urgent": {"type": "boolean"},
    "due": {"type": "string", "format": "date"},
}
SCHEMA = {"properties": KINDS, "required": list(KINDS)}
inputs = st.lists(
    st.fixed_dictionaries(
        {
            "text": st.text(
                st.sampled_from(",;\t|\"'\r\n {[aé€") | st.characters(categories=["L"])
            ),
            "count": st.integers(-(2**63), 2**63),
            "urgent": st.booleans(),
            "due": st.dates().map(str),
        }
    ),
    min_size=1,
    max_size=5,
)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


@quick
@given(
    inputs, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), encodings
)
def test_any_table_comes_back_as_it_was_written(read, rows, separator, quoting, encoding):
    writer = csv.DictWriter(content := io.StringIO(), KINDS, delimiter=separator, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    assert read(content.getvalue().encode(encoding), SCHEMA) == rows


@quick
@given(inputs, st.booleans(), st.sampled_from([SCHEMA, None]), encodings)
def test_any_json_comes_back_as_it_was_written(read, rows, as_lines, schema, encoding):
    lines = [json.dumps(row, ensure_ascii=False) for row in (rows if as_lines else [rows])]
    assert read("\n".join(lines).encode(encoding), schema) == rows


PIECES = [*(bytes([byte]) for byte in b'",;\t\r\n {}[]:1\0\xe9'), b"text", b"sep=", b"\xff\xfe"]


@settings(quick, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)), st.sampled_from([SCHEMA, {"type": "integer"}, None]))
def test_any_bytes_give_rows_or_a_refusal(read, pieces, schema):
    for name in ("data.csv", "data.jsonl"):
        with suppress(FolkmootError):
            read(b"".join(pieces), schema, name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \n,,\n", "empty"),
        (b"text,team\n", "no data rows"),
        (bytes(range(256)), "not text"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\xd0\xcf\x11\xe0", "Office file"),
        (b"<!DOCTYPE html>\n<p>Log in", "HTML"),
        (b"```csv\ntext\na\n```\n", "fence"),
    ],
)
def test_a_file_that_holds_no_rows_says_what_it_is(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "directory")])
def test_a_path_that_is_no_file_is_refused(tmp_path, name, cause):
    with pytest.raises(FolkmootError, match=cause):
        next(read_rows(tmp_path / name))


def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=("text\na\n",), daemon=True).start()
    assert list(read_rows(pipe)) == [Row(1, {"text": "a"})]


@pytest.mark.parametrize(("header", "line"), [("text,n\n", "%s,1\n"), ("", '{"text": "%s"}\n')])
def test_memory_does_not_grow_with_the_file(tmp_path, header, line):
    def peak(count):
        path = tmp_path / "data"
        path.write_text(header + line % ("word " * 40) * count)
        tracemalloc.start()
        try:
            assert sum(not row.problem for row in read_rows(path)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.5 * peak(1_000)
