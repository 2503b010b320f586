"""One real stack is probed, examined, backed up under load, and restored."""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
import signal
import stat
import zipfile
from dataclasses import replace
from functools import partial

import pytest
from model_server import ModelServer
from outsider import Client, attributes
from postgres import postgres_server
from probes import get, samples
from stack import Stack, until

from folkmoot.archive.store import Archive
from folkmoot.bus import cut
from folkmoot.bus.snapshots import list_consumers, list_streams
from folkmoot.cli.backups import backup as backing_up
from folkmoot.cli.backups.restore import restore
from folkmoot.cli.doctor import clocks, lag, streams
from folkmoot.cli.operating.administration import as_admin, nats_alone
from folkmoot.cli.operating.runstate import RunState
from folkmoot.host.directory import heartbeat
from folkmoot.host.member import Pace, join, now
from folkmoot.project.archive import open_archive
from folkmoot.project.folder import Project
from folkmoot.protocols.roster import Card
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry, StoredEntry
from folkmoot.wire import subjects
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import KEPT, MESSAGES, TASKS

CONFIG = """
version: 1
models:
  default: {url: "URL", name: scripted}
groups: {leads: [ana]}
agents:
  clerk: {run: "agents:clerk", owner: office}
flows:
  twice: {steps: [{ask: stamp, with: "${input}"}, {ask: stamp, with: "${input + 'b'}"}]}
  approved: {steps: [{approve: leads}, {ask: stamp, with: "${input}"}]}
  timed: {steps: [{wait: 10s}, {ask: stamp, with: "${input}"}]}
  paid: {steps: [{wait: {event: paid, key: "${input}"}}, {ask: stamp, with: "${input}"}]}
triggers:
  - {event: paid, wake: "${event.data}"}
  - {event: filed, flow: twice, with: "${event.data}"}
"""
AGENTS = """
import logging, time
from pathlib import Path
from folkmoot import Agent, Context

clerk = Agent("clerk")

@clerk.skill
async def stamp(text: str, ctx: Context) -> str:
    def note():
        with open("stamped", "a") as file:
            print(text, file=file)
    await ctx.step("note", note)
    return text

@clerk.skill
async def greet(name: str, ctx: Context) -> str:
    print("greeting", name)
    logging.warning("two lines\\nabout %s", name)
    return await ctx.generate(name)

@clerk.skill
async def block(until: str) -> str:
    Path("blocking").touch()
    while not Path(until).exists():
        time.sleep(0.02)
    return "let go"
"""
WAITING = ("approved", "timed", "paid")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with ModelServer(lambda body: "Hello") as model:
        config, env = CONFIG.replace("URL", model.url), {"FOLKMOOT_LOG_FORMAT": "json"}
        with Stack(tmp_path_factory.mktemp("first"), config, env, agents=AGENTS) as stack:
            yield stack


def health(stack):
    processes = RunState(stack.project).load()["processes"]
    return {each["name"]: each["health"] for each in processes if each["health"]}


def test_every_process_is_probed_on_a_port_of_its_own(stack):
    urls = health(stack)
    assert {"clerk", "coordinator", "monitor", "auditor", "gateway"} <= urls.keys()
    assert len(set(urls.values())) == len(urls)
    shown = stack.cli("status").out
    gateway = f"gateway http http://127.0.0.1:{stack.project.port('http')} "
    assert gateway in " ".join(shown.split())
    for url in urls.values():
        assert url.startswith("http://127.0.0.1:") and url in shown
        assert get(f"{url}/livez") == get(f"{url}/readyz") == (200, "ready\n")


async def test_logs_name_the_task_and_trace_and_are_erased(stack):
    async with stack.connect() as moot:
        await moot.run("clerk.greet", "Marple", id="hello", subject="marple")
    async with join(stack.project, "operator") as me:
        opening = await me.bus.last(TASKS, subjects.task("hello"))
    trace = Envelope.FromString(Signed.FromString(opening.data).body).trace_id.hex()

    lines = [
        json.loads(line) for line in stack.cli("logs", "clerk", "--task", "hello").out.splitlines()
    ]
    said = [(each["level"], each["task"], each["trace_id"], each["message"]) for each in lines]
    assert said == [
        ("info", "hello", trace, "greeting Marple"),
        ("warning", "hello", trace, "two lines\nabout Marple"),
    ]
    assert stack.cli("erase", "--subject", "marple").code == 0
    left = (stack.project.logs / "clerk.log").read_text()
    assert "Marple" not in left
    assert json.loads(left.splitlines()[-1])["task"] == "hello"


