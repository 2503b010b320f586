import pytest
from assembly import SILENT, Assembly
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.envelope import act


def fail(_):
    raise RuntimeError("broken")


def hang(_):
    return SILENT


def always(value):
    return lambda _: value


BASICS = {"double": lambda n: n * 2, "echo": lambda value: value, "fail": fail, "hang": hang}


def assembly(*steps, agents=None, seed=None, **flow):
    agents = agents or {"basic": ("team", BASICS)}
    return Assembly({"f": {"steps": list(steps), **flow}}, agents, seed)


def rivals(**skills):
    return {name: (f"{name}-team", {"work": skill}) for name, skill in skills.items()}


def prefer(moot, *names):
    moot.claims = {n: {"capability": 900 - 100 * i, "availability": 0} for i, n in enumerate(names)}
    return moot


def test_steps_see_earlier_results_and_the_last_is_the_output():
    moot = assembly({"id": "a", "ask": "double"}, {"ask": "double", "with": "${steps.a + input}"})
    assert moot.run("f", 5).value == 30


def test_a_skipped_step_and_those_inside_it_are_null():
    group = {"id": "outer", "if": "${input > 9}", "steps": [{"id": "inner", "ask": "fail"}]}
    moot = assembly(group, **{"return": ["${steps.outer}", "${steps.inner}"]})
    assert moot.run("f", 1).value == [None, None]


def test_data_is_never_evaluated():
    moot = assembly({"id": "a", "ask": "echo", "with": "<${input}>"}, **{"return": "${steps.a}"})
    assert moot.run("f", "${1 + 1}").value == "<${1 + 1}>"


def test_a_failure_names_its_step():
    error = assembly({"id": "outer", "steps": [{"ask": "echo"}, {"ask": "fail"}]}).run("f").error()
    assert (error.code, error.message) == ("skill_failed", "step f/outer/2: broken")


def test_a_failed_branch_cancels_the_others_at_once():
    moot = assembly({"parallel": [{"ask": "hang"}, {"ask": "fail"}]})
    assert moot.run("f").error().code == "skill_failed"
    assert (moot.said("cancel"), moot.now) == ([("coordinator", "basic")], 1000)


def test_a_timeout_cancels_the_work_and_is_retried():
    moot = assembly({"ask": "hang", "timeout": "30s", "retry": 2})
    assert moot.run("f").error().code == "timeout"
    requests = [m.envelope for m in moot.sent if act(m.envelope.performative) == "request"][1:]
    assert [(r.attempt, r.sent_at) for r in requests] == [(1, 1000), (2, 31_000), (3, 61_000)]
    assert len(moot.said("cancel")) == 3


def test_the_flows_time_budget_ends_retries():
    moot = assembly({"ask": "hang", "timeout": "30s", "retry": 9}, budget={"seconds": 45})
    assert moot.run("f").envelope.sent_at == 46_000


def test_flows_that_ask_each_other_stop_at_depth_sixteen():
    moot = assembly({"ask": "f"})
    assert moot.run("f").error().code == "over_budget"
    assert len(moot.said("request")) == 1 + 16


def test_tokens_are_split_among_branches_and_the_rest_comes_back():
    both = {"parallel": [{"ask": "echo"}, {"ask": "echo"}]}
    moot = assembly(both, {"ask": "echo"}, budget={"tokens": 1000})
    moot.tokens = 100
    assert moot.run("f").envelope.spent.tokens == 300
    grants = [m.envelope.budget.tokens for m in moot.sent if m.envelope.HasField("budget")]
    assert grants == [500, 500, 800]


@pytest.mark.parametrize(
    ("flow", "input", "code"),
    [
        ({"input": {"n": "integer"}}, {"n": "1"}, "invalid_input"),
        ({"output": {"n": "integer"}}, {"m": 1}, "invalid_output"),
        ({"return": "${input.missing}"}, {}, "bad_expression"),
    ],
)
def test_a_flow_is_held_to_its_schemas_and_expressions(flow, input, code):
    assert assembly({"ask": "echo"}, **flow).run("f", input).error().code == code


