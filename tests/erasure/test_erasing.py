import os
import random

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from folkmoot import FolkmootError
from folkmoot.host.arrivals import Arrivals
from folkmoot.host.origin import Origin
from folkmoot.protocols.conversation import journal_key
from folkmoot.testing.resident import running_resident
from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Signed
from folkmoot.v1.events_pb2 import Arrival, Signal
from folkmoot.wire import subjects
from folkmoot.wire.envelope import Draft

ANA, BEN = "ana's heron flew off", "ben's otter will not come home"


async def test_one_person_goes_from_every_place_and_another_stays(moot):
    await moot.run("complain", ANA, id="a1", subject="Ana")
    await moot.run("choke", ANA, id="a2", subject="ana ")
    kept = await moot.run("complain", BEN, id="b1", subject="ben")
    places = moot.places(BEN)
    assert moot.places(ANA) == places >= {"archive", "MESSAGES", "TASKS", "JOURNAL_till"}

    report = await moot.erase("ANA")

    assert (report.tasks, report.unfinished) == (2, 0)
    assert (moot.places(ANA), moot.places(BEN)) == (set(), places)
    assert await moot.get("b1") == kept
    for id, state in (("a1", "done"), ("a2", "failed")):
        task = await moot.get(id)
        assert (task.state, task.input, task.output) == (state, None, None)
        assert task.error.code == "erased"
    verdicts = [(await moot.verify(id)).verdict for id in ("a1", "a2", "b1")]
    assert verdicts == ["redacted", "redacted", "verified"]


async def test_erasing_again_adds_nothing_to_the_record_and_spares_no_new_task(moot):
    await moot.run("reply", ANA, id="a1", subject="ana")
    await moot.erase("ana")
    leaves = moot.leaves("a1")
    await moot.run("reply", ANA, id="a2", subject="ana")
    await moot.settled()
    assert (await moot.get("a2")).input == ANA

    assert (await moot.erase("ana")).tasks == 2
    assert (moot.leaves("a1"), moot.places(ANA)) == (leaves, set())


async def test_nothing_runs_twice_and_late_copies_are_erased_too(moot):
    await moot.run("complain", ANA, id="a1", subject="ana")
    copies = moot.messages("a1")
    await moot.erase("ana")

    for each in copies:
        await moot.me.bus.store(each.subject, each.data)
    with pytest.raises(FolkmootError, match="erased"):
        await moot.run("complain", ANA, id="a1", subject="ana")
    again = await moot.run("refund", "x" * len(ANA))

    assert "It is not done again" in str(again.error)
    assert moot.notes == ["replied", "paid"]
    await moot.until(lambda: not moot.places(ANA))
    assert (await moot.verify("a1")).verdict == "redacted"


async def test_a_trimmed_task_is_erased_too(moot):
    await moot.run("complain", ANA, id="a1", subject="ana")
    await moot.trimmed("a1")
    assert moot.places(ANA) == {"archive", "TASKS", "JOURNAL_coordinator", "JOURNAL_till"}

    await moot.erase("ana")
    assert moot.places(ANA) == set()
    assert (await moot.get("a1")).state == "done"


async def test_a_task_that_was_claimed_and_never_sent_is_erased_and_never_runs(moot):
    origin = Origin().about(moot.label("ana"))
    request = moot.me.sign(origin.request("lost", "coordinator", "reply", ANA, moot.me.now()))
    await moot.me.bus.store(subjects.task("lost"), request.SerializeToString())

    assert (await moot.erase("ana")).tasks == 1
    assert moot.places(ANA) == set()
    await moot.me.send(request)
    await moot.settled()
    await moot.until(lambda: not moot.places(ANA))
    assert ((await moot.get("lost")).state, moot.notes) == ("cancelled", [])


async def test_a_running_task_goes_on_and_is_erased_when_it_ends(moot):
    await moot.run("escalate", ANA, id="waiting", subject="ana")
    await moot.run("judge", "her first letter", id="ended", subject="ana")

    report = await moot.erase("ana", "waiting")
    assert (report.waits_for, moot.places("her first letter")) == (["waiting"], set())

    await moot.run("judge", "a new letter", id="new", subject="ana")
    await moot.crash("auditor")
    await moot.approve("waiting")
    assert (await moot.report("ana", "erased")).tasks == 2
    assert (moot.notes, moot.places(ANA)) == (["replied", "tidied"], set())
    assert (await moot.get("new")).output == "a new letter"


async def test_force_erases_work_that_does_not_wind_down(moot):
    await moot.submit("pass_on", ANA, id="passed", subject="ana")
    await moot.run("escalate", ANA, id="waiting", subject="ana")
    assert (await moot.erase("ana", "waiting", force=True)).unfinished == 2

    await moot.advance("11s")
    await moot.report("ana", "erased")
    await moot.advance("3h")

    assert (moot.places(ANA), moot.notes) == (set(), [])
    assert (await moot.get("waiting")).state == "cancelled"
    with pytest.raises(FolkmootError, match="erased"):
        await moot.retry("waiting")


async def test_a_hold_refuses_until_each_is_released_and_releasing_erases_nothing(moot):
    await moot.run("reply", ANA, subject="ana")
    await moot.run("reply", BEN, subject="ben")
    places = moot.places(ANA)
    for name in ("case-1", "case-2"):
        await moot.docket.hold(name, moot.label("ana"))
    await moot.trimmed(until=lambda: "MESSAGES" not in moot.places(ANA))
    await moot.crash("auditor")

    assert (await moot.erase("ana", "held")).holds == ["case-1", "case-2"]
    await moot.docket.release("case-1")
    assert (await moot.erase("ana", "held", force=True)).holds == ["case-2"]
    await moot.docket.release("case-2")
    await moot.erase("ben")
    assert {"archive", "TASKS"} <= moot.places(ANA) <= places

    await moot.erase("ana")
    assert moot.places(ANA) == set()


