import pytest

from folkmoot.rows import read_rows
from folkmoot.wire.errors import Code, FolkmootError


@pytest.fixture
def read(tmp_path):
    """Reads some content as a file, and gives each row's value or else its problem."""

    def read(content, schema=None, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        rows = list(read_rows(path, schema))
        assert [row.number for row in rows] == list(range(1, len(rows) + 1))
        assert all(row.value is None for row in rows if row.problem)
        return [row.problem.removeprefix(f"{path}, ") or row.value for row in rows]

    return read


@pytest.fixture
def refusal(tmp_path):
    """Why some content is refused before its first row."""

    def refusal(content, schema=None, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with pytest.raises(FolkmootError) as caught:
            next(read_rows(path, schema))
        assert caught.value.code == Code.INVALID_INPUT
        assert str(path) in caught.value.message
        assert caught.value.remedy
        return caught.value.message

    return refusal