def test_a_sole_offer_needs_no_bidding():
    moot = assembly({"ask": "echo"})
    moot.run("f")
    assert moot.said("cfp") == []


def test_the_best_bid_wins_and_only_the_winner_sees_the_input():
    moot = prefer(assembly({"ask": "work"}, agents=rivals(a=always("a"), b=always("b"))), "b", "a")
    assert moot.run("f", "secret").value == "b"
    assert [m.envelope.recipient for m in moot.sent if m.value == "secret"] == ["coordinator", "b"]
    assert moot.said("reject-proposal") == [("coordinator", "a")]


def test_nonsense_in_a_bid_counts_for_nothing():
    moot = prefer(assembly({"ask": "work"}, agents=rivals(a=always("a"), b=always("b"))), "b")
    moot.claims["a"] = {"capability": "all", "availability": 10**9}
    assert moot.run("f").value == "b"


def test_the_work_is_awarded_again_until_someone_does_it():
    agents = rivals(a=fail, b=hang, c=always("c"))
    moot = prefer(assembly({"ask": "work", "timeout": "10s"}, agents=agents), "a", "b", "c")
    assert moot.run("f").value == "c"
    assert moot.said("accept-proposal") == [("coordinator", "a"), ("coordinator", "b")]


def test_a_winner_that_dies_is_replaced_long_before_the_timeout():
    moot = prefer(assembly({"ask": "work"}, agents=rivals(a=hang, b=always("b"))), "a", "b")
    moot.start("f")
    while not moot.said("accept-proposal"):
        moot.advance()
    moot.dead.add("a")
    while moot.advance():
        pass
    assert (moot.sent[-1].value, moot.now) == ("b", 3000)


def test_a_vote_counts_owners_and_waits_for_the_absent_until_its_deadline():
    agents = {f"sybil{n}": ("crowd", {"work": always("no")}) for n in range(100)}
    agents |= rivals(a=always("yes"), b=always("yes"), away=always("no"), broken=fail)
    moot = assembly({"vote": "work", "timeout": "20s"}, agents=agents)
    moot.dead.add("away")
    assert moot.run("f").value == {
        "winner": "yes",
        "support": 2 / 5,
        "tally": [
            {"answer": "yes", "votes": 2, "owners": ["a-team", "b-team"]},
            {"answer": "no", "votes": 1, "owners": ["crowd"]},
        ],
    }
    assert moot.now == 21_000


def test_a_vote_with_no_ballots_fails():
    moot = assembly({"vote": "work"}, agents=rivals(a=hang, b=fail))
    assert moot.run("f").error().code == "no_ballots"


leaves = st.fixed_dictionaries(
    {"ask": st.sampled_from(["echo", "echo", "echo", "x.echo", "fail", "hang"])},
    optional={"retry": st.integers(0, 1), "if": st.booleans()},
) | st.just({"vote": "echo"})
trees = st.recursive(
    leaves,
    lambda inner: st.tuples(
        st.sampled_from(["steps", "parallel"]), st.lists(inner, min_size=1)
    ).map(lambda pair: dict([pair])),
    max_leaves=6,
)


@given(trees, st.integers())
def test_whatever_the_order_of_delivery_a_flow_has_one_outcome_and_leaves_nothing_open(tree, seed):
    def outcome(seed):
        moot = assembly(tree, agents={"x": ("one", BASICS), "y": ("two", BASICS)}, seed=seed)
        ending = moot.run("f", 7)
        assert all(machine.ending for machine in moot.machines.values())
        earlier = set()
        for message in moot.sent:
            assert set(message.envelope.causes) <= earlier
            assert bool(message.envelope.causes) == bool(earlier)
            earlier.add(message.id)
        return ending.value if ending.envelope.performative == INFORM else "failed"

    assert outcome(seed) == outcome(None)
