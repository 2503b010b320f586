import pytest

from folkmoot import FolkmootError
from folkmoot.wire import subjects


async def test_an_old_task_leaves_tombstones_and_can_still_be_shown_and_proved(moot):
    done = await moot.run("complain", "the lid broke", id="old")
    failed = await moot.run("choke", "on a bone", id="bad")
    certificates = len(moot.streams[subjects.MESSAGES].messages) - len(
        [*moot.messages("old"), *moot.messages("bad")]
    )
    await moot.advance("23h")
    await moot.run("reply", "the cup leaks", id="young")
    await moot.settled()
    assert moot.messages("old")
    young = moot.messages("young")

    await moot.trimmed("old", "bad", after="2h")

    assert moot.messages("young") == young
    assert len(moot.streams[subjects.MESSAGES].messages) == certificates + len(young)
    assert await moot.get("old") == done
    assert str((await moot.get("bad")).error) == str(failed.error)
    assert (await moot.verify("old")).verdict == "verified"

    await moot.trimmed("young")
    assert {n for subject, n in moot.pages().items() if ".once-" not in subject} == {1}
    assert len(moot.streams[subjects.SPANS].messages) == 1


async def test_nothing_is_trimmed_while_an_inbox_cannot_be_asked_how_far_it_has_read(moot):
    broker = moot._stack.broker
    answer = broker.answer

    def with_a_gap(subject, data, headers):
        gap = {"missing": ["leaderless"]} if "CONSUMER.LIST" in subject else {}
        return answer(subject, data, headers) | gap

    await moot.run("reply", "the cup leaks", id="old")
    broker.answer = with_a_gap
    await moot.advance("2d")
    await moot.settled()
    assert moot.messages("old")

    broker.answer = answer
    await moot.trimmed("old")


async def test_nothing_runs_twice_after_trimming(moot):
    done = await moot.run("complain", "the lid broke", id="old")
    copies, ran = moot.messages("old"), moot.notes
    await moot.trimmed("old")

    for each in copies:
        await moot.me.bus.store(each.subject, each.data)
    assert await moot.run("complain", "the lid broke", id="old") == done
    with pytest.raises(FolkmootError, match="other input"):
        await moot.run("complain", "something else", id="old")
    assert (await moot.run("refund", "the lid broke")).output == "paid for the lid broke"
    await moot.idle()

    assert moot.notes == ran == ["replied", "paid"]
    await moot.trimmed("old")


async def test_a_task_that_waits_is_kept_and_holds_up_no_other(moot):
    await moot.run("escalate", "a grave matter", id="waiting")
    await moot.run("reply", "the cup leaks", id="later")
    kept = moot.messages("waiting")
    await moot.trimmed("later")

    assert moot.messages("waiting") == kept
    await moot.approve("waiting")
    assert (await moot.wait("waiting")).output == "Sorry that a grave matter"


async def test_work_that_outlives_its_task_is_kept_until_it_ends(desk):
    async with desk("1m") as moot:
        await moot.submit("pass_on", "news", id="passed")
        await moot.run("judge", "quick", id="quick")
        await moot.trimmed("quick", after="30m")
        assert (await moot.get("passed")).state == "done"
        assert moot.notes == []

        await moot.trimmed("passed")
        assert moot.notes == ["replied"]
        assert moot.streams[subjects.TIMERS].end
        await moot.trimmed(after="7d", until=lambda: not moot.streams[subjects.TIMERS].messages)


async def test_what_an_inbox_has_yet_to_take_is_kept(moot):
    inbox = moot.streams[subjects.MESSAGES].consumers["rival"]
    hand_out, inbox.hand_out = inbox.hand_out, lambda now: ()
    moot._stack._busy = lambda: False
    await moot.submit("reply", "the cup leaks", id="unread")
    await moot.run("choke", "on a bone", id="read")
    assert (await moot.wait("unread")).state == "done"

    await moot.trimmed("read")
    assert len([m for m in moot.messages("unread") if ".msg.rival." in m.subject]) == 2

    inbox.hand_out = hand_out
    await moot.trimmed("unread")


@pytest.mark.parametrize("tombstones", [1, 3, 6])
async def test_an_auditor_that_dies_midway_finishes_later(moot, tombstones):
    done = await moot.run("complain", "the lid broke", id="old")
    moot.crash_after(moot.appends + tombstones)
    await moot.advance("25h")
    await moot.until(lambda: moot.crashed)
    await moot.trimmed("old")

    assert moot.crashed == ["auditor"]
    assert await moot.get("old") == done
    assert {n for subject, n in moot.pages().items() if ".once-" not in subject} == {1}
