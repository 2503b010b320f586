"""Every way in and out at the edge, on one real stack with real senders and receivers."""

import asyncio
import contextlib
import hmac
import json
import os
import shutil
import signal
import subprocess
import threading
import time
import uuid
from base64 import b64decode, b64encode
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import urlencode

import nats
import pytest
import redis
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from disk import contents
from outsider import Client, attributes, binary
from stack import Stack, own_ports, until
from standardwebhooks import Webhook

from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.host.arrivals import Arrivals
from folkmoot.host.member import join
from folkmoot.host.outbox import Outbox
from folkmoot.project.keys import login_file
from folkmoot.project.outsiders import envoy_file
from folkmoot.project.tokens import make_token
from folkmoot.sdk.client import operator
from folkmoot.v1.envelope_pb2 import INFORM, Envelope
from folkmoot.wire import subjects
from folkmoot.wire.envelope import Draft, notice

AGENTS = """
    from typing import Any

    from folkmoot import Agent, Context

    clerk = Agent("clerk")

    @clerk.skill
    async def announce(value: Any, ctx: Context) -> Any:
        await ctx.emit("folkmoot.task.done", "a pretence")
        await ctx.emit("shop.noticed", value)
        return value

    @clerk.skill
    async def refuse(value: Any) -> str:
        raise ValueError("not today")

    @clerk.skill
    async def note(tick: dict) -> None:
        with open("ticks", "a") as ticks:
            print(tick["time"], file=ticks)
"""
CONFIG = """
version: 1
agents:
  clerk: {run: "agents:clerk", owner: office}
flows:
  mirror: {steps: [{value: "${input}"}]}
  loud: {steps: [{ask: announce}]}
  doomed: {steps: [{ask: refuse}]}
  shaky: {steps: [{value: "${input}"}]}
  lost: {steps: [{value: "${input}"}]}
  posted: {steps: [{value: "${input}"}]}
  held: {steps: [{wait: 1d}]}
  ticked: {steps: [{ask: note}]}
services:
  auditor: {trim_after: 200ms}  # It must wait for what is yet to go out.
triggers:
  - {event: seen, flow: mirror, with: "${event}"}
  - {event: invoice.paid, flow: mirror}
  - {event: com.github.issues.opened, flow: mirror, callers: [github]}
sources:
  billing: {hook: standard, secret: ["${env:NEW}", "${env:OLD:-}", "${env:UNSET:-}"]}
  github: {hook: github, secret: "${env:GITHUB}"}
  orders: {redis: "redis://:${env:GITHUB}@127.0.0.1:${env:REDIS}", stream: orders}
destinations:
  crm: {url: "${env:URL}/crm", secret: ["${env:NEW}", "${env:OLD}"], flows: [loud, doomed, held]}
  pager: {url: "${env:URL}/pager", secret: "${env:NEW}", states: failed}
  slow: {url: "${env:URL}/slow", secret: "${env:NEW}", flows: [loud], types: ["shop.*"]}
  shaky: {url: "${env:URL}/shaky?key=${env:GITHUB}", secret: "${env:NEW}", flows: [shaky]}
  lost: {url: "${env:URL}/lost", secret: "${env:NEW}", flows: [lost], retry_for: 300ms}
  board: {nats: screen, flows: [posted]}
  ledger: {nats: screen, flows: [posted], confirm: true, timeout: 500ms}
  alerts: {url: "${env:URL}/alerts", secret: "${env:NEW}", types: folkmoot.alert.*}
policies:
  - {when: altered, do: quarantine}
"""
NEW, OLD = (f"whsec_{b64encode(each * 24).decode()}" for each in (b"n", b"o"))
GITHUB = "open-sesame"
TRACE = "ab" * 16
TRACEPARENT = f"00-{TRACE}-{'cd' * 8}-01"


