import pytest
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict, ParseDict
from hypothesis import example, given
from hypothesis import strategies as st

from folkmoot.wire.parts import parts_of, value_of

KEYS = st.sampled_from(["parts", "text", "data", "raw", "é"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)
TICKET = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 1


@given(VALUES)
@example(nested(24))
@example(nested(60))
@example({"parts": [{"raw": "not base64"}]})
@example({"parts": [{"text": "a"}]})
@example({"parts": [{"text": "a"}, {"url": "file:a", "filename": "a"}]})
def test_any_value_crosses_a2a_unchanged(value):
    task = ParseDict({"task": {"artifacts": [{"parts": parts_of(value)}]}}, pb.StreamResponse())
    arrived = pb.StreamResponse.FromString(task.SerializeToString()).task.artifacts[0].parts

    assert value_of([MessageToDict(part) for part in arrived]) == value


@pytest.mark.parametrize(
    ("parts", "schema", "value"),
    [
        ([{"text": "a"}, {"text": "b"}], None, "a\nb"),
        ([{"text": "42"}], None, "42"),
        ([{"text": "42"}], {"type": "integer"}, 42),
        ([{"text": "42"}], TICKET, {"text": "42"}),
        ([{"text": '{"text": "a"}'}], TICKET, {"text": "a"}),
        ([{"text": "see"}, {"data": {"text": "a"}}], TICKET, {"text": "a"}),
        ([{"text": "see"}, {"data": 1.0}], None, {"parts": [{"text": "see"}, {"data": 1}]}),
    ],
)
def test_a_schema_says_how_to_read_parts(parts, schema, value):
    assert repr(value_of(parts, schema)) == repr(value)
