import pytest
from court import CHEATS
from help_desk import Desk

from folkmoot import FolkmootError
from folkmoot.audit.blame import blame
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.cli.auditing.rehearsal import replay_live
from folkmoot.cli.auditing.replaying import _tell_replay
from folkmoot.sdk.models import client_factory
from folkmoot.testing.scripts import stand_ins


@pytest.fixture
async def desk(tmp_path):
    async with Desk(tmp_path) as desk:
        yield desk


async def replay(desk, task, *without, **results):
    transcript, ran = Transcript(await desk.history(task)), desk.ran
    report = Counterfactual(transcript, WhatIf(without, results)).report()
    assert desk.ran == ran
    return report


async def live(desk, task, *without, rerun=(), **results):
    transcript = Transcript(await desk.history(task))
    scripted = client_factory.set(stand_ins(desk.project, {"default": "Anew on"}).__getitem__)
    try:
        what_if = WhatIf(without, results, rerun=rerun)
        return (await replay_live(desk.project, transcript, what_if)).report()
    finally:
        client_factory.reset(scripted)


def needs(report):
    return [(need.kind, need.agent, need.skill, need.step, need.input) for need in report.needs]


async def test_retries_timeouts_races_loops_and_nested_asks_replay_exactly(desk):
    task = await desk.run("everything", "my money")
    assert task.error is None
    assert (task.output["again"], task.output["late"]) == ("at last", "timeout")
    report = await replay(desk, task)
    assert (report.output, report.same, report.needs, report.changes) == (task.output, True, [], [])

    # A later step is found again after an earlier one took more or less time.
    report = await replay(desk, task, late="early", again="at once")
    assert report.output == {**task.output, "late": "early", "again": "at once"}

    report = await replay(desk, task, n=20)
    assert (report.output["small"], report.needs) == (5, [])
    assert [(each.source, each.output) for each in report.changes] == [
        ("reused", 10),
        ("reused", 5),
    ]
    report = await replay(desk, task, **{"6[1]/small": 3})
    assert report.output["small"] == 3


async def test_failures_cancels_doubts_and_direct_calls_replay_exactly(desk):
    direct = await desk.run("clerk.halve", 8)
    doubted = await desk.run("till.wire")
    await desk.settle(doubted.id, happened=True, result="by hand")
    cancelled = await desk.submit("refund", "all of my money back")
    await desk.idle()
    await desk.cancel(cancelled.id)
    late = await desk.run("stuck")
    reports = [await replay(desk, task) for task in (direct, doubted, cancelled, late)]
    assert [(each.state, each.output, each.same) for each in reports] == [
        ("done", 4, True),
        ("done", "by hand", True),
        ("cancelled", None, True),
        ("failed", None, True),
    ]


async def test_a_crash_in_the_task_does_not_change_its_replay(desk):
    for offset in (2, 5, 9):
        desk.crash_after(desk.appends + offset)
        task = await desk.run("answer", "my money")
        assert (await replay(desk, task)).same
    assert len(desk.crashed) == 3


async def test_a_vote_is_counted_again_without_a_voter(desk):
    desk.plant(letters="spam", senses="spam")
    task = await desk.run("triage", "my money")
    assert task.output == "spam"
    assert (await replay(desk, task, "words")).same
    report = await replay(desk, task, "senses")  # The flow gives ties to the owner of `words`.
    assert (report.output, report.same, report.recorded.output) == ("refund", False, "spam")
    assert (await replay(desk, task, "words", "letters", "senses")).error["code"] == "unknown_name"
    assert (await replay(desk, task, intent="other")).output == "other"


async def test_a_rival_that_never_answered_is_needed_and_live_asks_its_model(desk):
    task = await desk.run("answer", "my money")
    winner = next(each for each in desk.ran if each.endswith(".draft")).removesuffix(".draft")
    (rival,) = {"warm", "formal"} - {winner}
    assert (await replay(desk, task, rival)).same
    report = await replay(desk, task, winner)
    assert (report.state, report.same) == ("unknown", None)
    assert needs(report) == [("answer", rival, "draft", "answer/reply", "refund")]

    report = await live(desk, task, winner, topic="cards")
    assert (report.output, report.needs) == ("Anew on cards", [])
    assert [(each.agent, each.source) for each in report.changes] == [(rival, "live")]