class Receiver(ThreadingHTTPServer):
    """Answers each path with the status that it is given. `/slow` it answers only at the end."""

    def __init__(self):
        self.statuses, self.heard, self.over = {}, [], threading.Event()
        super().__init__(("127.0.0.1", 0), Receiving)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def events(self, path, task):
        heard = (json.loads(body) for at, _, body in self.heard if at == path)
        return [event for event in heard if event["subject"] == task]

    def __exit__(self, *_):
        self.over.set()
        self.shutdown()
        self.server_close()


class Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        path, body = (
            self.path.partition("?")[0],
            self.rfile.read(int(self.headers["content-length"])),
        )
        status = self.server.statuses.get(path, 204)
        self.server.heard.append((path, dict(self.headers), body))
        if path == "/slow":
            self.server.over.wait()
            return
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def stack(tmp_path_factory, receiver):
    url, port = f"http://127.0.0.1:{receiver.server_port}", str(own_ports("redis")["redis"])
    env = {"NEW": NEW, "OLD": OLD, "GITHUB": GITHUB, "URL": url, "REDIS": port}
    stack = Stack(tmp_path_factory.mktemp("edge"), CONFIG, env, agents=AGENTS)
    credential(stack, "early")
    with stack, mock.patch.dict(os.environ, env):
        yield stack
    logs = (stack.project.logs / "gateway.log").read_text()
    assert not [each for each in (NEW[6:], OLD[6:], GITHUB, "Traceback") if each in logs]


@pytest.fixture(scope="module")
def http(stack):
    return Client(stack.status()["gateway"], make_token(stack.project, "screen"))


def credential(stack, name, *flags):
    made = stack.cli("keys", "nats", name, *flags)
    assert made.code == 0, made.err
    (stack.folder / f"{name}.creds").write_text(made.out)


@contextlib.asynccontextmanager
async def logged_in(stack, name, refusals=None):
    async def refused(error):
        if refusals is not None:
            refusals.append(str(error))

    login, url = str(stack.folder / f"{name}.creds"), stack.project.nats_url
    client = await nats.connect(
        url, user_credentials=login, allow_reconnect=False, error_cb=refused
    )
    try:
        yield client
    finally:
        await client.close()


async def eventually(look):
    async with asyncio.timeout(90):
        while not (found := await look()):
            await asyncio.sleep(0.05)
    return found


async def request(client, caller, body, headers=None):
    async def ask():
        with contextlib.suppress(nats.errors.NoRespondersError):  # The gateway is on its way.
            return await client.request(f"fm.v1.request.{caller}", body, 60, headers=headers)

    return json.loads((await eventually(ask)).data)


def structured(type, data, **more):
    return json.dumps({**attributes(type, **more), "data": data}).encode()


async def outputs_of(stack, caller, count):
    """Of that caller's tasks, once there are that many. Events' tasks open in any order."""
    async with operator(stack.project) as me:

        async def opened():
            found = [opening async for _, opening in me.openings_of(caller)]
            return found if len(found) >= count else None

        return [(await me.wait(each)).output for each in await eventually(opened)]


async def kept_from(stack, caller):
    async with operator(stack.project) as me:

        async def kept():
            return [
                each async for _, each in Arrivals(me.member.bus).kept() if each.caller == caller
            ]

        return await eventually(kept)


async def parcels(stack, state, destination):
    async with operator(stack.project) as me:
        return [each async for _, each in Outbox(me).parcels(state, destination)]


async def run(stack, name, input=None, **options):
    async with stack.connect() as moot:
        return await moot.run(name, input, **options)


def kill_gateway(stack):
    until(lambda: stack.pids("gateway", "running"))
    dead = stack.kill("gateway")
    until(lambda: set(stack.pids("gateway", "running")) - {dead})


def on_disk(stack, stream, text):
    files = contents(stack.project.state / "nats")
    blocks = (files[path] for path in files if path.suffix == ".blk" and stream in path.parts)
    return any(text.encode() in block for block in blocks)


