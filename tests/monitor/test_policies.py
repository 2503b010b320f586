"""Findings, policies and alerts, through the real services."""

import asyncio
import zlib

import pytest

from folkmoot.host.docket import Docket, Report
from folkmoot.monitoring.alert import ALERTS, clearing
from folkmoot.project.keys import load_keys
from folkmoot.wire import subjects

ALL, WITHOUT_CY = ["north", "south", "west"], ["north", "south"]


async def test_a_liar_is_quarantined_shadowed_and_earns_its_way_back(moot):
    moot.sorters.ACTS["cy"] = "lie"
    assert [await moot.voters(id=f"t{n}") for n in range(4)] == [ALL, ALL, ALL, WITHOUT_CY]
    (alert,) = await moot.own_alerts()
    assert (alert.kind, alert.agent, alert.actions) == ("dissent", "cy", ("quarantine",))
    assert (alert.quotes, alert.series.values) == ({"t2": "not-yes"}, (0, 1, 1, 1))

    # Four more wrong answers are no way back, though it is still asked for them.
    assert [await moot.voters() for _ in range(4)] == [WITHOUT_CY] * 4
    assert moot.sorters.ASKED.count("cy") == 8
    del moot.sorters.ACTS["cy"]
    assert [await moot.voters() for _ in range(5)] == [*[WITHOUT_CY] * 4, ALL]
    (alert,) = await moot.own_alerts()
    assert (alert.state, alert.revision) == ("cleared", 2)
    assert "4 good answers in 4" in alert.note

    await moot.point("dissent", "cy")
    tallies = [(await moot.run("poll", "yes")).output["tally"] for _ in range(6)]
    assert [tally[0]["votes"] for tally in tallies] == [2] * 6
    assert [each.relapses for each in await moot.own_alerts()] == [0, 1]


async def test_work_in_flight_moves_on_when_its_agent_is_quarantined(moot):
    moot.sorters.ACTS.update(ada="hang", bob="hang", cy="hang")
    await moot.submit("sort", "yes", id="asked")
    await moot.until(lambda: moot.sorters.ASKED)
    (stuck,) = moot.sorters.ASKED
    moot.sorters.ACTS.clear()
    moot.sorters.ACTS[stuck] = "hang"
    await moot.submit("poll", "yes", id="polled")
    await moot.until(lambda: len(moot.sorters.ASKED) == 4)

    await moot.point("banned", stuck)
    asked, polled = await asyncio.gather(moot.wait("asked"), moot.wait("polled"))
    assert (asked.output, polled.output["tally"][0]["votes"]) == ("yes", 2)
    assert [(await moot.verify(id)).verdict for id in ("asked", "polled")] == ["verified"] * 2
    assert await moot.voters() and moot.sorters.ASKED.count(stuck) == 2


async def test_a_skill_keeps_its_last_agent_and_its_effects_and_the_alert_says_so(moot):
    payer = (await moot.run("pay", "Ann")).output
    await moot.point("banned", "ada", skill="alone")
    await moot.point("banned", payer, skill="pay")
    for agent in "ada", "bob":
        await moot.point("banned", agent)
    assert await moot.voters() == ["west"]
    assert [(await moot.run(s, "Ann")).output for s in ("alone", "pay")] == ["Ann", payer]

    await moot.point("banned", "cy")
    assert await moot.voters() == ALL
    notes = [alert.note for alert in await moot.own_alerts()]
    assert notes[0] == "ada still does alone, as no other live agent is free to"
    assert notes[1].startswith(f"{payer} still does pay, as it has effects")
    assert all("still does classify" in note for note in notes[2:]) and len(notes) == 5


async def test_a_shadow_causes_nothing_and_costs_a_budget_nothing(moot):
    await moot.point("rogue", "cy")
    moot.sorters.ACTS["cy"] = "spend"
    await moot.run("thrifty", "yes")
    assert "cy" not in moot.sorters.ASKED
    for flow in "poll", "sort":
        assert (await moot.verify((await moot.run(flow, "yes")).id)).verdict == "verified"
    assert (moot.sorters.ASKED.count("cy"), moot.sorters.PAID) == (2, [])
    await moot.point("risky", "cy")
    assert await moot.voters() == WITHOUT_CY and moot.sorters.ASKED.count("cy") == 2


async def test_a_shadows_model_uses_no_tool(moot):
    moot.sorters.ACTS["cy"] = "use a tool"
    assert (await moot.voters(), moot.sorters.PAID) == (ALL, ["wired"])
    await moot.point("rogue", "cy")
    assert (await moot.voters(), moot.sorters.PAID) == (WITHOUT_CY, ["wired"])
    assert moot.sorters.ASKED.count("cy") == 2


async def test_an_agent_with_nothing_to_be_judged_by_serves_a_term_unless_it_is_banned(moot):
    await moot.point("rogue", "cy")
    await moot.point("banned", "bob")
    await moot.point("odd", "ada")
    await moot.advance("61m")
    await moot.run("point", None)
    assert [each.state for each in await moot.own_alerts()] == ["cleared", "open", "cleared"]
    assert await moot.voters() == ["north", "west"]

    banned = (await moot.own_alerts())[1]
    await moot.me.send(moot.me.sign(clearing(banned.id, moot.me.now())))
    await moot.caught_up()
    assert await moot.voters() == ALL


