"""The contract net's weights, and what `check` says of decisions that are written wrongly."""

import pytest
from hall import Hall, record_of

from folkmoot.audit.account import explain
from folkmoot.flow.dataflow import Contract
from folkmoot.flow.document import Document
from folkmoot.flow.review import review

CONFIG = """
version: 1
agents: {a: {owner: north, run: "x:a"}}
resources: {dock: 1}
flows:
  f:
    steps:
      - %s
      - value: "${steps.it.%s}"
"""


@pytest.mark.parametrize(
    ("step", "field", "said"),
    [
        ("vote: say, method: runoff", "winner", "'plurality', 'majority', 'borda' or 'schulze'"),
        ("vote: say, quorum: 1.5", "winner", "a number of owners, such as 3, or a share"),
        ("vote: say, weights: {nort: 2}", "winner", "no owner 'nort'. Did you mean 'north'?"),
        ("vote: say, weights: {north: -1}", "winner", "a number from 0 for each owner"),
        ("vote: say, options: aye", "winner", "write a list"),
        ("vote: say", "absent", "has no field 'absent'"),
        ("fuse: say, weights: {north: 2}", "winner", "from 0 to 1"),
        ("fuse: say, escalate: {ask: sey}", "winner", "no agent offers 'sey'"),
        ("fuse: pay", "winner", "pay has effects"),
        ("assign: say", "asignments", "Did you mean 'assignments'?"),
        ("hold: 'dok/${input}', steps: {value: {a: 1}}", "a", "Did you mean 'dock'?"),
        ("hold: dock, steps: {value: {a: 1}}", "b", "has no field 'b'"),
        ("hold: dock", "a", "steps"),
        ("ask: say, weights: {trust: 0}", "a", "0.001 or more"),
        ("ask: a.say, agent: '${input}'", "a", "names an agent twice"),
    ],
)
def test_a_mistake_is_named_with_its_place(step, field, said):
    document = Document("f.yaml", CONFIG % (f"{{id: it, {step}}}", field), {}, tolerant=True)
    contracts = {"a": {"say": Contract(), "pay": Contract(effects=True)}}
    (mistake,) = document.mistakes or review(document, contracts)
    assert said in str(mistake)
    assert "f.yaml" in str(mistake) and "flows.f.steps" in str(mistake)


async def test_weights_change_who_wins_a_contract(tmp_path):
    flows = {
        "usual": {"ask": "name"},
        "by_record": {"ask": "name", "weights": {"trust": 2}},
        "practise": {"ask": "modest.name"},
    }
    async with Hall(tmp_path, {"keen": "north", "modest": "south"}, flows) as hall:
        await hall.run("practise")
        await hall.idle()  # Until the roster has counted it.
        task = await hall.decide("by_record")
        assert (task.output, (await hall.decide("usual")).output) == ("modest", "keen")
        events = explain(*record_of(hall, task.id)).events
    assert {e.agent: e.content["score"] for e in events if e.did == "bid"} == {
        "keen": 500,
        "modest": 666,
    }
