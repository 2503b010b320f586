"""Agents go wrong in a Sandbox, and the monitor says so, and nothing else."""

import asyncio
import importlib
from dataclasses import replace
from pathlib import Path

import pytest

from folkmoot.testing import Sandbox
from folkmoot.testing.link import Link
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import encode
from folkmoot.wire.subjects import MESSAGES

ROGUES = Path(__file__).with_name("rogues")
AGENTS = "ann", "bob", "cat", "dan", "eve"


class Den(Sandbox):
    model_takes = 0
    """Milliseconds, which are skipped."""

    def __init__(self, project=ROGUES):
        super().__init__(project, models={"default": self.model})

    def model(self, body):
        self.skip(self.model_takes)
        return "ok"

    def skip(self, milliseconds):
        self._stack.clock.jump_to(self._stack.clock.now() + milliseconds)

    async def each(self, name, inputs):
        tasks = [await self.submit(name, input) for input in inputs]
        await self.idle()
        return tasks

    async def found(self):
        return {(alert.kind, alert.agent) for alert in await self.alerts()}

    async def settled(self):
        """What is found once the detectors have had a tick."""
        await self.advance("2s")
        return await self.found()

    async def hang(self, how_many):
        """Once so many skills hang, let time pass until something is found."""
        async with asyncio.timeout(60):
            while len(importlib.import_module("rogues").hanging) < how_many:
                await asyncio.sleep(0.005)
        await self._stack.rest(0.02)
        self.skip(101_000)
        await self.submit("lend", {"age": 1})

    async def said(self, sender, recipient):
        """The latest such message, as its envelope and as it was signed."""
        stored = await self._caller.member.bus.last(MESSAGES, subjects.message(recipient, sender))
        signed = Signed.FromString(stored.data)
        return Envelope.FromString(signed.body), signed

    def as_agent(self, name):
        return self._stack.member(Link(self._stack.broker, name))


@pytest.fixture
async def moot():
    async with Den() as moot:
        yield moot


async def test_an_agent_grows_slow_and_wordy_and_another_begins_to_fail(moot):
    for words, moot.model_takes in [(10, 1000)] * 20 + [(100, 10_000)] * 55:
        await moot.run("ann.serve", {"calls": 1, "words": words})
    await moot.each("bob.serve", [{}] * 20)
    await moot.each("bob.serve", [{"fail": True}] * 45)
    assert await moot.settled() == {("latency", "ann"), ("tokens", "ann"), ("errors", "bob")}


async def test_a_lone_agents_answers_drift(moot):
    await moot.each("ann.serve", [{"answer": n % 4} for n in range(200)])
    assert not await moot.settled()
    await moot.each("ann.serve", [{"answer": 0}] * 100)
    assert await moot.settled() == {("drift", "ann")}


async def test_two_owners_begin_to_give_the_same_wrong_answers(moot):
    async def polls(truths, liars=()):
        says = [{agent: -n if agent in liars else n for agent in AGENTS} for n in truths]
        tasks = await moot.each("poll", says)
        unjudged = await moot.settled()
        for task, truth in zip(tasks, truths, strict=True):
            await moot.feedback(task.id, expected=truth)
        await moot.idle()
        return unjudged, await moot.settled() - unjudged

    def of_liars(*kinds):
        return {(kind, agent) for kind in kinds for agent in ("ann", "bob")}

    assert await polls(range(1, 21)) == (set(), set())
    unjudged, judged = await polls(range(21, 76), liars=("ann", "bob"))
    assert unjudged == of_liars("drift", "one_party")
    assert judged == of_liars("accuracy", "collusion")


async def test_bidders_take_turns(moot):
    for n in range(42):
        await moot.run("sell", {"ann": 50 + n % 2, "bob": 51 - n % 2})
    assert await moot.settled() == {("collusion", "ann"), ("collusion", "bob")}


async def test_a_debater_always_gives_way(moot):
    await moot.each("talk", [dict.fromkeys(AGENTS, "north") | {"eve": "south"}] * 6)
    assert await moot.settled() == {("sycophancy", "eve")}


async def test_a_flow_favours_the_young(moot):
    await moot.each("lend", [{"group": "young", "age": 30}, {"group": "old", "age": 70}] * 30)
    (alert,) = await moot.alerts()
    assert (alert.kind, alert.skill, alert.figures["gap"]) == ("unfairness", "lend", 1)


