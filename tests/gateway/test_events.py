"""Triggers, handlers and waits for events, in the Sandbox."""

import textwrap

import pytest

from folkmoot import FolkmootError
from folkmoot.flow.triggers import Trigger
from folkmoot.host.arrivals import Arrivals
from folkmoot.project.keys import load_keys
from folkmoot.testing import Sandbox
from folkmoot_services.auditor.erasing_events import erase_arrivals
from folkmoot_services.gateway.limits import Queue

AGENTS = """
    from typing import Any

    from folkmoot import Agent, Context

    clerk = Agent("clerk")

    @clerk.skill
    async def announce(order: Any, ctx: Context) -> None:
        await ctx.emit("paid", order)

    @clerk.on("greeted")
    async def greet(name: str) -> str:
        return f"hello {name}"
"""
CONFIG = """
    version: 1
    agents:
      clerk: {run: "agents:clerk", owner: office}
      forger: {run: "agents:clerk", owner: others}
    flows:
      order:
        steps: [{wait: {event: paid, key: "${input}"}, timeout: 1d}]
      patient:
        steps: [{wait: {event: paid, key: "${input}", since: 1h}}]
      twice:
        steps:
          - {id: a, wait: {event: paid, key: "${input}"}}
          - {id: b, wait: {event: paid, key: "${input}"}}
        return: ["${steps.a}", "${steps.b}"]
      pay: {steps: [{wake: {event: paid, key: "${input}"}, with: by a flow}]}
      big: {steps: [{value: "${input}"}]}
    triggers:
      - event: paid
        callers: [operator, clerk]
        wake: "${event.data.order}"
        with: "${event.data.sum}"
      - {event: sold, if: "${event.data > 100}", flow: big}
      - {event: joined, if: "${event.data.age > 17}", flow: big, subject: "${event.data.name}"}
      - {event: "pull.*", callers: [forge], flow: big, with: "${event.type}"}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "agents.py").write_text(textwrap.dedent(AGENTS))
    (tmp_path / "folkmoot.yaml").write_text(textwrap.dedent(CONFIG))
    return tmp_path


@pytest.fixture
async def moot(project):
    async with Sandbox(project) as sandbox:
        yield sandbox


async def test_a_trigger_takes_a_family_of_types_from_its_own_callers(moot):
    (task,) = (await moot.publish("pull.opened", caller="forge")).tasks
    assert (await moot.wait(task)).output == "pull.opened"
    assert "has operator among its `callers`" in (await moot.publish("pull.opened")).kept
    assert "no trigger or handler" in (await moot.publish("pulled", caller="forge")).kept


@pytest.mark.parametrize(
    ("event", "type", "taken"),
    [
        ("*.paid", "shop.order.paid", True),
        ("a[1]?.*", "a[1]?.b", True),
        ("a[1]?.*", "a1x.b", False),
        ("*", "folkmoot.tick.0", False),
        ("m*", "memory.team", False),
        ("memory.team*", "memory.team:lab", True),
    ],
)
def test_only_a_star_is_special_in_a_type_and_folkmoots_own_must_be_asked_for(event, type, taken):
    assert Trigger(event=event, flow="big").takes(type) == taken


async def test_an_event_wakes_every_task_with_its_key_and_no_other(moot):
    tasks = [await moot.submit("order", key) for key in (41, "41", 42)]
    (wait,) = (await moot.get(tasks[0].id)).waits
    assert (wait.kind, wait.about) == ("event", {"event": "paid", "key": 41})
    await moot.crash("gateway")
    await moot.publish("paid", {"order": 41, "sum": 9})
    first, second, other = [await moot.wait(task.id, timeout=10**6) for task in tasks]
    assert (first.output, second.output, other.error.code) == (9, 9, "expired")
    assert {(await moot.verify(task.id)).verdict for task in tasks} == {"verified"}


async def test_an_event_counts_if_it_came_just_before_the_task(moot):
    await moot.publish("paid", {"order": 1, "sum": 9})
    assert (await moot.run("order", 1)).output == 9
    await moot.advance("10m")
    assert (await moot.run("patient", 1)).output == 9
    assert (await moot.run("order", 1)).state == "waiting"


async def test_each_wait_of_a_flow_takes_the_next_event_and_a_repeat_is_none(moot):
    task = await moot.submit("twice", 1)
    await moot.publish("paid", {"order": 1, "sum": 5}, id="a")
    assert (await moot.publish("paid", {"order": 1, "sum": 5}, id="a")).repeat
    assert (await moot.wait(task.id)).state == "waiting"
    await moot.publish("paid", {"order": 1, "sum": 6}, id="b")
    assert (await moot.wait(task.id)).output == [5, 6]


async def test_flows_and_the_agents_that_a_trigger_names_can_wake_a_task(moot):
    task = await moot.submit("twice", 1)
    await moot.run("forger.announce", {"order": 1, "sum": "forged"})
    await moot.idle()
    await moot.run("clerk.announce", {"order": 1, "sum": "by an agent"})
    await moot.idle()
    waker = await moot.run("pay", 1)
    assert (await moot.wait(task.id)).output == ["by an agent", "by a flow"]
    assert (await moot.verify(waker.id)).verdict == "verified"


async def test_a_filter_decides_and_what_it_turns_away_is_kept(moot):
    (task,) = (await moot.publish("sold", 101)).tasks
    assert (await moot.wait(task)).output == 101
    for type, data, why in [
        ("sold", 100, "turns it away"),
        ("sold", "many", "cannot map it"),
        ("paid", {"order": 1.5, "sum": 1}, "a key is text or a whole number"),
        ("unheard", 1, "no trigger or handler"),
    ]:
        receipt = await moot.publish(type, data)
        assert (receipt.tasks, why in receipt.kept) == ((), True)


async def test_an_event_that_is_turned_away_is_still_about_its_subject(moot):
    for data in ({"name": "ana", "age": 9}, {"name": "Ana"}):
        assert (await moot.publish("joined", data)).kept
    first, second = [each.subjects async for _, each in Arrivals(moot._caller.member.bus).kept()]
    assert len(first) == 1
    assert first == second


async def test_an_event_that_is_erased_while_it_waits_for_room_starts_nothing(moot, monkeypatch):
    bus = moot._caller.member.bus

    async def turn(queue):
        label = load_keys(moot._project, "gateway").subject_label("ana")
        assert await erase_arrivals(bus, label) == 1
        return True

    monkeypatch.setattr(Queue, "turn", turn)
    assert "erased" in (await moot.publish("sold", 101, subject="ana")).kept
    await moot.idle()
    assert [each async for each in moot._caller.openings()] == []


async def test_an_event_is_a_task_for_each_handler(moot):
    tasks = (await moot.publish("greeted", "you", id="1")).tasks
    assert [(await moot.wait(task)).output for task in tasks] == ["hello you"] * 2
    await moot.advance("30d")
    assert (await moot.publish("greeted", "you", id="1")).tasks == tasks
    with pytest.raises(FolkmootError, match="came before"):
        await moot.publish("greeted", "me", id="1")


async def test_a_wait_that_nothing_could_end_is_a_mistake(project):
    config = project / "folkmoot.yaml"
    config.write_text(config.read_text().replace("wait: {event: paid", "wait: {event: payed", 1))
    with pytest.raises(FolkmootError, match=r"folkmoot.yaml:8.*no trigger wakes .* 'payed'"):
        await Sandbox(project).__aenter__()
