"""`hide` on a step."""

import pytest
from assembly import Assembly
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from folkmoot.flow.steps.step import parse_step
from folkmoot.mechanisms.swapping import WORDS, Attribute, hide, pairs_in
from folkmoot.wire.content import digest, encode

GENDER = Attribute("gender", ["female", "male"], pairs_in(WORDS["gender"]))
APPLICANT = {"Gender": "female", "about": {"age": 61, "note": "She pays her rent."}, "income": 9}
WITHOUT = {
    "Gender": "<HIDDEN>",
    "about": {"age": None, "note": "<HIDDEN> pays <HIDDEN> rent."},
    "income": 9,
}


def fail(_):
    raise RuntimeError


def run(*steps):
    """The flow's output, and all that was sent to the agent that decides."""
    agents = {
        "judge": ("bank", {"decide": lambda case: case}),
        "clerk": ("office", {"look_up": lambda _: APPLICANT, "fail": fail}),
    }
    moot = Assembly({"f": {"steps": list(steps)}}, agents)
    output = moot.run("f", APPLICANT).value
    sent = [each.value for each in moot.sent if each.envelope.recipient == "judge"]
    assert sent
    return output, encode(sent).decode()


def test_fields_and_words_are_hidden_from_that_step_alone():
    steps = {"id": "blind", "ask": "decide", "hide": ["gender", "age"]}, {"ask": "decide"}
    output, _ = run(*steps, {"value": ["${steps.blind}", "${input}"]})
    assert output == [WITHOUT, APPLICANT]


@pytest.mark.parametrize(
    "step",
    [
        {"ask": "decide", "with": {"g": "${input.Gender}", "text": "Aged ${input.about.age}"}},
        {"ask": "fail", "catch": {"ask": "decide"}},
        {"parallel": {"ask": "decide"}, "over": "${[input, input]}"},
        {"steps": [{"id": "file", "ask": "look_up"}, {"ask": "decide", "with": "${steps.file}"}]},
        {"steps": [{"id": "a", "ask": "look_up"}, {"ask": "decide", "with": "${steps.a.about}"}]},
        {"review": "look_up", "critic": "decide", "rounds": 1},
    ],
)
def test_no_road_inside_the_step_leads_round_it(step):
    def leaked(step):
        _, sent = run(step)
        return [word for word in ("female", "She", "61") if word in sent]

    assert leaked(step)
    assert not leaked({**step, "hide": ["gender", "age"]})


def test_a_role_in_a_pattern_is_not_told_in_its_brief():
    critic = {"ask": "decide", "hide": "gender"}
    _, sent = run({"review": "look_up", "critic": critic, "rounds": 1})
    assert "income" in sent
    assert "female" not in sent


_TEXT = st.lists(st.sampled_from([*GENDER.words, "HER", "the", "shed", ",", "'s", "$5"])).map(
    " ".join
)


@given(st.sampled_from(GENDER.values), _TEXT)
def test_twins_cannot_be_told_apart_once_hidden(value, text):
    case = {"people": [{"gender": value, "note": text}]}
    hidden = hide(frozenset({"gender"}), case)
    assert hidden == hide(frozenset({"gender"}), GENDER.twin(case, "1"))
    assert hidden == hide(frozenset({"gender"}), hidden)
    assert hidden["people"][0]["note"].count("shed") == text.count("shed")


def test_the_words_stay_as_released_so_that_old_tasks_verify():
    assert digest(encode(WORDS)).hex()[:16] == "494095a12ef2e8db"


@pytest.mark.parametrize("name", ["gender, age", "applicant.gender", "${input.gender}"])
def test_a_name_that_could_match_no_field_is_a_mistake(name):
    with pytest.raises(ValidationError, match="name each field alone"):
        parse_step({"ask": "decide", "hide": name})