async def test_metrics_count_what_happened(stack):
    urls = health(stack)

    def read(name):
        return samples(get(f"{urls[name]}/metrics")[1])

    before = read("clerk")
    async with stack.connect() as moot, join(stack.project, "operator") as me:
        await me.bus.store("fm.v1.msg.clerk.operator", b"\xff")
        await moot.run("clerk.greet", "you")
    status, token = stack.status(), stack.cli("keys", "token", "shop", "--json").json["token"]
    shop, event = Client(status["gateway"], token), attributes("unheard.of")
    assert [shop.publish(event, data).status for data in (1, 1, 2)][2] == 409

    until(lambda: read("clerk").get(("folkmoot_refusals_total", "malformed")) == 1)
    grown = {key: value - before.get(key, 0) for key, value in read("clerk").items()}
    tokens = {key[2]: n for key, n in grown.items() if key[0] == "folkmoot_tokens_total"}
    assert tokens == {"input": 10, "output": 5}
    assert grown["folkmoot_call_seconds_count", "model"] == 1
    assert grown["folkmoot_step_seconds_count",] == 3
    assert grown["folkmoot_deliveries_total", "first"] == 2
    until(lambda: read("gateway").get(("folkmoot_events_total", "kept")))
    outcomes = {k[1]: n for k, n in read("gateway").items() if k[0] == "folkmoot_events_total"}
    assert outcomes == {"stored": 1, "repeated": 1, "refused": 1, "kept": 1}
    assert ("folkmoot_auditor_lag", "journals") in read("auditor")


def test_a_worker_that_is_stopped_is_unready_at_once_and_finishes_its_work(stack):
    url = health(stack)["clerk"]
    with stack.spawn("run", "clerk.block", "--input", '"go"', "--json") as running:
        try:
            until((stack.folder / "blocking").exists)
            assert get(f"{url}/readyz") == (200, "ready\n")
            (stack.folder / "blocking").unlink()
            pid = stack.kill("clerk", signal.SIGTERM)
            until(lambda: get(f"{url}/readyz") == (503, "draining\n"))
            assert get(f"{url}/livez")[0] == 200
        finally:
            (stack.folder / "go").touch()
        assert json.loads(running.stdout.read())["output"] == "let go"
    until(lambda: stack.pids("clerk", "running") not in ([], [pid]))
    assert not (stack.folder / "blocking").exists()  # It did not run again.


async def test_a_gateway_that_is_stopped_answers_the_request_in_hand(stack, full):
    if not full:
        pytest.skip("it restarts the gateway and the auditor; run with --full")
    token = stack.cli("keys", "token", "desk", "--json").json["token"]
    desk, url = Client(stack.status()["gateway"], token), health(stack)["gateway"]
    body = {"name": "paid", "input": "late"}
    send = partial(desk.send, **{"Idempotency-Key": "late"})
    async with stack.connect() as moot, as_admin(stack.project) as bus:
        asking = asyncio.create_task(asyncio.to_thread(send, "/v1/tasks?wait=3", body))
        while not await bus.last(TASKS, subjects.task("desk:late")):
            assert not asking.done(), asking.result()
            await asyncio.sleep(0.02)
        old = {name: stack.kill(name, signal.SIGTERM) for name in ("gateway", "auditor")}
        until(lambda: get(f"{url}/readyz") == (503, "draining\n"))
        assert (await asking).status == 202
        for name, pid in old.items():
            until(lambda name=name, pid=pid: stack.pids(name, "running") not in ([], [pid]))
        await moot.publish("paid", "late")
        assert (await moot.wait("desk:late")).state == "done"
    said = (stack.project.logs / "supervisor.log").read_text()
    assert "gateway exited with 0" in said and "auditor exited with 0" in said