# NATS


async def test_a_request_in_either_mode_is_answered_with_its_receipt_or_its_problem(stack):
    credential(stack, "shop", "--scope", "publish:seen")
    named = attributes("seen", subject="Zo%C3%AB", traceparent=TRACEPARENT)
    text = {**binary(named), "ce-datacontenttype": "text/plain"}
    async with logged_in(stack, "shop") as shop:
        first = await request(shop, "shop", whole := structured("seen", {"n": 1}))
        assert await request(shop, "shop", whole) == {**first, "repeat": True}
        (task,) = (await request(shop, "shop", "grüß".encode(), text))["tasks"]
        broken = await request(shop, "shop", b'{"specversion": "1.0"}')
        forbidden = await request(shop, "shop", structured("invoice.paid", 1))

    assert (broken["status"], forbidden["status"]) == (400, 403)
    assert "no id" in broken["detail"]
    one, other = sorted(await outputs_of(stack, "shop", 2), key=lambda each: "subject" in each)
    assert (one["data"], other["data"], other["subject"]) == ({"n": 1}, "grüß", "Zoë")
    async with operator(stack.project) as me:
        assert (await me.opening(task)).envelope.trace_id.hex() == TRACE


async def test_what_is_published_while_the_gateway_is_away_waits_and_is_then_shredded(stack):
    mark = uuid.uuid4().hex
    stack.kill("gateway", signal.SIGSTOP)
    try:
        async with logged_in(stack, "early") as early:
            await early.publish("fm.v1.in.early", structured("seen", mark))
            await early.publish("fm.v1.in.early", b"\xff not JSON", headers={"ce-subject": "ann"})
            ack = await early.jetstream().publish("fm.v1.in.early", structured("seen", 2))
        assert ack.seq == 3
        until(lambda: on_disk(stack, "INTAKE", mark))
    finally:
        kill_gateway(stack)

    assert {each["data"] for each in await outputs_of(stack, "early", 2)} == {mark, 2}
    (kept,) = await kept_from(stack, "early")
    assert "the event has no" in kept.faults[0]
    assert b64decode(json.loads(kept.event)["data"]["body_base64"]) == b"\xff not JSON"
    assert kept.subjects
    until(lambda: not on_disk(stack, "INTAKE", mark))


async def test_what_a_dying_gateway_acknowledged_is_shredded_by_the_next(stack):
    mark, login = uuid.uuid4().hex, str(envoy_file(stack.project, "early"))
    async with Bus.open(stack.project.nats_url, ADMIN, login, patience=60) as bus:
        stack.kill("gateway", signal.SIGSTOP)
        try:
            n = await bus.store("fm.v1.in.early", structured("seen", mark))
            while (info := await bus.manage("CONSUMER.INFO.INTAKE.gateway"))["num_ack_pending"]:
                delivery = info["delivered"]["consumer_seq"]
                await bus.publish(f"$JS.ACK.INTAKE.gateway.1.{n}.{delivery}.0.0", b"+ACK")
            assert await bus.at("INTAKE", n)
        finally:
            kill_gateway(stack)
        while await bus.at("INTAKE", n):
            await asyncio.sleep(0.1)


async def test_a_full_buffer_refuses(stack):
    login, url = str(envoy_file(stack.project, "early")), stack.project.nats_url
    async with Bus.open(url, ADMIN, login, patience=60) as bus, logged_in(stack, "early") as early:
        config = (await bus.manage("STREAM.INFO.INTAKE"))["config"]
        assert config["max_bytes"] > 0
        await bus.manage("STREAM.UPDATE.INTAKE", {**config, "max_bytes": 100})
        try:
            with pytest.raises(nats.js.errors.APIError, match="maximum bytes"):
                await early.jetstream().publish("fm.v1.in.early", structured("seen", 3))
        finally:
            await bus.manage("STREAM.UPDATE.INTAKE", config)


