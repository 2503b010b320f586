"""A remote A2A agent as a skill. The remote side is the A2A SDK's own server."""

import asyncio
from unittest.mock import AsyncMock

import pytest
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import a2a_pb2 as pb
from starlette.applications import Starlette
from starlette.responses import Response

from folkmoot.archive.store import Archive
from folkmoot.testing import Sandbox
from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Signed

CONFIG = """
version: 1
agents:
  scout:
    owner: partner
    a2a: "${env:REMOTE}"
    token: "${env:TOKEN:-s3cret}"
    briefed: true
    skills: {research: {}}
flows:
  reviewed: {steps: {review: research, critic: {value: "Too short."}, rounds: 1}}
  study: {steps: [{ask: research}]}
  stubborn: {steps: [{ask: research, retry: 1}]}
  hasty: {steps: [{ask: research, timeout: 1h}]}
"""


class Remote(AgentExecutor):
    """Echoes its message's parts in an artifact, unless their text says otherwise."""

    def __init__(self):
        self.messages, self.cancelled = [], asyncio.Event()
        self.may_finish = asyncio.Event()
        self.followed = asyncio.Event()
        self.replies_to_lose = 0
        # The card names an address that nothing listens on, as cards often do.
        interface = {"url": "http://127.0.0.1:0/rpc", "protocol_binding": "JSONRPC"}
        card = pb.AgentCard(supported_interfaces=[{**interface, "protocol_version": "1.0"}])
        self.handler = DefaultRequestHandler(self, InMemoryTaskStore(), card)
        routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(self.handler, "/rpc")]
        self.routes = Starlette(routes=routes)

    async def __call__(self, scope, receive, send):
        async def overhear():
            message = await receive()
            if b"GetTask" in message.get("body", b""):
                self.followed.set()
            return message

        if self.replies_to_lose and scope["method"] == "POST":
            self.replies_to_lose -= 1
            await self.routes(scope, receive, AsyncMock())
            return await Response(status_code=502)(scope, receive, send)
        known = (b"authorization", b"Bearer s3cret") in scope["headers"]
        return await (self.routes if known else Response(status_code=401))(scope, overhear, send)

    async def execute(self, context, event_queue):
        self.messages.append(context.message)
        text = context.get_user_input()
        if text == "chat":
            reply = pb.Message(message_id="m", role=pb.ROLE_AGENT, parts=[{"text": "hello"}])
            return await event_queue.enqueue_event(reply)
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        why = task.new_agent_message([pb.Part(text="which year?")])
        if text == "slow":
            await task.start_work()
            await self.may_finish.wait()
        if text in ("failed", "reject", "requires_input"):
            return await getattr(task, text)(why)
        await task.add_artifact(list(context.message.parts))
        return await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
        self.cancelled.set()


@pytest.fixture
async def remote(tmp_path, listen):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    remote = Remote()
    remote.url = await listen(remote)
    yield remote
    await remote.handler.aclose()


@pytest.fixture
async def moot(tmp_path, remote):
    async with Sandbox(tmp_path, env={"REMOTE": remote.url}) as moot:
        yield moot


async def test_values_go_there_and_back_unchanged(moot, remote):
    file = {"parts": [{"text": "see"}, {"raw": "aGk=", "filename": "a.txt"}]}
    for value in ["é", {"n": 3, "x": [0.5, None]}, {"id": 2**63 - 1}, None, file]:
        task = await moot.run("study", value)
        assert (task.state, repr(task.output)) == ("done", repr(task.input))

    assert remote.messages[0].metadata["skill"] == "research"
    assert (await moot.run("study", "chat")).output == "hello"


async def test_a_brief_follows_the_input_in_words(moot, remote):
    await moot.run("reviewed", "Tides")
    first, (asked, previous, critique) = ([p.text for p in m.parts] for m in remote.messages)
    assert (first, asked, previous) == (["Tides"], "Tides", "Your earlier answer was:\nTides")
    assert "> Too short." in critique


async def test_its_answer_and_all_that_relies_on_it_are_marked_untrusted(moot):
    task = await moot.run("study", "a")

    assert (await moot.verify(task.id)).verdict == "verified"
    with Archive.open(moot._stack.project.archive) as archive:
        messages = archive.record(task.id).messages
    said = [Envelope.FromString(Signed.FromString(data).body) for _, data in messages]
    marked = {each.sender for each in said if "untrusted" in each.labels}
    assert marked == {"scout", "coordinator"}
    assert all(("untrusted" in each.labels) == (each.performative == INFORM) for each in said)


async def test_no_crash_sends_the_work_twice(moot, remote):
    await moot.run("scout.research", "first")
    appends = moot.appends - 1  # The remote task may have ended before it needs following.

    for crash in (moot.crash_before, moot.crash_after):
        for position in range(1, appends + 1):
            remote.messages.clear()
            crash(moot.appends + position)
            task = await moot.run("scout.research", "a")
            if task.state == "in_doubt":  # It died with the key claimed, and had sent nothing.
                assert remote.messages == []
                await moot.settle(task.id, happened=False)
                task = await moot.wait(task.id)
            assert (task.output, len(remote.messages)) == ("a", 1)
    assert moot.crashed == ["scout"] * 2 * appends


async def test_a_lost_reply_is_looked_up_or_else_put_to_a_person(moot, remote):
    remote.replies_to_lose = 1
    assert (await moot.run("stubborn", "a")).output == "a"

    remote.replies_to_lose = 1
    task = await moot.run("stubborn", "chat")  # It makes no task that could be found.
    assert task.state == "in_doubt"
    await moot.settle(task.id, happened=True, result="it said hello")
    assert (await moot.wait(task.id)).output == "it said hello"
    assert len(remote.messages) == 2


async def test_a_restarted_worker_takes_up_the_remote_task(moot, remote):
    task = await moot.submit("study", "slow")
    await remote.followed.wait()
    await moot.crash("scout")
    remote.may_finish.set()

    assert (await moot.wait(task.id)).output == "slow"
    assert (len(remote.messages), remote.cancelled.is_set()) == (1, False)


async def test_a_cancel_is_passed_on(moot, remote):
    task = await moot.submit("study", "slow")
    await remote.followed.wait()
    await moot.cancel(task.id)
    await remote.cancelled.wait()

    assert (await moot.wait(task.id)).state == "cancelled"


async def test_a_timeout_is_passed_on(moot, remote):
    task = await moot.submit("hasty", "slow")
    await remote.followed.wait()
    moot._stack.clock.jump_to(moot._stack.clock.now() + 3_601_000)
    await remote.cancelled.wait()

    assert (await moot.wait(task.id)).error.code == "timeout"


async def test_only_a_failure_is_tried_again(moot, remote):
    for text, code, sent in [
        ("failed", "skill_failed", 2),
        ("reject", "declined", 1),
        ("requires_input", "input_required", 1),
    ]:
        remote.messages.clear()
        error = (await moot.run("stubborn", text)).error
        assert (error.code, len({each.message_id for each in remote.messages})) == (code, sent)
        assert "which year?" in error.message


async def test_a_wrong_token_is_named_and_leaves_no_doubt(tmp_path, remote):
    async with Sandbox(tmp_path, env={"REMOTE": remote.url, "TOKEN": "stale"}) as moot:
        task = await moot.run("study", "a")

    assert (task.state, task.error.remedy) == ("failed", "Check the agent's `token`.")
