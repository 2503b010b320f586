"""A stack on three real nodes, with TLS everywhere."""

import asyncio
import json
import ssl
import time
import urllib.request
from collections import Counter
from itertools import pairwise
from unittest import mock

import grpc
import nats
import pytest
from nodes import Cluster
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from stack import Stack, until

from folkmoot.bus.connection import ADMIN, Bus, LostSwap
from folkmoot.bus.pull import follow
from folkmoot.bus.servers import Servers, TurnedAway
from folkmoot.bus.streams import provision_agent
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import join
from folkmoot.project.ca import Ca
from folkmoot.project.keys import login_file
from folkmoot.wire import subjects
from folkmoot.wire.errors import FolkmootError

CONFIG = """
    version: 1
    tls: true
    services:
      coordinator: {replicas: "${env:REPLICAS:-1}"}
    agents:
      clerk: {run: "agents:clerk", owner: one, replicas: "${env:REPLICAS:-1}"}
    flows:
      twice: {steps: [{id: once, ask: add}, {ask: add, with: "${steps.once}"}]}
    triggers:
      - {event: com.example.number, flow: twice}
"""
AGENTS = """
    import asyncio
    from folkmoot import Agent, Context

    clerk = Agent("clerk")

    def note(what, n):
        with open("calls", "a") as calls:
            calls.write(f"{what} {n}\\n")
        return n + 1

    @clerk.skill
    async def add(number: dict, ctx: Context):
        n = number["n"]
        more = await ctx.step("add", lambda: note("called", n))
        note("recorded", n)
        await asyncio.sleep(0.2)
        return {"n": more}
"""
FULL_ROUND = ["MESSAGES", "meta", "JOURNAL_coordinator", "JOURNAL_clerk", "TASKS"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, full):
    """Its streams begin with one replica, and `up` raises them to three."""
    env = {"REPLICAS": "2" if full else "1"}
    stack = Stack(tmp_path_factory.mktemp("project"), CONFIG, env, agents=AGENTS)
    assert stack.cli("provision", "keys").code == 0
    cluster = stack.cluster = Cluster(stack.project, tmp_path_factory.mktemp("nodes"))
    with cluster, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOLKMOOT_NATS_URL", cluster.url)
        stack.env["FOLKMOOT_NATS_URL"] = cluster.url
        stack.at_first = stack.cli("provision", "streams").err
        made = stack.cli("keys", "nats", "shop")
        assert made.code == 0, made.err
        (stack.folder / "shop.creds").write_text(made.out)
        stack.env["FOLKMOOT_NATS_REPLICAS"] = "3"
        with stack:
            yield stack


def as_admin(stack, servers=None):
    login = str(login_file(stack.project, ADMIN))
    return Bus.open(servers or stack.project.nats, ADMIN, login, patience=60)


def test_replicas_are_raised_on_what_exists_and_never_lowered(stack):
    assert "It has one copy" in stack.at_first
    again = Stack(stack.folder, env={"FOLKMOOT_NATS_REPLICAS": ""}).cli("provision", "streams")
    assert "but not a power cut. It has 3 copies, and work goes on with 1 of them" in again.err

    streams = stack.cluster.streams()
    assert {"MESSAGES", "JOURNAL_clerk", subjects.INTAKE} <= streams.keys()
    assert {len(each["cluster"]["replicas"]) for each in streams.values()} == {2}
    assert not stack.pids("nats")


async def test_a_consumer_that_stands_is_not_made_again_on_nodes_that_may_be_old(stack):
    async with as_admin(stack) as bus:
        bus.manage = mock.AsyncMock(wraps=bus.manage)
        await provision_agent(bus, "clerk")
    assert {call.args[0].split(".")[1] for call in bus.manage.call_args_list} == {"INFO"}