async def test_a_credential_reaches_only_its_own_subjects_and_can_be_revoked(stack):
    credential(stack, "rival")
    others = ["fm.v1.in.early", subjects.message("coordinator", "gateway"), "$JS.API.STREAM.NAMES"]
    refusals = []
    async with logged_in(stack, "rival", refusals) as rival:
        for subject in others:
            await rival.publish(subject, b"")
        await rival.subscribe("fm.v1.out.rival.>")
        await eventually(lambda: asyncio.sleep(0, len(refusals) == 4))
        assert all("permissions violation" in each for each in refusals)

        # Whatever reply subject it names, the answer stays in its own account.
        async with join(stack.project, "operator") as me:
            before = await me.bus.end_of(subjects.KEPT)
            await rival.publish("fm.v1.in.rival", structured("seen", 1), reply=subjects.kept("x"))
            await outputs_of(stack, "rival", 1)
            assert await me.bus.end_of(subjects.KEPT) == before

        listed = stack.cli("keys", "list", "--json").lines
        assert ("rival", "nats") in [(each["name"], each["kind"]) for each in listed]
        assert stack.cli("keys", "revoke", "rival").code == 0
        await eventually(lambda: asyncio.sleep(0, rival.is_closed))
    with pytest.raises(nats.errors.Error, match="Authorization"):
        async with logged_in(stack, "rival"):
            pass


def test_a_caller_is_shown_its_own_channels_and_no_password(stack, http):
    assert Client(http.addresses, "none").request("GET", "/v1/asyncapi.json").status == 401
    own = http.request("GET", "/v1/asyncapi.json").json
    addresses = {channel["address"] for channel in own["channels"].values()}
    ways = "in.screen", "request.screen", "out.screen.board", "out.screen.ledger"
    assert addresses == {f"fm.v1.{each}" for each in ways}
    assert "specversion" in json.dumps(own["components"])
    auditor = Client(http.addresses, make_token(stack.project, "inspector", ["audit"]))
    whole = json.dumps(auditor.request("GET", "/v1/asyncapi.json").json)
    assert f"127.0.0.1:{stack.env['REDIS']}" in whole
    assert GITHUB not in whole


# Redis


@contextlib.contextmanager
def redis_server(stack):
    port = stack.env["REDIS"]
    options = ["--bind", "127.0.0.1", "--port", port, "--requirepass", GITHUB, "--save", ""]
    with subprocess.Popen(
        ["redis-server", *options], cwd=stack.folder, stdout=subprocess.DEVNULL
    ) as server:
        try:
            with redis.Redis("127.0.0.1", int(port), password=GITHUB) as client:

                def answers():
                    with contextlib.suppress(redis.ConnectionError):
                        return client.ping()

                until(answers)
                yield client
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
async def test_a_redis_stream_is_read_whole_and_again_after_the_server_is_replaced(stack):
    with redis_server(stack) as client:
        with client.pipeline() as at_once:
            at_once.xadd("orders", {"data": structured("seen", "held by a gateway that died")})
            at_once.xgroup_create("orders", "folkmoot", "0")
            at_once.xreadgroup("folkmoot", "dead", {"orders": ">"})
            at_once.execute(raise_on_error=False)
        client.xadd("orders", {"data": (twice := structured("seen", "twice"))})
        client.xadd("orders", {"data": twice})
        client.xadd("orders", {**binary(attributes("seen")), "data": '"binary"'})
        client.xadd("orders", {b"\xff": b"\xfe"})
        await outputs_of(stack, "orders", 3)
        assert "not JSON" in (await kept_from(stack, "orders"))[0].faults[0]
        until(lambda: not client.xpending("orders", "folkmoot")["pending"])
    with redis_server(stack) as client:
        client.xadd("orders", {"data": structured("seen", "later")})
        taken = sorted(each["data"] for each in await outputs_of(stack, "orders", 4))
    assert taken == ["binary", "held by a gateway that died", "later", "twice"]


