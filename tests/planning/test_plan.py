"""Plans on the bare Machines, with a planner that says what each test gives it."""

from itertools import count, product

import pytest
from assembly import SILENT, Assembly
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.flow.steps.planning.menu import Entry, Menu
from folkmoot.flow.steps.planning.tree import read_tree
from folkmoot.v1.envelope_pb2 import INFORM, REQUEST
from folkmoot.wire.errors import FolkmootError

NAMED = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
MENU = Menu(
    {
        **{name: Entry(name, "", {}, None, "skill") for name in ("echo", "double", "fail", "hang")},
        "greet": Entry("greet", "", NAMED, None, "skill"),
        "pay": Entry("pay", "", {}, None, "effect"),
    },
    {"select": {}},
)


def fail(_):
    raise RuntimeError("out of order")


class Office(Assembly):
    def __init__(self, *plans, seed=None, budget=None, **keys):
        self.briefs = []

        def planner(order):
            self.briefs.append(order["brief"])
            return plans[min(len(self.briefs), len(plans)) - 1]

        skills = {"echo": lambda x: x, "double": lambda n: 2 * n, "fail": fail, "pay": str}
        skills |= {"hang": lambda _: SILENT, "planner": planner}
        flows = {"f": {"steps": {"plan": "planner", **keys}, "budget": budget or {}}}
        super().__init__(flows, {"clerk": ("team", skills)}, seed)

    def outcome(self, input=None):
        ending = self.run("f", input)
        return ending.value if ending.envelope.performative == INFORM else ending.error().code

    @property
    def asked(self):
        requests = (m for m in self.sent if m.envelope.performative == REQUEST)
        return [(m.envelope.skill, m.value) for m in requests if m.envelope.skill in MENU.entries]

    def _fact(self, agent, kind, name):
        if kind == "catalogue":
            return [{f: getattr(e, f) for f in e.__slots__} for e in MENU.entries.values()]
        return super()._fact(agent, kind, name)


def ask(skill, input=None, **keys):
    return {"ask": skill, "with": input, **keys}


def of(path):
    return {"$from": path}


@pytest.mark.parametrize("seed", range(4))
def test_results_flow_along_references_in_any_order_of_arrival(seed):
    plan = [
        ask("double", of("input.n"), id="a"),
        {"all": [ask("echo", {"list": [7, of("input.n")]}, id="b")]},
        ask("double", of("b.list.0"), id="c"),
        ask("echo", {"$join": [of("a"), " and ", of("c")]}),
        ask("echo", "apart"),
    ]
    assert Office(plan, seed=seed).outcome({"n": 4}) == ["8 and 14", "apart"]


def test_a_goal_waits_only_for_those_that_it_needs():
    plan = [
        ask("hang", 1, id="slow"),
        ask("echo", 2, id="quick"),
        ask("echo", 3, after="slow"),
        ask("echo", 4, after=["quick"]),
    ]
    office = Office(plan)
    office.start("f")
    while office.pending:
        office.advance()
    assert office.asked == [("hang", 1), ("echo", 2), ("echo", 4)]


def numbered(tree, numbers):
    if isinstance(tree, dict):
        return {kind: [numbered(node, numbers) for node in nodes] for kind, nodes in tree.items()}
    return ask("echo", next(numbers), cost=tree)


def solutions(node):
    """Every set of goals that would meet the tree."""
    if "ask" in node:
        return [[node]]
    if "any" in node:
        return [each for option in node["any"] for each in solutions(option)]
    return [[g for part in parts for g in part] for parts in product(*map(solutions, node["all"]))]


def junctions(nodes):
    below = st.lists(nodes, min_size=1, max_size=3)
    return st.builds(lambda kind, each: {kind: each}, st.sampled_from(["all", "any"]), below)


COSTS = st.integers(0, 9)


@given(junctions(COSTS | junctions(COSTS | junctions(COSTS))))
def test_the_goals_that_run_are_a_cheapest_solution_by_brute_force(tree):
    plan = numbered(tree, count())
    office = Office(plan)
    office.outcome()
    costs = {frozenset(g["with"] for g in s): sum(g["cost"] for g in s) for s in solutions(plan)}
    assert costs[frozenset(n for _, n in office.asked)] == min(costs.values())