async def test_a_follower_whose_consumer_is_gone_makes_another(stack, monkeypatch):
    monkeypatch.setattr("folkmoot.bus.pull._LEASE_SECONDS", 0.2)
    async with as_admin(stack) as bus, asyncio.timeout(60):
        following = follow(bus, subjects.KEPT, after=await bus.end_of(subjects.KEPT))
        await bus.store(subjects.kept("before"), b"1")
        assert [each.data for each in await anext(following)] == [b"1"]
        for name in (await bus.manage(f"CONSUMER.NAMES.{subjects.KEPT}"))["consumers"]:
            await bus.manage(f"CONSUMER.DELETE.{subjects.KEPT}.{name}")
        await bus.store(subjects.kept("after"), b"2")
        assert [each.data for each in await anext(following)] == [b"2"]
        await following.aclose()


async def test_a_store_whose_acknowledgement_is_lost_is_not_taken_for_a_rivals(stack, monkeypatch):
    async with as_admin(stack) as bus:
        publish, subject = bus._nats.publish, subjects.kept("unacknowledged")

        async def unheard(subject, data, reply, headers):
            bus._nats.publish = publish
            await publish(subject, data, "_INBOX.nobody", headers)

        monkeypatch.setattr("folkmoot.bus.connection._ATTEMPT_SECONDS", 0.3)
        bus._nats.publish = unheard
        position = await bus.store(subject, b"mine", after=0)
        assert [each.position async for each in bus.scan(subjects.KEPT, subject)] == [position]

        bus._nats.publish = unheard
        with pytest.raises(LostSwap):
            await bus.store(subject, b"too late", after=0)
        await bus.shred(subjects.KEPT, position)


async def test_a_certificate_that_a_replica_lacks_is_asked_of_a_leader(stack):
    async with join(stack.project, "clerk", patience=60) as member:
        member.bus.peek = lambda *_: asyncio.sleep(0)
        assert "clerk" in (await fetch_roster(member)).agents


async def test_a_server_is_refused_unless_the_ca_vouches_for_it(stack, tmp_path):
    other = Ca(Stack(tmp_path, "version: 1").project).pem
    for ca in (other, ""):
        with pytest.raises(FolkmootError, match="has a certificate that is not trusted"):
            async with as_admin(stack, Servers.at(stack.cluster.nodes["a"].url, ca)):
                pass


async def test_nats_refuses_plain_text(stack):
    port = stack.cluster.nodes["a"].ports["client"]
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    assert json.loads((await reader.readline()).removeprefix(b"INFO"))["tls_required"]
    writer.write(b"CONNECT {}\r\nPING\r\n")
    assert b"PONG" not in await reader.read()
    writer.close()


def test_the_gateway_and_the_receiver_speak_only_tls(stack):
    status, ca = stack.status(), stack.project.ca_file
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), secure)
    health, spans = status["gateway"]["http"] + "/healthz", status["otlp"]["http"] + "/v1/traces"
    for url, body in ((health, None), (spans, b"{}")):
        headers = {"Content-Type": "application/json"}
        with opener.open(urllib.request.Request(url, body, headers)) as answer:
            assert url.startswith("https:") and answer.status == 200
        with pytest.raises(OSError):
            opener.open(urllib.request.Request(url.replace("https", "http"), body, headers))

    def export(channel):
        request = trace_service_pb2.ExportTraceServiceRequest()
        with channel:
            trace_service_pb2_grpc.TraceServiceStub(channel).Export(request, timeout=30)

    def check(channel):
        with channel:
            channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=30)

    trusting, direct = (
        grpc.ssl_channel_credentials(ca.read_bytes()),
        [("grpc.enable_http_proxy", 0)],
    )
    receiver = status["otlp"]["grpc"].removeprefix("https://")
    for call, address in ((export, receiver), (check, status["gateway"]["grpc"])):
        call(grpc.secure_channel(address, trusting, direct))
        with pytest.raises(grpc.RpcError):
            call(grpc.insecure_channel(address, direct))


