import pytest
from assembly import Assembly
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot.audit.marking import marks_for
from folkmoot.cli.auditing.marks import consequences
from folkmoot.protocols.feedback import Feedback, Outcome, agrees
from folkmoot.v1.envelope_pb2 import INFORM

WINNER = "${steps.poll.winner}"
FLOWS = {
    "vote": {"steps": {"id": "poll", "vote": "say"}, "return": WINNER},
    "tally": {"steps": {"vote": "say"}},
    "ranked": {"steps": {"id": "poll", "vote": "say", "method": "borda"}, "return": WINNER},
    "majority": {"steps": {"id": "poll", "vote": "say", "method": "majority"}, "return": WINNER},
    "fuse": {"steps": {"id": "poll", "fuse": "say"}, "return": WINNER},
    "filed": {"steps": [{"id": "poll", "vote": "say"}, {"ask": "file", "with": WINNER}]},
    "summed": {
        "steps": [{"id": "x", "ask": "a.say"}, {"id": "y", "ask": "b.say", "with": "${input}"}],
        "return": "${steps.x + steps.y}",
    },
}


def marks(flow, answers, **said):
    """Each agent is of the owner that its first letter names."""
    agents = {name: (name[0] * 2, {"say": lambda _, n=name: answers[n]}) for name in answers}
    moot = Assembly(FLOWS, {**agents, "clerk": ("office", {"file": lambda input: input})})
    ending, outcome = moot.run(flow), Outcome(**said)
    score = outcome.score_of(ending.value if ending.envelope.performative == INFORM else None)
    return marks_for(moot.sent, Feedback("t", 1, "operator", 0, score, outcome.expected))


@pytest.mark.parametrize(
    ("flow", "answers", "said", "scores"),
    [
        ("vote", ["18", 18, 7], {"expected": 18}, [1000, 1000, 0]),
        ("vote", [1, 1, 2], {"expected": 3}, [0, 0, 0]),
        ("vote", [1, 1, 2], {"score": 0.7}, [700, 700, None]),
        ("tally", ["x", "x", "y"], {"expected": {"winner": "y"}}, [0, 0, 1000]),
        ("ranked", [["x", "y"], "y", None], {"expected": "x"}, [1000, 0, None]),
        ("majority", ["x", "y", "z"], {"expected": "z"}, [0, 0, 1000]),
        ("fuse", [{"x": 0.9}, {"x": 0.2, "y": 0.6}, {}], {"expected": "y"}, [0, 1000, None]),
        ("filed", ["x", "x", "y"], {"expected": "y"}, [0, 0, 1000]),
        ("summed", [1, 2, 3], {"right": False}, [None, None, None]),
    ],
)
def test_those_who_were_right_get_the_credit(flow, answers, said, scores):
    given = {m.agent: m.score for m in marks(flow, dict(zip("abc", answers, strict=True)), **said)}
    assert [given.get(agent) for agent in ("a", "b", "c", "clerk")] == [*scores, None]


@pytest.mark.parametrize(
    "judge",
    [lambda candidates: "x", lambda candidates: {"choice": candidates.index("x") + 1}],
    ids=["by value", "by number"],
)
@pytest.mark.parametrize(("expected", "scores"), [("x", [1000, 0, 1000]), ("y", [0, 1000, 0])])
def test_a_judge_is_marked_by_its_choice_beside_the_candidates(judge, expected, scores):
    step = {"id": "best", "select": ["a.say", "b.say"], "judge": "pick"}
    flows = {"judged": {"steps": step, "return": {"word": "${steps.best}"}}}
    agents = {
        "a": ("aa", {"say": lambda _: "x"}),
        "b": ("bb", {"say": lambda _: "y"}),
        "c": ("aa", {"pick": lambda order: judge(order["input"])}),
    }
    moot = Assembly(flows, agents)
    assert moot.run("judged").value == {"word": "x"}
    said = Feedback("t", 1, "operator", 0, float(expected == "x"), {"word": expected})
    given = {(m.agent or m.owner, m.skill): m.score for m in marks_for(moot.sent, said)}
    assert [given[each] for each in (("a", "say"), ("b", "say"), ("c", "pick"))] == scores
    assert given["aa", "pick"] == given["aa", "say"] == scores[0]


def test_a_judge_is_not_excused_by_another_step_that_rightly_gave_the_same_answer():
    steps = [
        {"id": "best", "select": ["a.say", "b.say"], "judge": "pick"},
        {"id": "other", "ask": "sort", "with": 1},
    ]
    flows = {"both": {"steps": steps, "return": {"one": "${steps.best}", "two": "${steps.other}"}}}
    agents = {
        "a": ("aa", {"say": lambda _: "x"}),
        "b": ("bb", {"say": lambda _: "y"}),
        "c": ("cc", {"pick": lambda _: "x"}),
        "d": ("dd", {"sort": lambda _: "x"}),
    }
    moot = Assembly(flows, agents)
    assert moot.run("both").value == {"one": "x", "two": "x"}
    said = Feedback("t", 1, "operator", 0, 0, {"one": "y", "two": "x"})
    given = {m.agent: m.score for m in marks_for(moot.sent, said)}
    assert (given["b"], given["c"]) == (1000, 0)


def test_feedback_says_whom_it_marks_or_why_nobody():
    def told(flow):
        moot = Assembly(FLOWS, {name: (name * 2, {"say": lambda _: 1}) for name in "ab"})
        moot.run(flow)
        return list(consequences(moot.sent, Feedback("t", 1, "operator", 0, 0, 3)))

    assert told("vote") == ["a (aa) gave 1 for say: wrong", "b (bb) gave 1 for say: wrong"]
    (line,) = told("summed")
    assert line.startswith("marks no agent") and "the flow computes it" in line


def test_an_owner_gets_one_mark_for_what_most_of_its_agents_said():
    answers = {"a1": "x", "a2": "x", "a3": "y", "b": "y"}
    given = [(m.owner, m.score) for m in marks("vote", answers, expected="y") if not m.agent]
    assert given == [("aa", 0), ("bb", 1000)]


words = st.sampled_from(["x", "y", "1"])
values = st.recursive(
    st.booleans() | st.integers(0, 2) | words,
    lambda each: st.lists(each, max_size=2) | st.dictionaries(words, each, max_size=2),
    max_leaves=4,
)


@settings(max_examples=40)
@given(st.fixed_dictionaries(dict.fromkeys("abc", values)), values)
def test_whatever_is_answered_a_voter_is_right_just_if_it_gave_what_was_expected(answers, expected):
    given = {m.agent: m.score for m in marks("vote", answers, expected=expected) if m.agent}
    assert given == {name: 1000 * agrees(answer, expected) for name, answer in answers.items()}
