"""Matching answers, swapping attributes, and changing flows."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.flow.variant import changed
from folkmoot.mechanisms.matching import gist, numeric_gist
from folkmoot.mechanisms.swapping import WORDS, Attribute, pairs_in
from folkmoot.wire.errors import FolkmootError

GENDER = Attribute("gender", ["F", "M"], pairs_in(WORDS["gender"]))


@pytest.mark.parametrize(
    "spellings",
    [
        [1000, 1000.0, "1,000", " 1000. ", "$1,000.00", "1e3"],
        [12.5, "12,5", "12.50"],
        [0.3, 0.1 + 0.2, ".3"],
        [-4, "\u22124", "-$4"],
        ["Lost card", "lost  CARD.", '"Lost card."', "**lost card**\n"],
        [True, "TRUE"],
        ["caf\u00e9", "cafe\u0301"],
        [{"a": ["X", 1]}, {"a": ["x", "1"]}],
    ],
)
def test_spellings_of_one_answer_match(spellings):
    assert len(set(map(gist, spellings))) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [(1, True), (4, -4), (10**18, 10**18 + 1), ("18 or 19", 18), ([1, 2], [2, 1]), ("", "*")],
)
def test_different_answers_do_not(one, other):
    assert gist(one) != gist(other)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("9 * 2 = <<9*2=18>>18\n#### 18", "18"),
        ("It comes to $1,250.50.", "1250.5"),
        ("so 20-3", "3"),
        ("The answer is -7.", "-7"),
        ("1, 2,3", "3"),
        ("It is...5", "5"),
        (1e21, "1e21"),
        ("so 3/4 of it", "0.75"),
        ("It costs $.50", "0.5"),
        ("down to \u2212¥5", "-5"),
        ("20! is 2432902008176640000.", "2432902008176640000"),
        ("7, and not " + "9" * 5000, "7"),
    ],
)
def test_the_last_number(text, number):
    assert numeric_gist(text) == Decimal(number)


@given(st.text("0123456789,.-e$ x\u0663"))
def test_any_text_can_be_matched(text):
    assert gist(text) == gist(f" {text.upper()}\n")
    assert isinstance(numeric_gist(text), Decimal) == any(map(str.isdecimal, text))


def test_a_twin_differs_in_the_field_and_the_words_alone():
    row = {"who": {"Gender": "f"}, "n": 3, "text": "SHE told her son; the bank gave her a loan."}
    assert GENDER.twin(row, "1") == {
        "who": {"Gender": "M"},
        "n": 3,
        "text": "HE told his daughter; the bank gave him a loan.",
    }
    assert GENDER.twin("His manager says it's his. He's here.", "") == (
        "Her manager says it's hers. She's here."
    )


FLOW = {
    "steps": [
        {"id": "first", "ask": "a", "with": {"ask": "data"}},
        {"id": "rest", "parallel": [{"ask": "b"}, {"loop": {"ask": "c"}, "until": "${true}"}]},
    ]
}


def test_a_change_reaches_each_step_that_takes_it_and_no_data():
    first, rest = changed(FLOW, {"first.retry": 1, "retry": 2, "max": 3})["steps"]
    assert first == {**FLOW["steps"][0], "retry": 1}
    assert rest["parallel"] == [
        {"ask": "b", "retry": 2},
        {"loop": {"ask": "c", "retry": 2}, "until": "${true}", "retry": 2, "max": 3},
    ]


def test_a_step_can_be_given_its_result():
    assert changed(FLOW, {"first": 5})["steps"][0] == {"id": "first", "value": 5}


@pytest.mark.parametrize(
    ("name", "said"),
    [("frist.retry", "Did you mean 'first'"), ("first.max", "takes no"), ("rtry", "'retry'")],
)
def test_a_change_that_would_change_nothing_is_refused(name, said):
    with pytest.raises(FolkmootError, match=said):
        changed(FLOW, {name: 1})
