from unittest import mock

import pytest
from hall import Hall, record_of, replayed, told

from folkmoot.audit.blame import blame
from folkmoot.audit.history import History
from folkmoot.host import volumes
from folkmoot.mechanisms.leases import Claim
from folkmoot.protocols.hold import Lease
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.subjects import MESSAGES

INSIDE = {"value": "${leases}"}
TOKEN = {"ask": "fence", "with": "${input}"}
DINE = {
    "hold": "fork/${input[0]}",
    "steps": [{"wait": "30s"}, {"hold": "fork/${input[1]}", "steps": {"value": "ate"}}],
}
FLOWS = {
    "use": {"hold": "${input}", "steps": [{"id": "token", **TOKEN}, {"wait": "1m"}, TOKEN]},
    "quick": {"hold": "${input}", "steps": TOKEN},
    "hurried": {"hold": "${input}", "timeout": "5s", "steps": TOKEN},
    "stalled": {"hold": "${input}", "lease": "2m", "steps": {"approve": "operator"}},
    "hung": {"hold": "${input}", "lease": "2m", "steps": {"ask": "say", "with": {"a": "..."}}},
    "idle": {"hold": "${input}", "lease": "30s", "steps": {"wait": "20s"}},
    "tardy": {"hold": "${input}", "lease": "30s", "steps": [{"wait": "20s"}, TOKEN]},
    "broken": {"hold": "${input}", "steps": {"ask": "say", "with": {}}},
    "relayed": {
        "hold": ["${input}", "dock"],
        "steps": {"parallel": [INSIDE, {"ask": "relay", "with": "${input}"}]},
    },
    "dine": DINE,
    "persist": {**DINE, "retry": 2},
    "by_proxy": {
        "hold": "fork/${input[0]}",
        "steps": [{"wait": "30s"}, {"ask": "quick", "with": "fork/${input[1]}"}],
    },
}


@pytest.fixture
async def hall(tmp_path):
    async with Hall(tmp_path, {"a": "north"}, FLOWS, resources={"fork": 1, "dock": 2}) as hall:
        yield hall


async def begin(hall, flow, inputs):
    """Each is older than the next, and has gone as far as it can."""
    ids = []
    for input in inputs:
        ids.append((await hall.submit(flow, input)).id)
        await hall.advance("2ms")
    return ids


async def finish(hall, ids):
    tasks = [await hall.wait(id) for id in ids]
    for id in ids:
        verdict = await hall.verify(id)
        assert verdict.verdict == "verified", verdict
    return tasks


async def test_no_more_hold_a_resource_than_it_has_units_and_tokens_rise(hall):
    ids = await begin(hall, "use", ["dock"] * 3 + ["fork/1", "fork/2"])
    waits = [(await hall.get(id)).waits[0].kind for id in ids]
    assert waits == ["time", "time", "agent", "time", "time"]
    await hall.crash("negotiator")
    first, second, third, *_ = [task.output for task in await finish(hall, ids)]
    assert first < second < third
    assert replayed(hall, ids[2]).same
    assert [share.agent for share in blame(History(*record_of(hall, ids[2]))).shares] == ["a"]


async def test_skills_get_their_tokens_however_deep_and_only_inside(hall):
    leases, relayed = (await hall.decide("relayed", "fork/Zoë")).output
    assert leases == {"fork/Zoë": relayed, "dock": relayed}
    assert (await hall.run("fence", "dock")).error.code == "forbidden"
    assert "no resource 'spoon'" in (await hall.decide("quick", "spoon")).error.message
    assert (await hall.decide("quick", 7)).error.code == "invalid_input"


async def test_a_lease_is_released_on_failure_and_on_cancel(hall):
    assert (await hall.decide("broken", "fork")).error.code == "no_comment"
    holder, gone, heir = await begin(hall, "use", ["fork"] * 3)
    assert (await hall.decide("hurried", "fork")).error.code == "timeout"
    await hall.cancel(gone)
    await hall.cancel(holder)
    assert (await hall.get(heir)).waits[0].kind == "time"
    await finish(hall, [holder, gone, heir])