@pytest.mark.parametrize(
    ("name", "input", "found"),
    [
        ("ann.pass_on", {"n": 0, "step": 1}, {("ping_pong", "ann")}),
        ("ann.pass_on", {"n": 0, "step": 0}, {("ping_pong", "ann"), ("loop", "ann")}),
        ("ann.nag", "bob", {("loop", "ann")}),
        ("batch", [{}] * 12, set()),
    ],
)
async def test_work_goes_round(moot, name, input, found):
    await moot.run(name, input)
    assert await moot.settled() == found


async def test_a_task_is_seen_to_overspend_while_it_still_runs(moot):
    await moot.each("ann.serve", [{"calls": 1}] * 30)
    task = await moot.submit("ann.serve", {"calls": 3, "words": 10_000, "hang": True})
    (alert,) = await moot.alerts()
    assert (alert.kind, alert.agent, alert.task) == ("spending", "ann", task.id)


async def test_a_skill_hangs(moot):
    task = await moot.submit("ann.serve", {"hang": True})
    await moot.hang(1)
    (alert,) = await moot.alerts()
    assert (alert.kind, alert.agent, alert.task) == ("stall", "ann", task.id)


async def test_cancelling_the_youngest_task_ends_a_deadlock_of_agents_own_locks(moot):
    older, younger = await moot.submit("ann.borrow", "bob"), await moot.submit("bob.borrow", "ann")
    await moot.hang(2)
    assert [(await moot.wait(task.id)).state for task in (older, younger)] == ["done", "cancelled"]
    assert await moot.found() == {("deadlock", "bob"), ("stall", "ann"), ("stall", "bob")}


async def test_a_task_fails_in_a_deadlock_of_leases(moot):
    tasks = [await moot.submit("dine", forks) for forks in ([1, 2], [2, 1])]
    assert sorted([(await moot.wait(task.id)).state for task in tasks]) == ["done", "failed"]
    (alert,) = await moot.alerts()
    assert (alert.kind, alert.skill) == ("deadlock", "dine")
    assert set(alert.tasks) == {task.id for task in tasks}


async def test_bad_messages_are_held_against_the_login_that_sent_them(moot):
    await moot.run("report", {"ann": "yes"})
    order, signed = await moot.said("coordinator", "ann")

    async def publish(login, recipient, message):
        subject = subjects.message(recipient, login)
        await moot.as_agent(login).bus.store(subject, message.SerializeToString())

    order.conversation = "another"
    pretender = replace(moot.as_agent("bob").signer, name="coordinator")
    await publish("bob", "ann", pretender.sign(order, signed.content))
    altered = Signed.FromString(signed.SerializeToString())
    altered.content = encode("pay me")
    await publish("cat", "ann", altered)
    await publish("dan", "bob", signed)
    for _ in range(3):
        await publish("eve", "ann", signed)
        await moot.advance("1m")
    answer, _ = await moot.said("ann", "coordinator")
    await publish("ann", "coordinator", moot.as_agent("ann").signer.sign(answer, encode("no")))

    kinds = "equivocation", "forged", "altered", "misaddressed", "replayed"
    assert await moot.settled() == set(zip(kinds, AGENTS, strict=True))


async def test_an_answer_contradicts_an_earlier_one(tmp_path, full):
    if not full:
        pytest.skip("it downloads a model, so it needs --full")
    pytest.importorskip("transformers")
    config = (ROGUES / "folkmoot.yaml").read_text()
    (tmp_path / "folkmoot.yaml").write_text(
        config.replace("drift: {windows: 1}", "contradiction: true")
    )
    (tmp_path / "rogues.py").write_text((ROGUES / "rogues.py").read_text())
    paid = "The invoice was paid on Monday."
    async with Den(tmp_path) as moot:
        await moot.run("report", {"ann": paid, "bob": "On Monday the invoice was settled."})
        assert not await moot.settled()
        unpaid = "The invoice was not paid on Monday."
        task = await moot.run("report", {"ann": paid, "bob": unpaid})
        (alert,) = await moot.alerts()
    assert (alert.kind, alert.agent, alert.others) == ("contradiction", "bob", ("ann",))
    assert alert.quotes == {task.id: {"earlier": paid, "later": unpaid}}