async def test_a_hold_stops_an_order_that_is_waiting(moot):
    await moot.run("escalate", ANA, id="waiting", subject="ana")
    await moot.erase("ana", "waiting")
    await moot.docket.hold("case-1", moot.label("ana"))
    await moot.approve("waiting")

    await moot.report("ana", "held")
    assert (await moot.wait("waiting")).output == f"Sorry that {ANA}"


async def test_a_message_that_points_at_another_persons_job_does_not_get_it_erased(moot):
    await moot.run("reply", ANA, id="a1", subject="ana")
    await moot.run("escalate", BEN, id="b1", subject="ben")
    key = journal_key((await moot._caller.opening("b1")).envelope)
    stray = Envelope(
        recipient="coordinator",
        task="a1",
        conversation=f"{key}.0",
        reply=True,
        protocol="fipa-request",
        performative=INFORM,
    )
    await moot.me.send(moot.me.sign(Draft(stray, b"null")))

    await moot.erase("ana")
    await moot.approve("b1")
    assert (await moot.wait("b1")).output == f"Sorry that {BEN}"


@pytest.mark.parametrize("seed", range(2))
async def test_an_auditor_that_dies_again_and_again_finishes(moot, seed):
    """It is killed after a few requests to the bus, and each life is a little longer."""
    await moot.run("complain", ANA, id="a1", subject="ana")
    rng, broker = random.Random(seed), moot._stack.broker
    answer, life = broker.answer, {"left": rng.randrange(5, 30), "length": 10}

    def answer_and_kill(subject, data, headers):
        answered = answer(subject, data, headers)
        auditor = moot._stack._residents["auditor"]
        writes = "DELETE" in subject or not subject.startswith("$JS")
        if writes and auditor.ready and running_resident() is auditor:
            life["left"] -= 1
            if life["left"] <= 0:
                life["length"] += 3
                life["left"] = rng.randrange(1, life["length"])
                auditor.kill()
        return answered

    broker.answer = answer_and_kill
    assert (await moot.erase("ana")).tasks == 1
    assert len(moot.crashed) > 2
    assert moot.places(ANA) == set()
    assert ((await moot.get("a1")).state, (await moot.verify("a1")).verdict) == ("done", "redacted")


async def test_no_copy_is_left_in_the_archives_file_as_its_pages_are_rearranged(moot):
    rng, people = random.Random(1), [f"person-{n}" for n in range(4)]
    secrets = {person: os.urandom(8).hex() for person in people}
    for person in rng.choices(people, k=30):
        await moot.submit("clerk.judge", secrets[person] * rng.choice([1, 9, 99]), subject=person)
    await moot.idle()
    for person in people:
        assert "archive" in moot.places(secrets[person])
        await moot.erase(person)
        assert moot.places(secrets[person]) == set()


async def test_a_forgery_and_a_span_from_outside_go_with_the_task_that_they_name(moot):
    await moot.run("judge", "a letter", id="a1", subject="ana")
    opening = await moot._caller.opening("a1")
    forged = Signed(body=opening.signed.body, content=b'"forged words"')
    await moot.me.bus.store(subjects.message("clerk", "rival"), forged.SerializeToString())
    for trace, name in ((opening.envelope.trace_id, "GET /ana"), (b"\1" * 16, "GET /ben")):
        spans = TracesData()
        spans.resource_spans.add().scope_spans.add().spans.add(trace_id=trace, name=name)
        await moot.me.bus.store(subjects.spans("auditor"), spans.SerializeToString())
    await moot.settled()
    assert moot.places("forged words") == {"archive", "MESSAGES"}

    await moot.erase("ana")
    assert moot.places("forged words") == moot.places("GET /ana") == set()
    assert moot.places("GET /ben") == {"archive", "SPANS"}


async def test_an_event_that_waits_its_turn_goes_and_its_repeat_is_still_known(moot):
    bus, arrivals, stored = moot.me.bus, Arrivals(moot.me.bus), {}
    for person, text in (("ana", ANA), ("ben", BEN)):
        label = moot.label(person)
        stored[person] = Arrival(version=1, fingerprint=b"f", event=text.encode(), subjects=[label])
        await arrivals.store(person, stored[person])
        signal = Signal(version=1, value=text.encode(), labels={"subject": label})
        await bus.store(subjects.signal("key", person), signal.SerializeToString())

    assert [(await moot.erase("ana")).events for _ in "12"] == [1, 1]
    assert (await arrivals.store("ana", stored["ana"])).repeat
    assert (moot.places(ANA), moot.places(BEN)) == (set(), {"EVENTS", "SIGNALS"})


async def test_a_task_that_still_waits_for_an_event_keeps_its_question(moot):
    await moot.run("escalate", ANA, id="waiting", subject="ana")
    question = (await moot._caller.opening("waiting")).signed.SerializeToString()
    await moot.me.bus.store(subjects.wait("key", "question"), question)

    await moot.erase("ana", "waiting")
    assert "SIGNALS" in moot.places(ANA)
    await moot.cancel("waiting")
    await moot.report("ana", "erased")
    assert moot.places(ANA) == set()