async def test_an_outside_caller_reaches_the_gateways_edge(stack):
    servers, login = stack.project.nats, str(stack.folder / "shop.creds")
    client = await nats.connect(list(servers.urls), tls=servers.tls, user_credentials=login)
    event = {"specversion": "1.0", "id": "1", "source": "shop", "type": "com.example.number"}
    data, kind = json.dumps(event | {"data": {"n": -9}}), "application/cloudevents+json"
    try:
        await client.jetstream().publish(
            subjects.intake("shop"), data.encode(), timeout=30, headers={"Content-Type": kind}
        )
    finally:
        await client.close()
    calls = stack.folder / "calls"
    until(lambda: calls.exists() and "recorded -8" in calls.read_text())


def test_a_second_team_finds_the_ca_in_its_grant(stack, tmp_path):
    config = "{version: 1, agents: {acme-1: {run: 'agents:clerk', owner: acme}}}"
    team = Stack(tmp_path, config, {"FOLKMOOT_NATS_URL": ""}, agents=AGENTS)
    request, grant = tmp_path / "request.json", tmp_path / "grant.json"
    assert team.cli("keys", "request", "-o", request).code == 0
    assert stack.cli("keys", "issue", request, "-o", grant).code == 0
    assert team.cli("keys", "enrol", grant).code == 0
    assert (
        until(lambda: stack.cluster.streams().get("JOURNAL_acme-1"))["config"]["num_replicas"] == 3
    )
    assert stack.cli("keys", "revoke", "acme").code == 0


@pytest.mark.timeout(1200)
async def test_killing_a_leader_under_load_loses_no_task(stack, full):
    cluster, done, numbers = stack.cluster, {}, iter(range(0, 10**9, 2))
    enough, gaps = asyncio.Event(), []

    async def keep_asking(moot):
        while not enough.is_set():
            task = await moot.run("twice", {"n": (n := next(numbers))}, id=f"load-{n}")
            done[n] = task, time.monotonic()

    async def some_more():
        wanted = len(done) + (80 if full else 12)
        while len(done) < wanted:
            await asyncio.sleep(0.05)

    async with stack.connect() as moot, asyncio.TaskGroup() as load:
        for _ in range(24 if full else 6):
            load.create_task(keep_asking(moot))
        for stream in FULL_ROUND if full else FULL_ROUND[:1]:
            await asyncio.to_thread(cluster.heal)
            await some_more()
            (await asyncio.to_thread(cluster.leader, stream)).kill()
            before = len(done) - 1
            await some_more()
            times = [at for _, at in done.values()][before:]
            gaps.append(round(max(b - a for a, b in pairwise(times)), 1))
        enough.set()

    assert {n: task.output for n, (task, _) in done.items()} == {n: {"n": n + 2} for n in done}
    lines = [line.split() for line in (stack.folder / "calls").read_text().splitlines()]
    recorded = set()
    for what, n in lines:
        assert what == "recorded" or n not in recorded, f"call {n} was repeated"
        recorded |= {n} if what == "recorded" else set()
    await asyncio.to_thread(stack.await_proof, [task.id for task, _ in done.values()])
    twice = sum(count > 1 for count in Counter(n for what, n in lines if what == "called").values())
    print(f"{len(done)} tasks; pauses of {gaps} s; {twice} calls were in flight twice")


def test_doctor_and_backup_follow_the_cluster(stack, full, tmp_path):
    if not full:
        pytest.skip("run with --full")
    stack.cluster.heal()
    examined = stack.cli("doctor")
    assert examined.code == 0, examined.out + examined.err
    saved = stack.cli("backup", "-o", tmp_path / "backup")
    assert saved.code == 0, saved.err


async def test_a_node_that_was_down_learns_of_a_revocation(stack, full):
    if not full:
        pytest.skip("run with --full")
    stack.cluster.heal()
    (node := stack.cluster.nodes["c"]).kill()
    assert stack.cli("keys", "revoke", "clerk").code == 0
    stack.cluster.heal()
    servers = Servers.at(node.url, stack.project.nats.ca)
    with pytest.raises(TurnedAway):
        async with asyncio.timeout(30):
            while True:
                login = str(login_file(stack.project, "clerk"))
                async with Bus.open(servers, "clerk", login, patience=5):
                    await asyncio.sleep(0.2)