# Webhooks in


def standard(http, body, secret=NEW, id=None, ago=0):
    id, at = id or uuid.uuid4().hex, int(time.time()) - ago
    signature = Webhook(secret).sign(id, datetime.fromtimestamp(at, UTC), body)
    headers = {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": signature}
    return http.request("POST", "/v1/hooks/billing", body, headers)


def github(http, body, secret=GITHUB, kind="issues"):
    headers = {
        "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}",
        "X-GitHub-Event": kind,
        "X-GitHub-Delivery": uuid.uuid4().hex,
    }
    return http.request("POST", "/v1/hooks/github", body, headers)


async def test_a_standard_webhook_signed_with_either_secret_starts_one_task(stack, http):
    paid = {"type": "invoice.paid", "data": {"id": 7}}
    body = json.dumps(paid).encode()
    first = standard(http, body, id="msg_1")
    assert first.status == 202
    assert standard(http, body, OLD, id="msg_1", ago=60).json == {**first.json, "repeat": True}
    assert standard(http, structured("invoice.paid", "a CloudEvent")).status == 202

    stranger = f"whsec_{b64encode(b's' * 24).decode()}"
    assert standard(http, body, stranger).problem == (401, "unauthorized")
    assert "too old" in standard(http, body, ago=600).json["detail"]
    assert standard(http, b"{").problem == (400, "malformed")
    assert http.request("POST", "/v1/hooks/billing", body).problem == (401, "unauthorized")
    assert http.request("POST", "/v1/hooks/orders", body).problem == (404, "unknown_name")
    assert sorted(await outputs_of(stack, "billing", 2), key=str) == ["a CloudEvent", paid]


async def test_a_github_delivery_cannot_be_replayed_under_other_headers(stack, http):
    opened = {"action": "opened", "issue": {"title": "1 + 1 & 100% Zoë"}}
    body = json.dumps(opened, ensure_ascii=False)
    assert github(http, urlencode({"payload": body}).encode()).json["repeat"] is False
    assert github(http, body.encode()).json["repeat"] is True
    assert github(http, body.encode(), kind="pull_request").problem == (409, "conflict")
    assert github(http, body.encode(), "a guess").problem == (401, "unauthorized")
    assert await outputs_of(stack, "github", 1) == [opened]


# Out


async def test_results_and_events_go_signed_to_those_who_want_them(stack, http, receiver):
    submitted = http.send("/v1/tasks", {"name": "loud", "input": "hi"}, traceparent=TRACEPARENT)
    task = submitted.json["task"]
    until(lambda: len(receiver.events("/crm", task)) >= 2 and receiver.events("/slow", task))
    failed = await run(stack, "doomed")
    (paged,) = until(lambda: receiver.events("/pager", failed.id))

    events = {each["type"]: each for each in receiver.events("/crm", task)}
    assert events["folkmoot.task.done"]["source"] == "/tasks"
    assert (
        events["folkmoot.task.done"]["data"].items() >= {"output": "hi", "caller": "screen"}.items()
    )
    assert (events["shop.noticed"]["source"], events["shop.noticed"]["data"]) == (
        "/agents/clerk",
        "hi",
    )
    assert len(receiver.events("/crm", task)) == 2
    assert all(TRACE in each["traceparent"] for each in events.values())
    assert {each["type"] for each in receiver.events("/slow", task)} == {"shop.noticed"}
    assert not receiver.events("/pager", task)
    assert "not today" in paged["data"]["error"]
    for _, headers, body in (each for each in receiver.heard if each[0] == "/crm"):
        assert Webhook(NEW).verify(body, headers) == Webhook(OLD).verify(body, headers)
        assert from_http_event(HTTPMessage(headers, body)).get_id() == headers["webhook-id"]


async def test_an_ending_that_the_asked_agent_did_not_sign_goes_nowhere(stack, http, receiver):
    task = http.send("/v1/tasks", {"name": "held"}).json["task"]
    async with operator(stack.project) as me, join(stack.project, "clerk") as clerk:
        opening = await me.opening(task)
        said = Envelope(recipient="gateway", task=task, reply=True, performative=INFORM)
        said.trace_id = opening.envelope.trace_id
        said.causes.append(opening.id)
        await clerk.send(clerk.sign(Draft(said, b'"made up"')))
    http.send(f"/v1/tasks/{task}/cancel", {})
    heard = until(lambda: receiver.events("/crm", task))
    assert [each["type"] for each in heard] == ["folkmoot.task.cancelled"]


async def test_a_delivery_is_tried_again_under_one_id_through_a_crash(stack, receiver):
    receiver.statuses["/shaky"] = 503
    task = await run(stack, "shaky", 1)
    until(lambda: receiver.events("/shaky", task.id))
    stack.kill("gateway", signal.SIGSTOP)
    meanwhile = await run(stack, "shaky", 2)
    kill_gateway(stack)
    receiver.statuses["/shaky"] = 200

    until(lambda: receiver.events("/shaky", meanwhile.id))

    async def delivered():
        return not await parcels(stack, "waiting", "shaky")

    await eventually(delivered)
    first, *repeats = receiver.events("/shaky", task.id)
    assert repeats
    assert all(each == first for each in repeats)


async def test_failed_deliveries_are_listed_redriven_and_discarded(stack, http, receiver):
    receiver.statuses["/lost"] = 307
    tasks = [await run(stack, "lost", n) for n in range(2)]

    async def both_failed():
        return len(await parcels(stack, "failed", "lost")) == 2

    await eventually(both_failed)
    listed = {each["task"]: each for each in stack.cli("deliveries", "--json").lines}
    one, other = (listed[each.id] for each in tasks)
    assert one["error"] == "HTTP 307, and redirects are not followed"
    auditor = Client(http.addresses, make_token(stack.project, "inspector", ["audit"]))
    alerts = auditor.request("GET", "/console-api/alerts").json
    assert {each["task"] for each in alerts if each["kind"] == "undelivered"} == listed.keys()
    assert "/elsewhere" not in {path for path, *_ in receiver.heard}

    receiver.statuses["/lost"] = 200
    receiver.heard.clear()
    assert stack.cli("deliveries", "discard", other["id"]).code == 0
    assert stack.cli("deliveries", "redrive", other["id"]).code == 2
    assert (
        stack.cli("deliveries", "redrive", "--all", "--to", "lost", "--json").json["id"]
        == one["id"]
    )
    assert until(lambda: receiver.events("/lost", one["task"])) == [one["cloudevent"]]
    assert not await parcels(stack, "failed", "lost")


async def test_erasing_a_person_reaches_what_is_undelivered(stack, receiver):
    receiver.statuses |= {"/lost": 410, "/shaky": 503}
    mark = uuid.uuid4().hex
    await run(stack, "lost", mark, subject="bob")
    await run(stack, "shaky", mark, subject="bob")
    await eventually(lambda: parcels(stack, "failed", "lost"))
    await eventually(lambda: parcels(stack, "waiting", "shaky"))
    until(lambda: on_disk(stack, "OUTBOX", mark))
    erased = stack.cli("erase", "--subject", "bob")
    assert erased.code == 0, erased.err
    assert not await parcels(stack, "failed", "lost")
    assert not on_disk(stack, "OUTBOX", mark)


async def test_a_result_waits_for_a_nats_subscriber_and_if_asked_for_its_reply(stack):
    credential(stack, "screen", "--scope", "subscribe")
    task = await run(stack, "posted", "news")
    await eventually(lambda: parcels(stack, "waiting", "board"))
    async with logged_in(stack, "screen") as screen:
        board, ledger = [
            await screen.subscribe(f"fm.v1.out.screen.{to}") for to in ("board", "ledger")
        ]
        shown = json.loads((await board.next_msg(60)).data)
        assert (shown["subject"], shown["data"]["output"]) == (task.id, "news")
        assert json.loads((await ledger.next_msg(60)).data) == shown  # Unanswered, it comes again.
        await ledger.next_msg(60)

        async def confirm():  # At once, as an attempt lasts less than a look at the outbox may.
            while True:
                await screen.publish((await ledger.next_msg(None)).reply, b"")

        async def delivered():
            return not [
                *await parcels(stack, "waiting", "ledger"),
                *await parcels(stack, "waiting", "board"),
            ]

        async with asyncio.TaskGroup() as tasks:
            confirming = tasks.create_task(confirm())
            await eventually(delivered)
            confirming.cancel()
        assert not board.pending_msgs


async def test_an_alert_leaves_once_though_the_monitor_was_down_and_dies_again(stack, receiver):
    def news():
        events = {each["id"]: each for each in receiver.events("/alerts", "clerk")}.values()
        return [each for each in events if each["data"]["kind"] == "altered"]

    stack.kill("monitor", signal.SIGSTOP)
    async with join(stack.project, "clerk") as clerk:
        signed = clerk.sign(notice("coordinator", "shop.rumour", "a secret", clerk.now()))
        signed.content = b'"another secret"'
        await clerk.send(signed)
    assert (await run(stack, "loud", "unwatched")).output == "unwatched"
    stack.kill("monitor")

    (raised,) = await asyncio.to_thread(until, news)
    assert (raised["type"], raised["source"]) == ("folkmoot.alert.raised", "/monitor")
    assert "clerk still does announce" in raised["data"]["note"] and "secret" not in str(raised)
    stack.kill("monitor")
    listed = [each for each in stack.cli("alerts", "--open", "--json").lines if each["actions"]]
    assert [(each["id"], each["agent"]) for each in listed] == [(raised["data"]["id"], "clerk")]
    assert stack.cli("alerts", listed[0]["id"], "--clear").code == 0
    await asyncio.to_thread(until, lambda: len(news()) > 1)
    assert [each["data"]["state"] for each in news()] == ["open", "cleared"]


# These change the configuration, and so come last.


async def test_two_gateways_fire_each_tick_once_and_no_unused_consumer_lingers(stack):
    ticking = '  - {cron: "* * * * * *", timezone: asia/kolkata, flow: ticked}\n'
    ticking += '  - {cron: "@yearly", catch_up: 400d, flow: ticked}\n'  # New, so it missed none.
    stack.write("folkmoot.yaml", CONFIG.partition("sources:")[0] + ticking)
    applied = stack.cli("apply")
    assert applied.code == 0, applied.err

    def ticks():
        return path.read_text().split() if (path := stack.folder / "ticks").exists() else []

    def three_more():
        seen = len(ticks())
        until(lambda: len(ticks()) >= seen + 3)

    ports = {f"FOLKMOOT_{name}_PORT": str(port) for name, port in own_ports("HTTP", "GRPC").items()}
    with Stack(stack.folder, env=stack.env | ports).spawn("serve", "gateway") as second:
        try:
            assert any("is ready" in line for line in second.stderr)
            three_more()
            first = stack.kill("gateway", signal.SIGSTOP)
            three_more()
            os.kill(first, signal.SIGCONT)
        finally:
            second.terminate()
    fired = ticks()
    assert len(set(fired)) == len(fired)
    assert all(each.endswith("+05:30") for each in fired)

    login = str(login_file(stack.project, ADMIN))
    async with Bus.open(stack.project.nats_url, ADMIN, login, patience=60) as bus:
        assert "OUTBOX" not in (await bus.manage("CONSUMER.NAMES.MESSAGES", {}))["consumers"]