def test_the_doctor_finds_a_sound_stack_sound(stack):
    result = stack.cli("doctor", "--json")
    assert result.code == 0, result.out
    unwell = [each for each in result.lines if each["status"] != "ok"]
    assert {each["check"] for each in unwell} == {"server"}
    assert all(each["remedy"] for each in unwell)
    assert "a power cut can lose" in unwell[-1]["message"]
    checks = {each["check"] for each in result.lines}
    assert checks == {"keys", "server", "streams", "clocks", "lag", "models"}


async def test_the_doctor_finds_an_altered_stream_a_wrong_clock_and_who_is_stuck(
    stack, monkeypatch
):
    monkeypatch.setattr(lag, "_LOOKS", 1)
    project = stack.project
    async with as_admin(project) as bus, join(project, "negotiator") as member:
        config = (await list_streams(bus))[KEPT]["config"]
        await bus.manage(f"STREAM.UPDATE.{KEPT}", config | {"max_age": 10**15})
        (altered,) = await streams.check(project, bus, 1)
        await bus.manage(f"STREAM.UPDATE.{KEPT}", config)

        late = replace(member, pace=Pace(now=lambda: now() - 60_000))
        beating = asyncio.create_task(heartbeat(late, Card(since=0, skills={})))
        stopped = [stack.kill(name, signal.SIGSTOP) for name in ("negotiator", "auditor")]
        try:
            skewed = await clocks.check(project, [])
            inbox = partial(bus.manage, f"CONSUMER.INFO.{MESSAGES}.negotiator")
            while (await inbox())["num_waiting"]:  # Its last pull would still take a message.
                await asyncio.sleep(0.05)
            await bus.store("fm.v1.msg.negotiator.operator", b"\xff")
            while not (await inbox())["num_pending"]:
                await asyncio.sleep(0.05)
            stuck = [each.message for each in await lag.check(project, bus)]
        finally:
            beating.cancel()
            for pid in stopped:
                os.kill(pid, signal.SIGCONT)
    assert (altered.status, altered.message[:16]) == ("failure", "KEPT has max_age")
    assert any("clock of negotiator is 6" in each.message for each in skewed)
    assert "negotiator has 1 waiting in MESSAGES, and takes none" in stuck
    assert "the auditor is" in stuck[-1]


@pytest.fixture(scope="module")
def saved(stack, tmp_path_factory, full):
    """A backup that is taken while tasks and events keep coming."""
    path = tmp_path_factory.mktemp("backups") / "moot.zip"

    async def under_load():
        async with stack.connect() as moot:
            for flow in WAITING:
                await moot.submit(flow, flow, id=flow)
            for flow in WAITING:
                while (await moot.get(flow)).state != "waiting":
                    await asyncio.sleep(0.05)

            async def load(n):
                for k in itertools.count():
                    if backing.poll() is not None:
                        return
                    await moot.publish("filed", f"e{n}-{k}")
                    await moot.run("twice", f"{n}-{k}")

            with stack.spawn("backup", "-o", path) as backing:
                await asyncio.gather(*map(load, range(16 if full else 1)))
                assert "private keys" in backing.stderr.read()
            assert backing.returncode == 0

    asyncio.run(under_load())
    return path


@contextlib.asynccontextmanager
async def bus_of(project):
    with (run := RunState(project)).claim():
        async with nats_alone(project, run.lock_fd), as_admin(project) as bus:
            yield bus


async def contents(bus, stream):
    return {stored.position: stored async for stored in bus.scan(stream, ">")}


async def check_cut(project, original):
    """It is a state that a crash could have left. Return the texts whose stamping is recorded."""
    async with bus_of(project) as bus, as_admin(original) as first:
        messages, whole = await contents(bus, MESSAGES), await contents(first, MESSAGES)
        assert messages.items() <= whole.items()
        heard, sent, stamped = set(), set(), set()
        with open_archive(project) as archive:
            for name in await list_streams(bus):
                assert archive.cursor(name) <= await bus.end_of(name)
        for agent in ("coordinator", "clerk"):
            for stored in (await contents(bus, f"JOURNAL_{agent}")).values():
                record = StoredEntry.FromString(stored.data)
                entry = Entry.FromString(record.entry.body)
                sent |= {each.SerializeToString() for each in record.outputs}
                if entry.message:
                    assert messages[entry.position].data == record.input.SerializeToString()
                    heard.add(entry.position)
                elif entry.call.kind == "step":
                    stamped.add(
                        json.loads(Signed.FromString(messages[entry.position].data).content)
                    )
        floors = {
            c["name"]: c["ack_floor"]["stream_seq"] for c in await list_consumers(bus, MESSAGES)
        }
    for position, stored in messages.items():
        recipient, sender = stored.subject.split(".")[-2:]
        if sender in ("coordinator", "clerk") and recipient != "auditor":
            assert stored.data in sent
        if recipient == "clerk" and position <= floors["clerk"] and stored.data != b"\xff":
            assert position in heard
    return stamped


