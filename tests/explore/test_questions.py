import pytest

from folkmoot.explore.questions import Explorer
from folkmoot.flow.document import Document

HEAD = "version: 1\ngroups: {leads: [ann], heads: [cy]}\nflows:\n"
YES, PAY = "{approve: leads}", "{ask: pay}"
BIG = "if: '${input.sum > 100}'"


def explorer(*steps, more="", states=20_000):
    """The flow `f` is on line 4, and its steps are one a line from line 6."""
    text = f"{HEAD}  f:\n    steps:\n" + "".join(f"      - {step}\n" for step in steps) + more
    return Explorer(Document("f.yaml", text, {}), ["search"], states)


def told(finding):
    return [(each.line, each.says) for each in finding.path]


def catching(step, code=None, then="value: 0"):
    condition = f"""if: "${{error.code == '{code}'}}", """ if code else ""
    return f"{step[:-1]}, catch: {{{condition}{then}}}}}"


def test_the_way_round_an_approval_is_told_by_the_lines_of_the_file():
    steps = "{id: order, ask: find}", "{approve: leads, if: '${steps.order.sum > 100}'}", PAY
    assert told(explorer(*steps).reach("f", "pay", None)) == [
        (4, "f begins"),
        (6, "order (`ask: find`) succeeds"),
        (7, "suppose steps.order.sum > 100 is false"),
        (8, "`ask: pay` begins"),
    ]


def test_the_shortest_of_two_ways_is_told():
    long = f"{{{BIG}, steps: [{{ask: a}}, {{ask: b}}, {PAY}]}}"
    finding = explorer(f"{{choose: [{long}, {{steps: [{{ask: c}}, {PAY}]}}]}}").reach(
        "f", "pay", None
    )
    assert [says for _, says in told(finding)][-2:] == ["`ask: c` succeeds", "`ask: pay` begins"]


def test_a_mishap_is_told_only_where_nothing_else_leads_there():
    shown = "{approve: leads, with: '${input.sum}'}"
    plain = explorer(catching(shown), PAY).reach("f", "pay", None)
    assert told(plain)[1] == (6, "`approve: leads` is answered no")
    odd = explorer(catching(shown, "bad_expression"), PAY).reach("f", "pay", None)
    assert told(odd)[1] == (6, "`approve: leads` fails as bad_expression")


WAYS_ROUND = {
    "it comes too late": [PAY, YES],
    "it runs alongside": [f"{{parallel: [{YES}, {PAY}]}}"],
    "its expiry is caught": [catching("{approve: leads, timeout: 1h}", "expired"), PAY],
    "it loses a race": [f"{{parallel: [{YES}, {{wait: 1h}}], need: any}}", PAY],
    "there is a fallback": [f"{{choose: [{YES}, {{ask: other}}], fallback: true}}", PAY],
    "the list is empty": [f"{{parallel: {YES}, over: '${{input.lines}}'}}", PAY],
    "the limits leave a gap": [
        f"{{approve: leads, {BIG}}}",
        "{ask: pay, if: '${input.sum < 200}'}",
    ],
    "a later round skips it": [
        "{loop: [{approve: leads, if: '${index == 9}'}, {ask: pay, if: '${index == 7}'}]}"
    ],
    "a flag is null": [
        "{approve: leads, if: '${input.ok == true}'}",
        "{approve: leads, if: '${input.ok == false}'}",
        PAY,
    ],
    "a value fails": [catching("{value: '${input.a.b}'}", then="ask: pay"), YES],
    "it is blind to the field": [
        "{steps: {approve: leads, if: '${input.age == 17}'}, hide: age}",
        "{ask: pay, if: '${input.age == 17}'}",
    ],
    "the question is too large": [catching(YES, "too_large"), PAY],
    "the third of three is needed": [
        "{parallel: {steps: {ask: pay, if: '${item == 3}'}}, "
        "over: [1, 2, 3], need: 3, concurrency: 1}"
    ],
    "a pattern asks for it": ["{review: draft, critic: pay}", YES],
    "a planner is offered it": ["{plan: think, skills: [pay]}", YES],
}
NO_WAY_ROUND = {
    "it comes first": ["{ask: find}", YES, PAY],
    "both wait for it": [f"{{parallel: [{YES}, {{ask: find}}]}}", PAY],
    "it escalates": ["{approve: leads, timeout: 1h, escalate: heads, retry: 1}", PAY],
    "only what cannot happen is caught": [catching(YES, "expired"), PAY],
    "one condition guards both": [f"{{approve: leads, {BIG}}}", f"{{ask: pay, {BIG}}}"],
    "the limits overlap": [f"{{approve: leads, {BIG}}}", "{ask: pay, if: '${input.sum >= 200}'}"],
    "its result is tested": [
        "{id: ok, approve: leads, catch: {value: null}}",
        "{ask: pay, if: '${steps.ok != null}'}",
    ],
    "a skipped branch wins no race": [
        f"{{parallel: [{{approve: leads, {BIG}}}, {{approve: heads}}], need: any}}",
        PAY,
    ],
    "a planner is not offered it": ["{plan: think}", YES, PAY],
}


