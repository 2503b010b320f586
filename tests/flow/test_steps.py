import pytest
from assembly import SILENT, Assembly

from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Spent
from folkmoot.wire.envelope import Draft, act, answers


def picky(n):
    if n < 0:
        raise RuntimeError("negative")
    return SILENT if n == 0 else n


SKILLS = {"double": lambda n: n * 2, "picky": picky}
FAIL, HANG = {"ask": "picky", "with": -1}, {"ask": "picky", "with": 0}
DAY = 86_400_000


def assembly(*steps, others=None, **flow):
    flows = {"f": {"steps": list(steps), **flow}, **(others or {})}
    return Assembly(flows, {"basic": ("team", SKILLS)})


def outcome(*steps, input=None, **flow):
    ending = assembly(*steps, **flow).run("f", input)
    return ending.value if ending.envelope.performative == INFORM else ending.error().code


def test_over_runs_the_steps_for_each_item_and_keeps_their_order():
    steps = [{"id": "twice", "ask": "double"}, {"value": "${steps.twice + index + input.add}"}]
    step = {"parallel": steps, "over": "${input.items}", "concurrency": 2}
    assert outcome(step, input={"items": [5, 6, 7], "add": 100}) == [110, 113, 116]
    assert outcome(step, input={"items": []}) == []
    assert outcome(step, input={"items": 1}) == "bad_expression"


def test_no_more_items_are_under_way_than_the_concurrency():
    moot = assembly({"parallel": HANG, "over": list(range(50)), "concurrency": 3})
    moot.start("f")
    moot.advance()
    assert len(moot.said("request")) == 1 + 3


@pytest.mark.parametrize(
    ("need", "items", "result"),
    [
        ("any", [-1, 0, 7], [7]),
        (2, [1, -1, 0, 4], [1, 4]),
        (2, [-1, 0, -1], "skill_failed"),
        ("all", [1, -1], "skill_failed"),
        (3, [1, 2], "invalid_input"),
    ],
)
def test_need_says_how_many_must_succeed(need, items, result):
    moot = assembly({"parallel": {"ask": "picky"}, "over": items, "need": need})
    ending = moot.run("f")
    assert (ending.value if isinstance(result, list) else ending.error().code) == result
    assert moot.now == 1000  # Nobody waited for the one that hangs.


def test_a_skipped_branch_does_not_meet_a_need():
    skipped = {"value": "skipped", "if": False}
    assert outcome({"parallel": [skipped, {"ask": "double"}], "need": "any"}, input=2) == [4]
    assert outcome({"parallel": [skipped], "need": "any"}) == "no_choice"


def test_what_a_cancelled_branch_was_handed_is_not_spent_again_above():
    race = {"race": {"steps": {"parallel": [HANG, {"value": 1}], "need": "any"}}}
    moot = assembly({"loop": {"ask": "race"}, "max": 5}, others=race, budget={"tokens": 1000})
    moot.run("f")
    grants = [m.envelope.budget.tokens for m in moot.sent if m.envelope.ontology == "picky.input"]
    assert grants == [500, 250, 125, 63, 31]


@pytest.mark.parametrize("kind", ["catch", "choose"])
def test_a_step_that_goes_silent_leaves_a_budget_for_the_one_that_stands_in(kind):
    hang, spare = {**HANG, "timeout": "1s"}, {"ask": "double"}
    steps = {
        "catch": {**hang, "catch": spare},
        "choose": {"choose": [hang, spare], "fallback": True},
    }
    assert outcome(steps[kind], input=2, budget={"hops": 10}) == 4


def test_a_flow_that_never_asks_anyone_is_stopped():
    spin = {"loop": {"loop": {"value": 1}, "max": 10_000}, "max": 10_000}
    assert outcome(spin) == "too_large"


def test_choose_is_a_switch():
    step = {
        "choose": [{"if": "${input < 5}", "value": "low"}, {"if": "${input < 9}", "value": "mid"}]
    }
    assert [outcome(step, input=n) for n in (1, 7, 20)] == ["low", "mid", "no_choice"]


def test_a_plan_tries_its_cheapest_option_first_and_falls_back():
    both = {"steps": [{"value": "a", "cost": 2}, {"value": "sum of 4", "cost": 2}]}
    either = {"choose": [{"value": "dear", "cost": 9}, {"value": "least of 3", "cost": 3}]}
    options = [both, either, {**FAIL, "cost": 1}]
    assert outcome({"choose": options, "fallback": True}) == "least of 3"
    assert outcome({"choose": options}) == "skill_failed"


