import pytest
import pytest_asyncio
from hall import Hall, replayed, told

pytestmark = pytest.mark.asyncio(loop_scope="module")

OWNERS = {"a": "north", "b": "south", "c": "west", "c2": "west"}
ZADEH = {"a": {"meningitis": 0.99, "tumour": 0.01}, "b": {"concussion": 0.99, "tumour": 0.01}}
FUSE = {"fuse": "say", "timeout": "1m"}
ASSIGN = {"assign": "bid", "timeout": "1m"}
FLOWS = {
    "strict": FUSE,
    "dempster": {**FUSE, "max_conflict": 1},
    "yager": {**FUSE, "max_conflict": 1, "rule": "yager"},
    "framed": {**FUSE, "options": ["flu", "cold", "hay"]},
    "doubted": {**FUSE, "weights": {"north": 0.5}},
    "referred": {**FUSE, "escalate": {"approve": "operator", "with": "${fusion.conflict}"}},
    "retried": {**FUSE, "escalate": {"ask": "c.say", "with": {"c": "scan first"}}},
    "debated": {**FUSE, "escalate": {"debate": "say", "with": dict.fromkeys(OWNERS, "tumour")}},
    "swollen": {"fuse": "swell"},
    "stall": [{"wait": "59900ms"}, {"ask": "a.say", "with": {"a": "..."}, "timeout": "1ms"}],
    "halved": {**ASSIGN, "capacity": 9, "per_owner": 0.5},
    "cheapest": {**ASSIGN, "lowest": True},
    "ablest": ASSIGN,
    "capped": {**ASSIGN, "capacity": 2, "per_owner": 2},
    "done": [
        {**ASSIGN, "id": "batch"},
        {
            "parallel": {"ask": "name", "agent": "${item.agent}"},
            "over": "${steps.batch.assignments}",
        },
    ],
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(tmp_path_factory):
    async with Hall(tmp_path_factory.mktemp("hall"), OWNERS, FLOWS) as hall:
        yield hall


async def test_zadehs_doctors_conflict_and_that_is_not_normalised_away(hall):
    strict = await hall.decide("strict", ZADEH)
    assert (strict.error.code, strict.error.data["conflict"]) == ("high_conflict", 0.9999)
    assert ("a", "gave evidence") in told(hall, strict.id)

    dempster = (await hall.decide("dempster", ZADEH)).output
    assert dempster["belief"] == {"tumour": 1, "meningitis": 0, "concussion": 0}
    yager = (await hall.decide("yager", ZADEH)).output
    assert (yager["belief"]["tumour"], yager["plausibility"]["meningitis"]) == (0.0001, 0.9999)


async def test_a_high_conflict_goes_to_a_person_or_to_other_steps(hall):
    task = await hall.run("referred", ZADEH)
    assert [(wait.kind, wait.about) for wait in task.waits] == [("approval", 0.9999)]
    await hall.approve(task.id)
    ruled = (await hall.wait(task.id)).output
    assert (ruled["winner"], ruled["ruling"]["by"]) == ("tumour", "operator")

    assert (await hall.decide("retried", ZADEH)).output["winner"] == "scan first"
    debated = (await hall.decide("debated", ZADEH)).output
    assert (debated["ruling"], debated["escalated"]) == ("tumour", True)
    calm = (await hall.decide("retried", {"a": {"flu": 0.5}, "b": {"flu": 0.5}})).output
    assert (calm["winner"], calm["belief"], calm["escalated"]) == ("flu", {"flu": 0.75}, False)


async def test_sets_of_hypotheses_narrow_each_other(hall):
    fused = (await hall.decide("framed", {"a": {"flu|cold": 0.8}, "b": {"cold | hay": 0.5}})).output
    assert fused["belief"] == {"flu": 0, "cold": 0.4, "hay": 0}
    assert fused["plausibility"] == {"flu": 0.5, "cold": 1, "hay": 0.2}


async def test_an_owners_agents_are_one_source_and_a_doubted_owner_is_discounted(hall):
    twice = await hall.decide("strict", {"c": {"flu": 0.5}, "c2": {"flu": 0.5}})
    assert twice.output["belief"] == {"flu": 0.5}
    assert (await hall.decide("doubted", {"a": {"flu": 1}})).output["belief"] == {"flu": 0.5}


@pytest.mark.parametrize("lie", [{"flu": 0.9, "cold": 0.9}, {"flu": -1}, {"pox": 1}, "flu"])
async def test_evidence_that_is_none_is_refused_and_silence_is_noted(hall, lie):
    fused = (await hall.decide("framed", {"a": {"cold": 0.5}, "b": lie, "c": "..."})).output
    assert (fused["winner"], fused["owners"], fused["absent"]) == ("cold", ["north"], ["west"])
    assert [each["agent"] for each in fused["refused"]] == ["b"]


async def test_an_owner_cannot_swamp_the_hypotheses_and_what_it_scatters_still_conflicts(hall):
    said = {"a": {"flu": 0.6}, "c": "scattered", "c2": "scattered"}
    fused = (await hall.decide("swollen", said)).output
    assert (fused["winner"], fused["conflict"], len(fused["belief"])) == ("flu", 0.3, 100)
    assert fused["belief"]["flu"] == pytest.approx(0.3 / 0.7)


def agents(task):
    return [each["agent"] for each in task.output["assignments"]]


async def test_the_known_costs_come_to_five(hall):
    jobs = [dict(zip("abc", row, strict=True)) for row in ([4, 1, 3], [2, 0, 5], [3, 2, 2])]
    task = await hall.decide("cheapest", jobs)
    assert (agents(task), task.output["total"], task.output["unassigned"]) == (list("bac"), 5, [])
    assert replayed(hall, task.id).same
    assert (await hall.decide("ablest", jobs)).output["total"] == 11
    assert (await hall.decide("done", jobs)).output == list("acb")


async def test_jobs_beyond_the_capacity_of_agents_and_owners_are_reported(hall):
    jobs = [{"a": n, "c": 10 + n, "c2": 10 + n} for n in range(5)]
    task = await hall.decide("capped", jobs)
    assert sorted(each["owner"] for each in task.output["assignments"]) == 2 * ["north"] + 2 * [
        "west"
    ]
    assert task.output["unassigned"] == jobs[:1]
    assert (await hall.decide("capped", [])).output["assignments"] == []


async def test_an_owner_that_boasts_gets_no_more_than_its_share_of_a_batch(hall):
    task = await hall.decide("halved", 5 * [{"a": 1, "c": 10**9, "c2": 10**9}])
    owners = sorted(each["owner"] for each in task.output["assignments"])
    assert owners == 2 * ["north"] + 3 * ["west"]


async def test_bad_bids_and_silence_leave_the_rest_to_be_matched(hall):
    answers = {"a": [1], "b": {"bids": [1, 2], "capacity": 2}, "c2": [1e300, True]}
    task = await hall.decide("ablest", [{"answers": answers, "c": "..."}, {}])
    assert (agents(task), task.output["silent"]) == (["b", "b"], ["c"])
    assert [each["agent"] for each in task.output["refused"]] == ["a", "c2"]
    assert "1 bids for 2 jobs" in task.output["refused"][0]["reason"]
    assert "no list" in (await hall.decide("ablest", {})).error.message


async def test_an_agent_whose_own_clock_runs_out_first_is_silent_too(hall):
    output = (await hall.decide("ablest", [{"a": 1, "c": "stall"}])).output
    assert (output["silent"], output["refused"]) == (["c"], [])


@pytest.mark.parametrize(("flow", "input"), [("retried", ZADEH), ("ablest", [{"a": 1, "b": 2}])])
async def test_no_crash_changes_the_result(hall, full, flow, input):
    async def attempt():
        return (await hall.decide(flow, input)).output

    await hall.sweep(attempt, full)
