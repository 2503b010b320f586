import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms.agreement import Voice, camps, entropy
from folkmoot.mechanisms.evidence import cited, fresh
from folkmoot.mechanisms.positions import clipped, contradicts, last_number
from folkmoot.wire.content import encode


def test_four_equal_readings_are_two_bits():
    assert entropy([Fraction(1, 4)] * 4) == 2
    assert entropy([Fraction(1)]) == 0


@given(st.lists(st.integers(1, 64), min_size=1, max_size=9))
def test_entropy_agrees_with_floating_point(counts):
    shares = [Fraction(each, sum(counts)) for each in counts]
    assert entropy(shares) == pytest.approx(-sum(p * math.log2(p) for p in shares), abs=0.00051)


@given(st.lists(st.sampled_from([b"a", b"b", b"c"]), min_size=2, max_size=6), st.integers(1, 99))
def test_more_keys_change_no_count(positions, keys):
    voices = [Voice(position, f"owner{n}") for n, position in enumerate(positions)]

    def counted(voices):
        return [(camp.members[0], camp.votes, camp.share) for camp in camps(voices)]

    assert counted(voices) == counted(voices + [voices[-1]] * keys)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("so $1,234.50.", 1234.5),
        ("8-3", 3),
        ("it is -$4", -4),
        ("1, 2,3", 3),
        ("3/4 of it", 0.75),
        ("**42.0**", 42),
        ("pi is 3.14159265358979323846", math.pi),
        ({"b": 5, "a": "9", "c": True}, 5),
        ("none", None),
        ("9" * 5000, None),
    ],
)
def test_the_last_number(text, number):
    assert last_number(text) == number


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        ("paid", "not paid", True),
        ("It can't be done.", "It can be done", True),
        ("Yes.", "no", True),
        ({"sum": 1, "a": 0}, {"sum": 2}, True),
        ("It was never paid", "It was not paid", False),
        ("paid", "settled", False),
        ({"a": 1}, {"b": 2}, False),
    ],
)
def test_contradiction_is_not_unlikeness(one, other, found):
    assert contradicts(one, other) is contradicts(other, one) is found


@pytest.mark.parametrize(
    ("answer", "new"),
    [
        ("6 x 7 = 42, and 1 / 3 = 0.33", ["6 x 7 = 42", "1 / 3 = 0.33"]),
        ("2 + 2 = 4 and 2 + 3 = 6 and 1 / 0 = 0", []),
        ("2 * 2 = 4", ["2 * 2 = 4"]),
        ("**Evidence:** 1 + 2 + 3 = 6", ["1 + 2 + 3 = 6"]),
        ("See https://example.com/a.", ["https://example.com/a."]),
        ("Source: everyone knows", []),
        ({"evidence": ["the receipt", "", "The log!"], "why": "1 + 1 = 2"}, ["the receipt"]),
    ],
)
def test_what_counts_as_new_evidence(answer, new):
    assert fresh(cited(answer), ["By the log, 2 + 2 = 4."], 42) == new


@given(st.text(min_size=50))
def test_a_clipped_value_is_short(text):
    assert len(encode(clipped(text, 40))) < 100