def test_a_loop_sees_its_last_round_and_stops_when_told():
    grow = {"id": "n", "ask": "double", "with": "${index == 0 ? input : steps.n}"}
    assert outcome({"loop": grow, "until": "${steps.n > 20}"}, input=3) == 24
    assert outcome({"loop": grow, "max": 2}, input=3) == 12
    assert outcome({"loop": grow, "until": "${steps.n > 20}", "max": 2}, input=3) == "loop_limit"


def test_catch_stands_in_for_the_errors_that_it_names():
    catch = [{"if": "${error.code == 'timeout'}", "value": "late"}]
    assert outcome({**HANG, "timeout": "1s", "catch": catch}) == "late"
    assert outcome({**FAIL, "catch": catch}) == "skill_failed"
    assert outcome({**FAIL, "catch": {"value": "${error.message}"}}) == "step f/1: negative"


@pytest.mark.parametrize(
    ("step", "code"), [(FAIL, "skill_failed"), (HANG, "timeout"), ({"value": 1}, "")]
)
def test_finally_runs_however_the_flow_ended(step, code):
    tidy = {"ask": "double", "with": "${error == null ? '' : error.code}"}
    moot = assembly(step, budget={"seconds": 5}, **{"finally": tidy})
    ending = moot.run("f")
    assert moot.sent[-2].value == code * 2
    assert (ending.error().code if code else ending.value) == (code or 1)


def test_waiting_uses_none_of_the_time_budget_even_in_a_flow_below():
    nap = {"nap": {"steps": [{"parallel": [{"wait": "7d"}, {"wait": "3d"}]}]}}
    moot = assembly({"ask": "nap"}, HANG, others=nap, budget={"seconds": 60})
    assert moot.run("f").envelope.sent_at == 1000 + 7 * DAY + 60_000


def test_wait_takes_a_time():
    assert (
        assembly({"wait": "${input}"}).run("f", "1970-01-02T01:00:00+01:00").envelope.sent_at == DAY
    )


def test_an_unanswered_approval_is_escalated_and_then_expires():
    moot = assembly({"approve": "leads", "timeout": "2d", "escalate": "heads"})
    moot.dead |= {"leads", "heads"}
    ending = moot.run("f")
    assert (ending.error().code, ending.envelope.sent_at) == ("expired", 1000 + 4 * DAY)
    assert moot.said("query-if") == [("coordinator", "leads"), ("coordinator", "heads")]


def test_hops_are_counted_across_flows():
    three = {"three": {"steps": [{"ask": "double"}] * 3}}
    assert assembly({"ask": "three"}, others=three, budget={"hops": 4}).run("f", 1).value == 2
    ending = assembly({"ask": "three"}, others=three, budget={"hops": 3}).run("f", 1)
    assert ending.error().code == "over_budget"


def test_a_flow_is_only_for_its_callers():
    inner = {"inner": {"callers": ["f"], "steps": [{"value": "in"}]}}
    assert assembly({"ask": "inner"}, others=inner).run("f").value == "in"
    assert assembly({"ask": "inner"}, others=inner).run("inner").error().code == "forbidden"


def test_with_no_timeout_a_live_agent_gets_a_day_and_a_silent_one_five_minutes():
    alive, dead = assembly(HANG), assembly(HANG)
    dead.dead.add("basic")
    assert (alive.run("f").error().code, alive.now) == ("timeout", 1000 + DAY)
    assert (dead.run("f").error().code, dead.now) == ("silent", 1000 + 300_000)


def test_an_answer_passes_on_neither_its_own_labels_nor_more_cost_than_it_was_handed():
    moot = assembly({"parallel": [HANG, {"ask": "double"}]}, budget={"tokens": 100})
    opening = moot.start("f", 1)
    moot.advance()
    asked = moot.sent[1].envelope
    moot.pending.pop(0)
    boast = Envelope(
        recipient="coordinator",
        task="task",
        conversation=asked.conversation,
        reply=True,
        protocol=asked.protocol,
        performative=INFORM,
        skill="picky",
        spent=Spent(tokens=10**9),
        labels={"caller": "me", "junk": "x", "untrusted": "x"},
    )
    moot.send("basic", Draft(boast, b"1"))
    while moot.advance():
        pass
    (ending,) = [message.envelope for message in moot.sent if answers(message, opening)]
    assert (act(ending.performative), ending.spent.tokens) == ("inform", 50)
    assert dict(ending.labels) == {"untrusted": "true"}
