import pytest
from pydantic import BaseModel, TypeAdapter

from folkmoot.models import Completion, parse_output
from folkmoot.wire.errors import Code, FolkmootError


class Verdict(BaseModel):
    score: float


def parse(text, kind=Verdict, finish_reason="stop"):
    return parse_output(Completion(text, "m", 1, 1, finish_reason, False), TypeAdapter(kind))


def reason(*args):
    with pytest.raises(FolkmootError) as caught:
        parse(*args)
    assert caught.value.code == Code.INVALID_OUTPUT
    return caught.value.message


@pytest.mark.parametrize(
    "text",
    [
        ' {"score": 2}\n',
        '```json\n{"score": 2}\n```',
        'Sure :-[\n```\n{"score": 2}\n```\nAnything else?',
        '```json\n{"score": 2}',
        'As [1] says of {this}, it\'s "fine": {"score": 2}. See [2].',
        'At first {"score": 1}, but finally {"score": 2}',
        '<think>```{"score": 1}``` or {</think>{"score": 2}',
        'Here: {"why": "a } or \\" or ```", "score": 2}',
        '{"why": "</think>", "score": 2}',
    ],
)
def test_json_is_found_among_other_words(text):
    assert parse(text) == Verdict(score=2)


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [("7", int, 7), ("```json\ntrue\n```", bool, True), ("These: [1, 2]", list[int], [1, 2])],
)
def test_any_type_can_be_asked_for(text, kind, value):
    assert parse(text, kind) == value


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "holds no JSON"),
        ("I cannot say.", "holds no JSON"),
        ('See [1]: {"score": "high"}', "score: Input should be a valid number"),
        ('{"score": NaN}', "not valid JSON"),
        ('{"draft": {"score": 1}}', "score: Field required"),
        ('{"a": oops, "draft": {"score": 1}}', "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
    ],
)
def test_the_reason_says_what_to_mend(text, words):
    assert words in reason(text)


def test_an_answer_that_was_cut_off_fails_even_if_it_parses():
    assert "cut off" in reason("12", int, "length")