async def test_an_approval_can_be_turned_and_no_payment_is_made(desk):
    task = await desk.submit("refund", "all of my money back")
    report = await replay(desk, task)
    assert (report.state, report.recorded.state) == ("unknown", "unknown")
    assert [need.agent for need in report.needs] == ["ana", "ben"]

    await desk.approve(task.id, by="ben")
    await desk.wait(task.id)
    assert (await replay(desk, task)).output == {"topic": "refund", "payment": "paid 2000"}
    assert (await replay(desk, task, sign=False)).error["message"].endswith("ben said no")
    assert [need.agent for need in (await replay(desk, task, "ben")).needs] == ["ana"]
    assert (await replay(desk, task, topic="other")).output == {"topic": "other", "payment": None}

    report = await live(desk, task, order={"cents": 5})
    assert needs(report) == [("answer", "till", "pay", "refund/2/payment", 5)]
    assert desk.ran.count("till.pay") == 1


async def test_a_branch_that_was_never_taken_is_unknown_and_live_stops_at_a_step(desk):
    task = await desk.run("refund", "hello")
    report = await replay(desk, task, topic="refund")
    assert needs(report) == [("offers", "coordinator", "look_up", "refund/2/order", None)]
    report = await live(desk, task, topic="refund")
    assert needs(report) == [("answer", "clerk", "look_up", "refund/2/order", "hello")]


async def test_a_skill_that_would_hear_otherwise_is_needed_and_live_goes_on_with_it(desk):
    task = await desk.run("brokered", "text")
    assert (await replay(desk, task)).output == "paid 400"
    report = await replay(desk, task, "till")
    assert needs(report) == [("answer", "broker", "settle", "brokered/deal", "text")]
    report = await live(desk, task, "till")
    assert (report.output, report.needs) == ("could not: unknown_name", [])
    assert (desk.ran.count("clerk.seen"), desk.ran.count("till.pay")) == (1, 1)


async def test_an_event_is_a_recorded_answer_and_nobody_is_woken_again(desk):
    paying = await desk.run("paying", 8)
    task = await desk.run("shipping")
    assert (task.output, (await replay(desk, paying)).same) == (4, True)
    assert (await replay(desk, task, rest=None)).output == 4
    assert [need.agent for need in (await live(desk, task, order=42)).needs] == ["gateway"]


async def test_a_tally_that_was_miscounted_does_not_replay_and_is_not_blamed_on_voters(desk):
    desk.plant(senses="spam")
    with CHEATS["wrong-tally"]:
        task = await desk.run("triage", "my money")
    report = await replay(desk, task)
    assert (report.recorded.output, report.output, report.same) == ("spam", "refund", False)
    with pytest.raises(FolkmootError, match="does not follow from its record"):
        blame(await desk.history(task))


async def test_names_that_the_task_does_not_know_are_refused(desk):
    task = await desk.run("triage", "hello")
    with pytest.raises(FolkmootError, match="Did you mean 'words'"):
        await replay(desk, task, "word")
    with pytest.raises(FolkmootError, match="cannot be run without coordinator"):
        await replay(desk, task, "coordinator")
    with pytest.raises(FolkmootError, match="Did you mean 'intent'"):
        await replay(desk, task, intend=1)


async def test_a_mended_agent_is_tried_on_the_recorded_task_and_causes_no_effect(desk):
    desk.plant(letters="spam", senses="spam")
    task = await desk.run("triage", "my money")
    desk.plant()
    assert (await live(desk, task)).same
    report = await live(desk, task, rerun=["letters"])
    assert (report.output, report.recorded.output) == ("refund", "spam")
    assert [(each.agent, each.source) for each in report.changes] == [("letters", "live")]
    with pytest.raises(FolkmootError, match="'clerk' was asked nothing"):
        await live(desk, task, rerun=["clerk"])
    with pytest.raises(FolkmootError, match="cannot be run again"):
        await live(desk, task, rerun=["gateway"])

    report = await live(desk, await desk.run("refund", "my money"), rerun=["till"])
    assert (report.state, desk.ran.count("till.pay")) == ("unknown", 1)


async def test_an_approval_that_was_never_asked_for_is_needed_in_plain_words(desk, capsys):
    task = await desk.run("refund", "my money")
    _tell_replay(await replay(desk, task, order={"cents": 5000}), live=False)
    told = capsys.readouterr().out
    assert "an approval by one of leads" in told
    assert "--set sign=true" in told
    report = await replay(desk, task, order={"cents": 5000}, sign=True)
    assert needs(report) == [("answer", "till", "pay", "refund/2/payment", 5000)]
