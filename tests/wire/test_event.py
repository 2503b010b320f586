import json
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from folkmoot import FolkmootError
from folkmoot.wire.event import STRUCTURED, from_batch, from_json, from_message

TEXT = st.text(min_size=1, max_size=20)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(max_size=10),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
NAMES = "specversion id source type time subject datacontenttype dataschema data data_base64 x"
GOOD = {"specversion": "1.0", "id": "1", "source": "/", "type": "t"}


@given(id=TEXT, source=TEXT, type=TEXT, extension=TEXT, data=VALUES)
def test_every_mode_gives_the_same_event(id, source, type, extension, data):
    attributes = {"specversion": "1.0", "id": id, "source": source, "type": type, "x": extension}
    whole = {**attributes, "data": data}
    headers = {f"ce-{name}": quote(value) for name, value in attributes.items()}
    assert from_message(headers, json.dumps(data).encode()).fields == whole
    assert from_message({"content-type": STRUCTURED}, json.dumps(whole).encode()).fields == whole
    assert [each.fields for each in from_batch(json.dumps([whole]).encode())] == [whole]


@given(st.dictionaries(st.sampled_from(NAMES.split()), VALUES, max_size=3))
def test_any_attribute_is_read_or_refused_by_name(changed):
    try:
        assert from_json(GOOD | changed).id == (GOOD | changed)["id"]
    except FolkmootError as error:
        assert any(name in error.message for name in changed)


@given(
    kind=st.sampled_from(["text/plain", "application/json", "image/png", "a+xml", ""]),
    charset=st.sampled_from(["utf-16", "idna", "hex", "unicode_escape", "utf-7"])
    | st.text(max_size=8),
    body=st.binary(max_size=12),
)
def test_any_body_is_read_or_refused(kind, charset, body):
    headers = {f"ce-{name}": value for name, value in GOOD.items()}
    try:
        event = from_message(headers | {"content-type": f"{kind}; charset={charset}"}, body)
    except FolkmootError as error:
        assert error.code in ("malformed", "invalid_input")
    else:
        assert "data" in event.fields