async def test_lowered_trust_loses_a_vote_that_two_would_have_won(moot):
    moot.sorters.ACTS.update(bob="lie", cy="lie")
    assert (await moot.run("poll", "yes")).output["winner"] == "not-yes"
    await moot.point("shaky", "bob")
    await moot.point("shaky", "cy", skill="")
    task = await moot.run("poll", "yes")
    assert (task.output["winner"], (await moot.verify(task.id)).verdict) == ("yes", "verified")


@pytest.mark.parametrize("yes", [True, False])
async def test_work_waits_for_a_person_where_approval_is_required(moot, yes):
    for agent in "ada", "bob", "cy":
        await moot.point("risky", agent, skill="")
    (wait,) = (await moot.run("pay", "Ann", id="paid")).waits
    assert (wait.who, wait.about["input"], moot.sorters.PAID) == (("ana",), "Ann", [])
    await moot.approve("paid", yes=yes, by="ana")
    assert ((await moot.wait("paid")).state == "done", moot.sorters.PAID) == (yes, ["Ann"] * yes)

    task = await moot.run("sort", "yes", id="bid")
    assert (task.state, len(task.waits)) == ("waiting", 1)
    first = task.waits[0].about["agent"]
    await moot.approve("bid", yes=yes, by="ana")
    if not yes:
        await moot.approve("bid", by="ana")
    assert (await moot.wait("bid")).output == "yes"
    assert ([first] == moot.sorters.ASKED) is yes
    assert [(await moot.verify(id)).verdict for id in ("paid", "bid")] == ["verified"] * 2


async def test_each_task_in_trouble_is_paused_or_cancelled_under_one_alert(moot):
    kinds = {"a": "costly", "b": "costly", "c": "doomed", "d": "noise"}
    for id, kind in kinds.items():
        await moot.submit("slow", {"kind": kind, "agent": "coordinator"}, id=id)
    await moot.advance("2m")
    assert [(await moot.get(id)).state for id in kinds] == ["parked", "parked", "cancelled", "done"]
    assert [each.kind for each in await moot.own_alerts()] == ["costly", "doomed"]
    await moot.resume("a")
    assert (await moot.wait("a")).output == "finished"
    assert [(await moot.verify(id)).verdict for id in "ac"] == ["verified"] * 2


async def test_a_detector_that_raises_is_an_alert_and_stops_no_other(moot, caplog):
    await moot.point("Not a kind, and private", "cy")
    await moot.point("odd", "cy")
    broken, odd = await moot.own_alerts()
    assert (broken.skill, odd.kind) == ("pointed", "odd")
    assert "watchers.py" in caplog.text and "private" not in caplog.text + broken.reason


@pytest.mark.parametrize("stream", [subjects.WATCH, subjects.MESSAGES])
@pytest.mark.parametrize("stored", [False, True])
async def test_an_alert_is_raised_once_wherever_the_monitor_dies(moot, monkeypatch, stream, stored):
    broker, subject = moot._stack.broker, subjects.WATCH_SUBJECT if stream == "WATCH" else ALERTS
    answer = broker.answer

    def fatal(to, data, headers):
        if to != subject or b"alert-quote" in data:
            return answer(to, data, headers)
        monkeypatch.undo()
        if stored:
            answer(to, data, {k: v for k, v in headers.items() if k != "Nats-Msg-Id"})
        moot._stack._residents["monitor"].kill()
        raise asyncio.CancelledError

    moot.sorters.ACTS["cy"] = "lie"
    await moot.run("poll", "yes")
    await moot.advance("11s")
    await moot.run("poll", "yes")
    await moot.crash("monitor")  # It has saved one dissent, and must read the other again.
    monkeypatch.setattr(broker, "answer", fatal)
    assert await moot.voters() == ALL
    assert moot.crashed == ["monitor"] * 2
    await moot.crash("monitor")
    assert await moot.voters() == WITHOUT_CY
    sent = broker.streams["MESSAGES"].messages.values()
    assert sum(b"in a row" in each.data for each in sent) == 1


async def test_erasing_a_task_takes_its_quote_out_of_the_alert(moot):
    moot.sorters.ACTS["cy"] = "lie"
    for n in range(3):
        await moot.run("poll", "Ann's secret", id=f"t{n}", subject="ann")
    assert (await moot.own_alerts())[0].quotes == {"t2": "not-Ann's secret"}

    label, docket = load_keys(moot._project, "operator").subject_label("ann"), Docket(moot.me)
    await docket.order(label)
    async with asyncio.timeout(60):
        while not (said := (await docket.refresh()).report_on(label)) or Report.of(said).unfinished:
            moot._stack.broker.nudge()
            await moot.idle()
    (alert,) = await moot.own_alerts()
    assert (alert.state, alert.quotes) == ("open", {"t2": None})
    streams = moot._stack.broker.streams
    stored = [each.data for stream in streams.values() for each in stream.messages.values()]
    stored += [zlib.decompress(each.data) for each in streams[subjects.WATCH].messages.values()]
    assert not any(b"secret" in data for data in stored)
    assert (await moot.verify("t2")).verdict == "redacted"
