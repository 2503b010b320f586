import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import FolkmootError
from folkmoot.flow.expressions import holds, render

VARIABLES = {"input": {"n": 2, "text": "a\0é", "map": dict.fromkeys("qwertyuiop", 1)}}
VARIABLES["input"] |= {"list": [1], "nothing": None}


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("${input.n}", 2),
        ("${input.n} and ${[1, null]}", "2 and [1,null]"),
        ("${input.text}", "a\0é"),
        ("${{'a': {'b': '}'}}.a}", {"b": "}"}),
        ("$${input.n} costs $5", "${input.n} costs $5"),
        ({"k": ["${input.n < 2.5}", 3]}, {"k": [True, 3]}),
        ("${input.map.map(k, k)}", sorted("qwertyuiop")),
        ("${input.map.filter(k, k > 't')}", ["u", "w", "y"]),
        ("${'.map(' + 'A'.lowerAscii()}", ".map(a"),
        ("${math.greatest(input.n, 7)}", 7),
        ("${input.map.size() + input['n']}", 12),
        ("${has(input.none) ? 1 : input.map.q}", 1),
        ("", ""),
    ],
)
def test_templates_are_filled_in(template, value):
    assert render(template, VARIABLES) == value


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("${input.nope}", "has no field 'nope'"),
        ("${input.n.months}", "input.n is a number, so it has no field 'months'"),
        ("${input.map.q + input.text.a.b}", "input.text is text, so it has no field 'a'"),
        ("${input.list.first}", "input.list is a list, so it has no field 'first'"),
        ("${has(input.nothing.a)}", "input.nothing is null, .* input.nothing != null"),
        ("${input.nothing == null ? 2 * 1.5 : input.nothing.a}", "does not mix types"),
        ("${1 +}", "is not CEL"),
        ("${input.n", "never closed"),
        ("${1 / 0}", "division by zero"),
        ("${0.0 / 0.0}", "no finite number"),
        ("${b'x'}", "not JSON"),
    ],
)
def test_a_bad_expression_says_what_is_wrong(template, reason):
    with pytest.raises(FolkmootError, match=reason):
        render(template, VARIABLES)


@pytest.mark.parametrize("macro", ["all", "exists", "exists_one"])
def test_a_walk_over_a_map_has_one_outcome_even_if_some_keys_fail(macro):
    def outcome():
        try:
            variables = {"input": {"a": 2, "b": None, "c": 0}}
            return render(f"${{input.{macro}(k, input[k] > 1)}}", variables)
        except FolkmootError as error:
            return error.code

    assert len({outcome() for _ in range(50)}) == 1


def test_a_condition_must_be_true_or_false():
    with pytest.raises(FolkmootError, match="not true or false"):
        holds("${input.n}", VARIABLES)


@given(st.text() | st.just("${input}"))
def test_any_text_passes_through_untouched(text):
    assert render("[${input}]", {"input": text}) == f"[{text}]"
