import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import folkmoot
from folkmoot.v1.envelope_pb2 import Performative
from folkmoot.wire.content import MAX_BYTES, MAX_DEPTH, encode, pack, token, unpack
from folkmoot.wire.envelope import act, error_as_json, error_from

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text()
values = st.recursive(
    scalars | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def test_the_envelope_has_all_of_fipas_performatives():
    assert {act(value) for value in Performative.values() if value} == {
        *("accept-proposal", "agree", "cancel", "cfp", "confirm", "disconfirm", "failure"),
        *("inform", "inform-if", "inform-ref", "not-understood", "propagate", "propose", "proxy"),
        *("query-if", "query-ref", "refuse", "reject-proposal", "request", "request-when"),
        *("request-whenever", "subscribe"),
    }


@given(values)
def test_content_arrives_as_it_was_sent(value):
    assert unpack(pack(value)) == value


def test_the_order_of_keys_does_not_change_the_bytes():
    assert pack({"b": 1, "a": {"d": 2, "c": 3}}) == b'{"a":{"c":3,"d":2},"b":1}'


@pytest.mark.parametrize(
    ("fits", "too_much"),
    [("x" * (MAX_BYTES - 2), "x" * (MAX_BYTES - 1)), (nested(MAX_DEPTH), nested(MAX_DEPTH + 1))],
    ids=["size", "depth"],
)
def test_limits_hold_at_both_ends(fits, too_much):
    assert unpack(pack(fits)) == fits
    for refuse in (lambda: pack(too_much), lambda: unpack(encode(too_much))):
        with pytest.raises(folkmoot.FolkmootError) as refused:
            refuse()
        assert refused.value.code == "too_large"


@pytest.mark.parametrize("value", [2**64, {1: 2}, object(), "\ud800"])
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(folkmoot.FolkmootError, match="cannot be written as JSON"):
        pack(value)


def test_a_whole_number_is_never_rounded():
    assert unpack(b'[18446744073709551615, "99999999999999999999"]') == [2**64 - 1, "9" * 20]
    with pytest.raises(folkmoot.FolkmootError, match="64 bits"):
        unpack(b"[18446744073709551616]")


@given(st.text(), st.text())
def test_any_text_makes_a_safe_subject_token(first, second):
    assert token(first, second).isalnum()
    assert (token(first, second) == token(first + second, "")) == (second == "")


@given(values)
def test_any_content_reads_as_an_error_that_can_be_passed_on(value):
    assert unpack(pack(error_as_json(error_from(value)))).keys() == {
        "code",
        "message",
        "remedy",
        "data",
    }


def test_the_public_names_import_without_the_heavy_libraries():
    heavy = "{'torch', 'openai', 'cel', 'grpc', 'fastapi'}"
    code = f"from folkmoot import *; import sys; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