@pytest.mark.parametrize("case", WAYS_ROUND | NO_WAY_ROUND)
def test_whether_a_step_can_begin_with_no_approval(case):
    finding = explorer(*(WAYS_ROUND | NO_WAY_ROUND)[case]).reach("f", "pay", None)
    assert finding.can is (case in WAYS_ROUND), told(finding)


def test_only_the_named_approval_counts():
    two = explorer(YES, f"{{id: second, approve: heads, {BIG}}}", PAY)
    assert [two.reach("f", "pay", name).can for name in ("leads", "heads", "second")] == [
        False,
        True,
        True,
    ]


def test_a_yes_from_one_group_is_not_anothers():
    escalating = explorer("{id: ok, approve: leads, timeout: 1h, escalate: heads}", PAY)
    assert escalating.reach("f", "pay", "ok").can is False
    path = told(escalating.reach("f", "pay", "heads"))
    assert path[1] == (6, "ok (`approve: leads`) is answered yes by one of leads")


def test_flows_that_are_asked_and_tidying_up_are_followed():
    consent = f"  consent: {{input: {{sum: number}}, steps: {YES}}}\n"
    assert explorer("{ask: consent}", PAY, more=consent).reach("f", "pay", None).can is False
    lax = explorer(catching("{ask: consent}", "invalid_input"), PAY, more=consent)
    assert lax.reach("f", "pay", None).can
    cancelled = """    finally: {ask: pay, if: "${error != null && error.code == 'cancelled'}"}\n"""
    assert (4, "f is cancelled") in told(explorer(YES, more=cancelled).reach("f", "pay", None))


def test_a_hang_names_what_is_waited_for():
    assert told(explorer("{ask: find}", "{wait: {event: paid, key: 1}}").hang("f")) == [
        (4, "f begins"),
        (6, "`ask: find` succeeds"),
        (7, "`wait: paid` waits, and has no `timeout`"),
    ]


@pytest.mark.parametrize(
    ("step", "hangs"),
    [
        (YES, True),
        (f"{{steps: {YES}, timeout: 1h}}", True),
        (f"{{ask: find, catch: {YES}}}", True),
        (f"{{parallel: [{YES}, {{ask: find}}], need: any}}", True),
        ("{clarify: read}", True),
        ("{clarify: read, patience: 1h}", False),
        ("{approve: leads, timeout: 1h, escalate: heads}", False),
        (f"{{parallel: [{YES}, {{wait: 1h}}], need: any}}", False),
        (f"{{hold: door, lease: 1m, steps: {YES}}}", False),
        ("{vote: classify}", False),
    ],
)
def test_whether_a_flow_can_hang(step, hangs):
    finding = explorer(step, more="resources: {door: 1}\n").hang("f")
    assert finding.can is hangs, told(finding)


def test_too_many_states_are_no_clean_bill():
    assert (
        explorer("{ask: find}", "{ask: find}", YES, PAY, states=3).reach("f", "pay", None).can
        is None
    )