@pytest.mark.parametrize("flow", ["stalled", "hung"])
async def test_a_lease_expires_and_its_steps_are_stopped(hall, flow):
    ids = [*await begin(hall, flow, ["fork"]), *await begin(hall, "quick", ["fork"])]
    await hall.advance("90s")
    assert not (await hall.get(ids[1])).ended
    await hall.advance("31s")
    assert (await hall.get(ids[1])).ended
    late, heir = await finish(hall, ids)
    assert (late.error.code, heir.state) == ("expired", "done")


async def test_a_lease_that_ran_out_in_an_outage_is_neither_used_nor_passed_over(hall):
    with mock.patch.object(Lease, "keep", never_lost):  # The loss is the last thing heard of.
        ids = [*await begin(hall, "idle", ["dock"]), *await begin(hall, "tardy", ["dock"])]
        hall._stack.clock.jump_to(hall._stack.clock.now() + 35_000)
        tasks = [await hall.wait(id) for id in ids]
    assert [task.error.code for task in tasks] == 2 * ["expired"]


async def never_lost(lease, token, until):
    await lease.job.hear(NEVER)


TABLE = [[n, (n + 1) % 5] for n in range(5)]


@pytest.mark.parametrize("flow", ["dine", "by_proxy"])
async def test_the_youngest_philosopher_is_preempted_and_that_is_on_record(hall, flow):
    ids = await begin(hall, flow, TABLE)
    *fed, youngest = await finish(hall, ids)
    assert ([task.state for task in fed], youngest.error.code) == (4 * ["done"], "preempted")
    assert {claim["task"] for claim in youngest.error.data["deadlock"]} == set(ids)
    story = {("coordinator", "noted: it needs fork/4"), ("negotiator", "took the lease away")}
    assert story <= set(told(hall, youngest.id))
    assert replayed(hall, youngest.id).same
    assert blame(History(*record_of(hall, youngest.id))).agent == "negotiator"


async def test_a_negotiator_that_cheats_fails_verification(hall):
    def oldest(claims):
        return min((each for each in claims if each.token), key=lambda each: each.since)

    with mock.patch("folkmoot.protocols.leases.youngest", oldest):
        wronged, _ = await begin(hall, "dine", [[0, 1], [1, 0]])
        await hall.advance("1m")
    with mock.patch.object(Claim, "lacks", lambda *_: []):
        _, intruder = await begin(hall, "use", ["fork"] * 2)
        await hall.wait(intruder)
    for id in (wronged, intruder):
        assert "ruling on a lease" in (await hall.verify(id)).reason


async def test_no_crash_starves_a_philosopher_even_as_volumes_turn(hall, full, monkeypatch):
    monkeypatch.setattr(volumes, "PAGES", 4)

    async def attempt():
        ids = await begin(hall, "persist", [[0, 1], [1, 0]])
        began = hall.now
        outputs = [task.output for task in await finish(hall, ids)]
        assert (hall.now - began).seconds < 300, "a lease was left to expire"
        return outputs

    assert await attempt() == ["ate", "ate"]
    await hall.sweep(attempt, full)


async def test_a_tasks_record_holds_nothing_of_anothers_and_no_key(hall, monkeypatch):
    monkeypatch.setattr(volumes, "PAGES", 3)
    tasks = [
        await hall.submit("use", "fork/zoe-quill", id=id) for id in ("first-task", "other-task")
    ]
    await finish(hall, [task.id for task in tasks])
    leaves = record_of(hall, "other-task")[0].leaves
    assert not any(b"first-task" in leaf.data for leaf in leaves)
    book = [leaf for leaf in leaves if leaf.stream == "JOURNAL_negotiator"]
    assert book and not any(b"zoe-quill" in leaf.data for leaf in book)


async def test_trimming_a_task_leaves_the_book_to_the_others(hall):
    old = await hall.decide("quick", "fork")
    messages = hall._stack.broker.streams[MESSAGES].messages
    await hall.advance("25h")
    rounds = iter(range(20))
    while any(old.id.encode() in each.data for each in messages.values()):
        assert next(rounds, None) is not None, "it was never trimmed"
        hall._stack.broker.nudge()
        await hall.advance("10m")
    await hall.crash("negotiator")
    assert (await hall.decide("quick", "fork")).output > old.output
    assert (await hall.verify(old.id)).verdict == "verified"