async def test_a_backup_taken_under_load_verifies_and_its_waiting_tasks_finish(
    stack, saved, tmp_path, full
):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    with zipfile.ZipFile(saved) as zipped:
        # Work did go on. One task at a time may happen to stand still for that moment.
        assert zipped.read("streams/_/MESSAGES.tail") or not full
    restored = Stack(tmp_path)
    assert (result := restored.cli("restore", saved)).code == 0, result.err
    recorded = await check_cut(restored.project, stack.project)

    restored.write("agents.py", AGENTS)
    with restored:
        async with restored.connect() as moot:
            await moot.approve("approved", by="ana")
            await moot.publish("paid", "paid")
            assert [(await moot.wait(flow)).output for flow in WAITING] == list(WAITING)
            tasks = [line["task"] for line in restored.cli("tasks", "--json").lines]
            assert {(await moot.wait(id)).state for id in tasks} == {"done"}
        restored.await_proof(set(tasks) - {"hello"})
        refused = restored.cli("restore", saved)
    assert (refused.code, "--replace" in refused.err) == (2, True)
    again = (tmp_path / "stamped").read_text().split()
    assert recorded and not recorded & set(again)
    assert len(again) == len(set(again))


def altered(saved, path, changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w", compression) as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if data is not None:
                new.writestr(name, data)


def test_a_damaged_or_hostile_file_is_refused_and_changes_nothing(saved, tmp_path):
    path, data = tmp_path / "bad.zip", saved.read_bytes()
    with zipfile.ZipFile(saved) as zipped:
        manifest = json.loads(zipped.read("manifest.json"))

    def stream(**fields):
        return told(streams=[manifest["streams"][0] | fields])

    def told(**fields):
        return holding("manifest.json", json.dumps(manifest | fields))

    def holding(name, data):
        return partial(altered, saved, path, {name: data})

    middle = len(data) // 2
    flipped = data[:middle] + bytes(byte ^ 1 for byte in data[middle : middle + 200])
    escapes = ["../out", "/out", "keys/../../out", "nats/nats.conf", "keys", "keys\\..\\x", "a\nb"]
    cases = [
        (partial(path.write_bytes, b""), "not a zip"),
        (partial(path.write_bytes, data[:middle]), "not a zip"),
        (partial(path.write_bytes, flipped + data[middle + 200 :]), "damaged"),
        (partial(altered, saved, path, {}, zipfile.ZIP_DEFLATED), "compressed"),
        *((holding(f"state/{name}", b"x"), "no place for a key") for name in escapes),
        (holding("state/keys/big", bytes(2**24 + 1)), "is over"),
        (holding("manifest.json", b"[" * 10_000), "something else"),
        (holding("archive.db", None), "has no archive.db"),
        (holding("archive.db", b"x" * 5000), "not a database"),
        (holding("streams/_/MESSAGES.tail", b"\0" * 17), "damaged"),
        (holding("streams/_/MESSAGES.tail", cut.Item(1, "$JS.API.X", "", b"").packed()), "belong"),
        (told(version=2), "later release"),
        (told(root="0" * 64), "another root"),
        (told(keys=False), "holds no keys"),
        (stream(name="A.>"), "name"),
        (stream(end=2**60), "not as the manifest"),
        (stream(config={"name": MESSAGES, "subjects": [">"]}), "beyond"),
    ]
    for n, (make, reason) in enumerate(cases):
        make()
        (folder := tmp_path / str(n)).mkdir()
        with pytest.raises(FolkmootError, match=reason):
            restore(path, folder, replace=True, json=False)
        assert {each.name for each in folder.rglob("*")} <= {"folkmoot.yaml", ".folkmoot"}


async def test_what_is_removed_unseen_leaves_its_gap_and_an_erasure_starts_the_backup_anew(
    stack, tmp_path, monkeypatch, capsys
):
    take, save_as, positions = cut.Tail._take, backing_up.save_as, []
    loop, attempts = asyncio.get_running_loop(), itertools.count(1)

    async def miss(tail, message):
        tail._count += message.data == b"gone"
        if message.data != b"gone":
            await take(tail, message)

    async def meddle(attempt):
        async with as_admin(stack.project) as bus:
            if attempt == 1:
                await bus.store("fm.v1.msg.auditor.auditor", b"")
                return
            for data in (b"gone", b"stays", b"gone"):
                positions.append(await bus.store("fm.v1.ending.nobody", data))
            for position in positions[::2]:
                await bus.shred("ENDINGS", position)

    def saving(*arguments):
        asyncio.run_coroutine_threadsafe(meddle(next(attempts)), loop).result()
        save_as(*arguments)

    assert stack.cli("keys", "nats", "depot").code == 0
    async with as_admin(stack.project, "depot") as buffer:
        await buffer.store(subjects.intake("depot"), b"{}")
    monkeypatch.setattr(cut.Tail, "_take", miss)
    monkeypatch.setattr(backing_up, "save_as", saving)
    await backing_up.backup(stack.project, path := tmp_path / "b.zip", keys=False, json=False)
    assert "a person is being erased" in capsys.readouterr().err
    assert not [name for name in zipfile.ZipFile(path).namelist() if name.startswith("state/")]

    for name in ("keys", "authority"):
        shutil.copytree(stack.project.state / name, tmp_path / ".folkmoot" / name)
    shutil.copy(stack.project.state / "root.pub", tmp_path / ".folkmoot")
    await asyncio.to_thread(restore, path, tmp_path, replace=False, json=False)
    async with bus_of(Project(tmp_path)) as bus, as_admin(Project(tmp_path), "depot") as buffer:
        assert await buffer.end_of(subjects.INTAKE) == 1
        left = await contents(bus, "ENDINGS")
        assert [at for at in positions if at in left] == [positions[1]]
        assert await bus.end_of("ENDINGS") == positions[2]


async def test_a_deployment_with_postgresql_is_restored_and_backed_up(
    saved, tmp_path, monkeypatch, full
):
    if not full:
        pytest.skip("it starts PostgreSQL; run with --full")
    restoring = partial(asyncio.to_thread, restore, json=False)
    local, deployment = tmp_path / "local", tmp_path / "deployment"
    await restoring(saved, local / "folkmoot.yaml", replace=False)
    with postgres_server() as postgres, Archive.open(Project(local).archive) as original:
        deployment.mkdir()
        archive = f"services: {{auditor: {{archive: '{postgres.new_database()}'}}}}\n"
        (deployment / "folkmoot.yaml").write_text((local / "folkmoot.yaml").read_text() + archive)
        async with bus_of(Project(local)):
            monkeypatch.setenv("FOLKMOOT_NATS_URL", Project(local).nats_url)
            with pytest.raises(FolkmootError, match="NATS has streams"):
                await restoring(saved, deployment, replace=False)
            await restoring(saved, deployment, replace=True)
            await backing_up.backup(Project(deployment), tmp_path / "b.zip", keys=True, json=False)
            monkeypatch.delenv("FOLKMOOT_NATS_URL")
        zipfile.ZipFile(tmp_path / "b.zip").extract("archive.db", tmp_path)
        with Archive.open(tmp_path / "archive.db") as copied:
            assert copied.checkpoint() == original.checkpoint()
            assert copied.record("paid").leaves == original.record("paid").leaves != []


def test_a_running_stack_is_replaced_and_a_stopped_one_backed_up(stack, saved, tmp_path, full):
    if not full:
        pytest.skip("it restarts the stack; run with --full")
    stack.run("twice", "later", "--id", "later")
    assert (result := stack.cli("restore", saved, "--replace")).code == 0, result.err
    assert stack.cli("show", "later").code == 2
    assert stack.cli("approve", "approved", "--as", "ana").code == 0
    assert stack.run("approved", "approved", "--id", "approved")["state"] == "done"
    stack.cli("down")
    assert stack.cli("backup", "-o", tmp_path / "stopped.zip").code == 0
    assert stack.cli("doctor").code == 3