def test_the_next_cheapest_option_follows_a_failure_and_the_flows_costs_overrule():
    plan = {"any": [ask("echo", 1, cost=9), ask("fail", cost=1), ask("double", 2, cost=5)]}
    office = Office(plan)
    assert (office.outcome(), office.asked) == (4, [("fail", None), ("double", 2)])
    assert Office(plan, costs={"echo": 2}).outcome() == 1


def test_a_new_plan_is_told_what_failed_and_repeats_nothing_that_was_done():
    paid = ask("pay", 5, id="paid")
    office = Office("no idea", [paid, ask("fail", of("paid"))], [paid, ask("echo", of("paid"))])
    assert office.outcome() == "5"
    assert office.asked == [("pay", 5), ("fail", "5"), ("echo", "5")]
    unread, failed = (n["value"] for n in office.briefs[2]["notes"] if n["kind"] == "attempt")
    assert "one of `ask`" in unread["error"]
    assert failed["goals"][0] == {"id": "paid", "ask": "pay", "result": "5"}
    assert "out of order" in failed["goals"][1]["error"]


def test_replanning_ends_with_the_last_failure():
    assert Office(ask("fail"), {"ask": "rob"}, replans=1).outcome() == "no_plan"
    office = Office(ask("fail"), replans=3)
    assert (office.outcome(), len(office.briefs)) == ("skill_failed", 4)


def test_all_plans_spend_one_budget():
    office = Office([ask("echo", n) for n in range(20)], budget={"hops": 6})
    assert office.outcome() == "over_budget"
    assert len(office.asked) + len(office.briefs) <= 6


def test_nothing_in_a_plan_or_a_result_is_evaluated():
    odd = ["${input.secret}", "$${", "${"]
    plan = [ask("echo", of("input.text"), id="a"), ask("echo", [of("a"), *odd])]
    assert Office(plan).outcome({"secret": 1, "text": of("input.secret")}) == [
        of("input.secret"),
        *odd,
    ]


def nested(depth):
    return {"all": [nested(depth - 1)]} if depth else ask("echo")


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        (None, "one of `ask`"),
        ({"ask": "echo", "any": []}, "one of `ask`"),
        ({"all": []}, "at least one"),
        ({"ask": "doubel"}, "not on offer. Did you mean 'double'"),
        ({"ask": "clerk.echo"}, "not on offer"),
        ({"ask": "echo", "if": "${true}"}, "'if' is not a key"),
        (ask("echo", id="a/../b"), "an `id` is"),
        ([ask("echo", id="a"), ask("echo", id="a")], "is taken"),
        (ask("echo", of("a"), id="a"), "no node called 'a'"),
        ([ask("echo", after=["b"]), ask("echo", id="b")], "no node called 'b'"),
        ([{"any": [ask("echo", id="a")]}, ask("echo", of("a"))], "no node called 'a'"),
        (ask("echo", of("input.nmae")), "nothing at 'input.nmae'"),
        (ask("echo", {"$from": 1}), "takes text"),
        (ask("echo", [of("input")] * 17), "more than 16 references"),
        (ask("greet", {"nom": "Ana"}), "lacks the field 'name'"),
        ({"ask": "greet"}, "`name` is a number, not text"),
        (ask("echo", cost=-1), "a `cost` is"),
        (ask("echo", cost="1"), "a `cost` is"),
        (ask("echo", by="approve"), "cannot be asked by 'approve'"),
        (ask("pay", by="select"), "cannot be asked by 'select'"),
        (nested(6), "6 levels"),
        ([ask("echo")] * 64, "64 nodes"),
        (ask("echo", "x" * 40_000), "longer than"),
    ],
)
def test_a_bad_plan_is_refused_with_what_to_mend(plan, reason):
    with pytest.raises(FolkmootError, match=reason) as raised:
        read_tree(plan, MENU, {"name": 1}, {})
    assert raised.value.code == "no_plan"


WORDS = st.sampled_from(["a", "input", "input.0", "echo", "greet", "select", "", "{", '{"all": 1}'])
KEYS = st.sampled_from(["with", "id", "after", "by", "cost", "$from", "$join", "all", "any"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(st.dictionaries(KEYS, JUNK, max_size=2), min_size=1, max_size=2), JUNK)
def test_no_answer_of_a_planner_breaks_the_engine(goals, junk):
    office = Office(junk, [{"ask": "echo", **keys} for keys in goals], replans=1)
    assert office.outcome([1]) != "internal"
