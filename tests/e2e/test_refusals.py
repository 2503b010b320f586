"""An enrolled agent, with its own real login, sends what it should not."""

import asyncio
from dataclasses import replace

import pytest
from stack import until

from folkmoot import FolkmootError
from folkmoot.archive.store import Archive
from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.host.member import join
from folkmoot.project.keys import login_file
from folkmoot.v1 import envelope_pb2 as acts
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.refusal import refusal_notice


def archived(stack, task):
    assert stack.cli("verify", task).code == 0
    with Archive.open(stack.project.archive) as archive:
        record = archive.record(task)
    signed = [Signed.FromString(data) for _, data in record.messages]
    return record, [(Envelope.FromString(each.body), each) for each in signed]


def forged(me, request, signed):
    request.conversation = "another"
    return "basic", replace(me.signer, name="coordinator").sign(request, signed.content)


def altered(me, request, signed):
    signed.content = b'"pay me"'
    return "basic", signed


def replayed(me, request, signed):
    return "basic", signed


def misaddressed(me, request, signed):
    return "keen", signed


def out_of_turn(me, request, signed):
    request.recipient, request.reply, request.performative = "coordinator", True, acts.INFORM
    return "coordinator", me.signer.sign(request, b'"my answer"')


def malformed(me, request, signed):
    return "basic", None


@pytest.mark.parametrize(
    "misdeed", [forged, altered, replayed, misaddressed, out_of_turn, malformed]
)
async def test_a_bad_message_is_refused_and_recorded_and_changes_nothing(stack, model, misdeed):
    task = stack.run("compose", "hello")
    before, messages = archived(stack, task["task"])
    calls = len(model.requests)
    request, signed = next(each for each in messages if each[0].recipient == "basic")

    async with join(stack.project, "sybil1") as me:
        recipient, bad = misdeed(me, request, signed)
        data = bad.SerializeToString() if bad else b"\xff" * 9
        position = await me.bus.store(subjects.message(recipient, "sybil1"), data)

    def alerts():
        return [a for a in stack.cli("alerts", "--json").lines if a["position"] == position]

    assert [(a["kind"], a["agent"]) for a in until(alerts)] == [(misdeed.__name__, "sybil1")]
    until(
        lambda: (
            f"message {position} " in (stack.project.state / f"logs/{recipient}.log").read_text()
        )
    )
    after, messages = archived(stack, task["task"])
    assert (after.entries, len(model.requests)) == (before.entries, calls)
    assert stack.cli("show", task["task"], "--json").json == task
    told = [e.recipient for e, _ in messages if e.performative == acts.NOT_UNDERSTOOD]
    assert told == (["sybil1"] if misdeed is out_of_turn else [])


async def test_an_agent_cannot_write_its_own_record_or_a_rivals_or_plant_an_alert(stack):
    def record():
        return {each["name"]: each["skills"].get("opinion") for each in stack.status()["agents"]}

    task = stack.run("sybil1.opinion", None)["task"]
    _, messages = archived(stack, task)
    before = record()
    async with join(stack.project, "sybil1") as me:
        for _, signed in messages:
            copy = signed.SerializeToString()
            position = await me.bus.store(subjects.message("nobody", "sybil1"), copy)
        hopeless = Envelope(
            recipient="coordinator",
            task="no\ntask",
            protocol="fipa-request",
            performative=acts.REQUEST,
            skill="keen.opinion",
            deadline=1,
        )
        await me.send(me.signer.sign(hopeless, b"null"))
        await me.send(me.sign(refusal_notice(position, FolkmootError("replayed", "lie"), 0)))

    stack.run("steady.opinion", None)
    before["steady"]["successes"] += 1
    assert until(lambda: (now := record())["steady"] == before["steady"] and now) == before
    assert "lie" not in stack.cli("alerts").out
    assert "no\ntask" not in {line["task"] for line in stack.cli("verify", "--all", "--json").lines}


async def test_a_login_reaches_only_its_own_subjects(stack, monkeypatch):
    monkeypatch.setattr("folkmoot.bus.connection._ATTEMPT_SECONDS", 0.5)
    async with join(stack.project, "sybil1", patience=0) as me:
        own = subjects.journal_stream("sybil1")
        assert await me.bus.last(own, subjects.journal("sybil1", "none")) is None
        attempts = await asyncio.gather(
            me.bus.store(subjects.message("basic", "coordinator"), b"as another"),
            me.bus.store(subjects.journal("basic", "key"), b"in another's journal"),
            me.bus.store(subjects.ROSTER_SUBJECT, b"a roster"),
            me.bus.at(subjects.journal_stream("basic"), 1),
            me.bus.at(subjects.MESSAGES, 1),
            me.bus.peek(subjects.MESSAGES, subjects.message("basic", "coordinator")),
            me.bus.manage(f"CONSUMER.MSG.NEXT.{subjects.MESSAGES}.basic", {"no_wait": True}),
            me.bus.manage(f"STREAM.PURGE.{own}"),
            return_exceptions=True,
        )
    assert all(isinstance(attempt, FolkmootError) for attempt in attempts), attempts


async def test_a_reply_subject_is_no_way_into_the_platforms_account(stack):
    project, heard = stack.project, []

    async def overhear(message):
        heard.append(message.subject)

    login = str(login_file(project, ADMIN))
    async with Bus.open(project.nats_url, ADMIN, login, patience=5) as admin:
        target = admin.new_inbox()
        await admin.subscribe(target, overhear)
        await admin.end_of(subjects.MESSAGES)
        async with join(project, "sybil1") as me:
            own = subjects.journal_stream("sybil1")
            await me.bus.publish(f"{me.bus.api}.STREAM.MSG.GET.{own}", b'{"seq":1}', reply=target)
            await me.bus.at(own, 1)
        await admin.publish(target, b"")
        while not heard:
            await asyncio.sleep(0.01)
        await admin.end_of(subjects.MESSAGES)
    assert heard == [target]


def test_keys_are_private(stack):
    kept = [p for name in ("keys", "authority") for p in (stack.project.state / name).rglob("*")]
    assert {path.stat().st_mode & 0o777 for path in kept if path.is_file()} == {0o600}
