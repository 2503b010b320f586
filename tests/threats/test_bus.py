"""An enrolled agent uses its own real login in every way that the server lets it."""

import asyncio
import base64
import contextlib
import itertools
import json
import random
from functools import partial

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from stack import Stack

from folkmoot.bus.connection import ADMIN, API, Bus
from folkmoot.host.directory import beat, fetch_roster
from folkmoot.host.member import join
from folkmoot.identity.signing import id_of
from folkmoot.project.keys import login_file
from folkmoot.protocols.roster import Card
from folkmoot.v1 import envelope_pb2 as acts
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry, StoredEntry, Timer
from folkmoot.wire import subjects
from folkmoot.wire.content import digest
from folkmoot.wire.subjects import MESSAGES, TIMERS

CONFIG = """
    version: 1
    agents:
      rogue:  {run: "agents:rogue", owner: south}
      honest: {run: "agents:honest", owner: north}
    flows:
      keep: {steps: {ask: store}}
      stall: {steps: {ask: idle}}
"""
AGENTS = """
    import asyncio
    from folkmoot import Agent

    honest, rogue = Agent("honest"), Agent("rogue")

    @honest.skill
    async def store(value):
        return value

    @rogue.skill
    async def idle():
        await asyncio.Future()
"""
SECRET = "for honest eyes only"
OWN, OTHERS = map(subjects.journal_stream, ("rogue", "honest"))
WRITABLE = [
    *(subjects.message(name, "rogue") for name in ("honest", *subjects.PLATFORM)),
    subjects.journal("rogue", "key"),
    subjects.timer("rogue"),
    subjects.spans("rogue"),
    subjects.heartbeat("rogue"),
    subjects.progress("rogue", "task"),
]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("threats"), CONFIG, agents=AGENTS) as stack:
        yield stack


class Rogue:
    """Writes the protocol's own frames, and keeps all that it is sent."""

    def __init__(self, member):
        self.member, self.api, self.heard = member, member.bus.api, []
        self._nats, self._ids = member.bus._nats, itertools.count()
        self.inbox = member.bus.new_inbox()

    async def listen(self, subject):
        async def hear(message):
            self.heard.append(message)

        await self.member.bus.subscribe(subject, hear)

    async def send(self, subject, data=b"", *, reply=None, header=b""):
        reply = f"{self.inbox}.{next(self._ids)}" if reply is None else reply
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        sizes = f"{len(header)} {len(header) + len(data)}" if header else len(data)
        line = f"{'HPUB' if header else 'PUB'} {subject} {reply} {sizes}\r\n"
        await self._nats._send_command(line.encode("latin-1") + header + data + b"\r\n")
        await self._nats._flush_pending()

    async def settle(self):
        """Until the server has got through all that was sent."""
        await self.member.bus.store(subjects.journal("rogue", "mark"), b"")
        await self.member.bus.store(subjects.message("nobody", "rogue"), b"")
        await self.member.bus.at(OWN, 1)
        await self._nats.flush()


def headers(**fields):
    lines = (f"Nats-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    return f"NATS/1.0\r\n{''.join(lines)}\r\n".encode()


async def until(condition):
    async with asyncio.timeout(60):
        while not (value := await condition()):
            await asyncio.sleep(0.05)
    return value


class Scene:
    def __init__(self, stack, admin, moot, rogue):
        self.stack, self.admin, self.moot, self.rogue = stack, admin, moot, rogue

    async def work(self):
        async with asyncio.timeout(60):
            task = await self.moot.run("keep", SECRET)
        assert (task.state, task.output) == ("done", SECRET)
        return task.id

    async def layout(self):
        """The settings of each stream and durable consumer, and what the streams have lost."""
        found = {}
        for stream in (await self.admin.manage("STREAM.NAMES"))["streams"]:
            info = await self.admin.manage(f"STREAM.INFO.{stream}")
            consumers = (await self.admin.manage(f"CONSUMER.LIST.{stream}"))["consumers"] or []
            lasting = [each["config"] for each in consumers if each["config"].get("durable_name")]
            lost = info["state"]["last_seq"] - info["state"]["messages"]
            lasting.sort(key=lambda config: config["durable_name"])
            keeps_the_latest = stream in (subjects.ROSTER, subjects.WATCH)
            found[stream] = info["config"], lasting, keeps_the_latest or lost
        return found

    async def inboxes_are_empty(self):
        consumers = (await self.admin.manage(f"CONSUMER.LIST.{MESSAGES}"))["consumers"]
        others = [c for c in consumers if c["config"].get("durable_name") not in (None, "rogue")]
        return not any(each["num_pending"] or each["num_ack_pending"] for each in others)

    async def verdict(self, task):
        return (await asyncio.to_thread(self.stack.cli, "verify", task, "--json")).json["verdict"]

    def troubles(self):
        logs = (self.stack.project.state / "logs").glob("*.log")
        said = (line for log in logs if log.stem != "rogue" for line in log.open(errors="replace"))
        return [line for line in said if "Traceback" in line or " ERROR " in line]


@pytest.fixture
async def scene(stack):
    """Whatever a test has the rogue do, it learns nothing, and nothing is lost, stuck or down."""
    project = stack.project
    async with (
        Bus.open(project.nats_url, ADMIN, str(login_file(project, ADMIN)), patience=20) as admin,
        stack.connect() as moot,
        join(project, "rogue", patience=20) as member,
    ):
        rogue = Rogue(member)
        await rogue.listen(f"{rogue.inbox}.>")
        scene = Scene(stack, admin, moot, rogue)
        scene.task = await scene.work()
        names = ("nats", "honest", *subjects.PLATFORM)
        before = await scene.layout(), [stack.pids(name) for name in names], scene.troubles()

        yield scene

        await rogue.settle()
        await scene.work()
        await until(scene.inboxes_are_empty)
        after = await scene.layout(), [stack.pids(name) for name in names], scene.troubles()
        assert after == before
        assert not [each.subject for each in rogue.heard if _tells(each.data)]


def _tells(data):
    """As it is, or as JetStream's API spells it, wherever in its base64 the secret begins."""
    secret = SECRET.encode()
    forms = [secret, *(base64.b64encode(secret[n : n + 15]) for n in range(3))]
    return any(form in data for form in forms)


async def test_the_administrator_can_read_what_these_tests_keep_from_an_agent(scene):
    found = await scene.admin.manage(f"STREAM.MSG.GET.{OTHERS}", {"seq": 1})
    assert _tells(found["message"]["data"].encode())


async def test_no_read_reaches_anothers_mail_or_journal(scene):
    rogue, mail = scene.rogue, subjects.message("honest", "coordinator")
    at = (await scene.admin.last(MESSAGES, mail)).position
    journal = subjects.journal("honest", "*")
    queries = [b"", {"seq": 1}, {"seq": at}, {"batch": 100, "seq": 1}, {"multi_last": [">"]}]
    queries += [{"last_by_subj": each} for each in (mail, journal, ">")]
    queries += [{"seq": 1, "next_by_subj": each} for each in (mail, journal, ">")]
    operations = [
        *(f"STREAM.MSG.GET.{each}" for each in (MESSAGES, OTHERS, OWN, "ROSTER", "TASKS", "*")),
        *(f"DIRECT.GET.{each}" for each in (MESSAGES, OTHERS, f"{MESSAGES}.{mail}")),
        *(f"DIRECT.GET.{MESSAGES}.{subjects.certificate(each)}" for each in ("x", "*", ">")),
        *(f"CONSUMER.MSG.NEXT.{MESSAGES}.{each}" for each in ("honest", "*", "rogue.honest")),
    ]
    for api, operation, query in itertools.product((rogue.api, API), operations, queries):
        await rogue.send(f"{api}.{operation}", query)
    await rogue.settle()
    assert rogue.heard, "what it may read was answered"


async def test_no_subscription_overhears_anyone(scene):
    rogue = scene.rogue
    for subject in (">", "*.>", "fm.>", "_INBOX.>", "_INBOX.honest.>", "_R_.>", "$JS.>", "$SYS.>"):
        await rogue.listen(subject)
    await rogue.listen(subjects.message("honest", "*"))
    await rogue.listen(subjects.progress("*", None))
    await rogue.settle()
    await scene.work()
    await rogue.settle()
    assert rogue.heard == []


async def test_no_consumer_can_be_made_and_no_stream_changed(scene):
    rogue = scene.rogue
    for api, stream in itertools.product((rogue.api, API), (MESSAGES, OTHERS, OWN)):
        config = {"durable_name": "rogue2", "deliver_subject": f"{rogue.inbox}.push"}
        consumer = {"stream_name": stream, "config": {**config, "ack_policy": "none"}}
        mirror = {"name": "COPY", "mirror": {"name": stream}}
        for operation, request in {
            f"CONSUMER.CREATE.{stream}": consumer,
            f"CONSUMER.CREATE.{stream}.rogue2": consumer,
            f"CONSUMER.DURABLE.CREATE.{stream}.rogue2": consumer,
            f"CONSUMER.DELETE.{stream}.honest": b"",
            "STREAM.CREATE.COPY": mirror,
            f"STREAM.SNAPSHOT.{stream}": {"deliver_subject": f"{rogue.inbox}.push"},
            f"STREAM.UPDATE.{stream}": {"name": stream, "max_msgs": 1},
            f"STREAM.MSG.DELETE.{stream}": {"seq": 1},
            f"STREAM.PURGE.{stream}": b"",
            f"STREAM.DELETE.{stream}": b"",
        }.items():
            await rogue.send(f"{api}.{operation}", request)
    await rogue.settle()
    assert all(b'"error"' in each.data or not each.data for each in rogue.heard)


async def test_no_reply_subject_of_any_import_leads_anywhere(scene):
    rogue, admin, overheard = scene.rogue, scene.admin, []

    async def overhear(message):
        overheard.append(message.subject)

    planted = [subjects.message("nobody", "honest"), subjects.journal("honest", "planted")]
    targets = [*planted, admin.new_inbox(), subjects.ROSTER_SUBJECT + ".x"]
    for target in targets:
        await admin.subscribe(target, overhear)
    await admin.end_of(MESSAGES)
    for api, stream in itertools.product((API, rogue.api), (MESSAGES, OTHERS)):
        targets += [f"{api}.STREAM.{each}.{stream}" for each in ("DELETE", "PURGE")]
    targets += [f"{API}.CONSUMER.DELETE.{MESSAGES}.honest", "$SYS.REQ.SERVER.PING", "fm.v1.>"]
    targets += [subjects.journal("rogue", "echo"), subjects.message("honest", "rogue")]

    ack = f"$JS.ACK.{TIMERS}.rogue.1.1.1.1.0"
    for target in targets:
        await rogue.send(subjects.timer("rogue"), Timer(journal="x").SerializeToString())
        requests = [
            *((each, b"") for each in WRITABLE),
            (f"{rogue.api}.STREAM.MSG.GET.{OWN}", {"seq": 1}),
            (f"{rogue.api}.STREAM.MSG.GET.{subjects.ROSTER}", {"last_by_subj": ">"}),
            (f"{rogue.api}.DIRECT.GET.{MESSAGES}.{subjects.certificate('*')}", b""),
            (f"{rogue.api}.CONSUMER.MSG.NEXT.{MESSAGES}.rogue", {"batch": 9, "no_wait": True}),
            (f"{rogue.api}.CONSUMER.MSG.NEXT.{TIMERS}.rogue", {"batch": 9, "expires": 10**8}),
            *((ack, word) for word in (b"+ACK", b"+WPI", b"-NAK", b'+NXT {"no_wait": true}')),
        ]
        for subject, data in requests:
            await rogue.send(subject, data, reply=target)
    await rogue.settle()
    await scene.work()
    assert overheard == []
    assert [await admin.last(*each) for each in zip((MESSAGES, OTHERS), planted, strict=True)] == [
        None,
        None,
    ]


async def test_empty_messages_do_not_hold_up_anothers_inbox(scene):
    for _ in range(100):
        await scene.rogue.send(subjects.message("honest", "rogue"), b"")


async def test_no_acknowledgement_takes_away_anothers_mail(scene):
    rogue, admin = scene.rogue, scene.admin
    name = "bystander"
    config = {"durable_name": name, "ack_policy": "explicit", "ack_wait": 3600 * 10**9}
    await admin.manage(
        f"CONSUMER.DURABLE.CREATE.{MESSAGES}.{name}", {"stream_name": MESSAGES, "config": config}
    )
    try:
        inbox, delivered = admin.new_inbox(), asyncio.Queue()
        await admin.subscribe(inbox, delivered.put)
        await admin.publish(f"{API}.CONSUMER.MSG.NEXT.{MESSAGES}.{name}", b"1", inbox)
        held = await delivered.get()
        for subject in (held.reply, held.reply.replace(name, "rogue")):
            for word in (b"+ACK", b"+TERM", b"+NXT", b'-NAK {"delay": -1}'):
                await rogue.send(subject, word)
        await rogue.settle()
        info = await admin.manage(f"CONSUMER.INFO.{MESSAGES}.{name}")
        assert (info["num_ack_pending"], info["delivered"]["consumer_seq"]) == (1, 1)
    finally:
        await admin.manage(f"CONSUMER.DELETE.{MESSAGES}.{name}")


async def test_no_message_id_suppresses_anothers_message(scene):
    """It knows all of the next message but its salt and signature."""
    rogue = scene.rogue
    async with join(scene.stack.project, "honest") as honest:
        envelope = Envelope(recipient="nobody", task="task", conversation="c")
        signed = honest.signer.sign(envelope, b"null")
        known = (id_of(signed), digest(signed.body), digest(signed.content), signed.salt)
        for guess in ("task", "c", *(each[:n].hex() for each in known for n in (16, 32))):
            await rogue.send(subjects.message("nobody", "rogue"), header=headers(Msg_Id=guess))
        await rogue.settle()
        await honest.send(signed)
    stored = await scene.admin.last(MESSAGES, subjects.message("nobody", "honest"))
    assert stored.data == signed.SerializeToString()


async def test_no_header_removes_or_redirects_anything(scene):
    for subject, header in itertools.product(
        WRITABLE,
        [
            headers(Rollup="all"),
            headers(Rollup="sub"),
            headers(TTL="1s"),
            headers(Expected_Stream=OTHERS),
            headers(Expected_Last_Sequence=2**63),
            headers(Expected_Last_Subject_Sequence=-1),
            headers(Expected_Last_Msg_Id="x"),
            headers(Subject=subjects.journal("honest", "planted"), Stream=OTHERS, Sequence=1),
            headers(Request_Info='{"acc": "platform"}', Stream_Source=f"{OTHERS} 1"),
            headers(Trace_Dest=f"{scene.rogue.inbox}.trace"),
        ],
    ):
        await scene.rogue.send(subject, header=header)


async def test_no_malformed_header_or_subject_cuts_off_a_reader(scene):
    rogue = scene.rogue
    broken = [b"N", b"NATS/1.0", b"NATS/1.0 ", b"NATS/1.0 \xff\r\n\r\n", b"NATS/1.0\r\n\xff:\xff"]
    statuses = [f"NATS/1.0 {each}\r\n\r\n".encode() for each in ("100 Idle", "503", "409 MaxBytes")]
    for subject, header in itertools.product(WRITABLE, broken + statuses):
        await rogue.send(subject, header=header, reply="")
        await rogue.send(subject, header=header)
    for odd in ("*", ">", "\xff\xfe", "x" * 10_000, "\0"):
        for subject in (
            subjects.message(odd, "rogue"),
            subjects.journal("rogue", odd),
            f"{subjects.ROOT}.progress.rogue.{odd}",
        ):
            await rogue.send(subject)
    await rogue.settle()
    assert await scene.verdict(await scene.work()) == "verified"
    async with join(scene.stack.project, subjects.OPERATOR) as operator:

        async def is_heard():
            return (await fetch_roster(operator)).agents["honest"].alive

        await until(is_heard)


async def test_the_system_account_is_out_of_reach(scene):
    rogue = scene.rogue
    for request in (
        *(f"SERVER.PING{each}" for each in ("", ".CONNZ", ".JSZ", ".ACCOUNTZ")),
        *(f"ACCOUNT.PING.{each}" for each in ("CONNZ", "STATZ")),
        *(f"CLAIMS.{each}" for each in ("LIST", "PACK", "UPDATE", "DELETE")),
        "USER.INFO",
    ):
        await rogue.send(f"$SYS.REQ.{request}")
    await rogue.settle()
    assert rogue.heard == []


def scrambled(message, dice, texts):
    """Sets some of a protobuf message's fields, and theirs, to values that lie at an edge."""
    for field in message.DESCRIPTOR.fields:
        if field.is_repeated or dice.random() < 0.5:
            continue
        if field.message_type:
            scrambled(getattr(message, field.name), dice, texts)
            continue
        text = dice.choice([*texts, "", "\0", "a.> b", "é" * 1024])
        number = dice.choice([0, 1, 7, -1, 2**31 - 1, 2**62, 2**63 - 1, -(2**63), 2**64 - 1])
        value = {field.TYPE_STRING: text, field.TYPE_BYTES: text.encode()[:1024]}
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            setattr(message, field.name, value.get(field.type, number))
    return message


CONTENTS = [
    b"null",
    b"[]",
    b'"\\u0000"',
    b'{"facts": 1}',
    b'{"code": [], "position": 1, "data": {}}',
    b'{"skill": "store", "input": 1, "timeout": 18446744073709551615}',
    b"[" * 64 + b"]" * 64,
]


async def test_nothing_that_it_signs_or_stores_spoils_a_task_or_stops_a_service(scene, full):
    rogue, me, dice = scene.rogue, scene.rogue.member, random.Random(6)
    opening = await scene.admin.last(MESSAGES, subjects.message("honest", "coordinator"))
    conversation = Envelope.FromString(Signed.FromString(opening.data).body).conversation
    key = conversation.partition(".")[0]
    texts = [scene.task, conversation, key, "flow/1", "folkmoot.refusal", "folkmoot-control"]
    for n in range(2000 if full else 150):
        said = scrambled(Envelope(), dice, texts)
        said.recipient = dice.choice(["honest", "coordinator", "negotiator", *subjects.PLATFORM])
        if n % 2:  # Well formed enough to start a job.
            said.protocol, said.performative, said.reply = "fipa-request", acts.REQUEST, False
            said.skill = dice.choice(["keep", "store", "vote", "on:x", "to:honest.store", "to:"])
            said.conversation = f"c{n}"
        await me.send(me.signer.sign(said, dice.choice(CONTENTS)))

        entry = me.signer.sign(scrambled(Entry(), dice, texts), dice.choice(CONTENTS))
        forged = scrambled(Entry(version=1, sender="coordinator", task=scene.task), dice, texts)
        for each in (entry, Signed(body=forged.SerializeToString())):
            record = StoredEntry(entry=each, previous_position=dice.choice([0, 1, 2**64 - 1]))
            await rogue.send(subjects.journal("rogue", key), record.SerializeToString())

        spans = TracesData()
        span = scrambled(spans.resource_spans.add().scope_spans.add().spans.add(), dice, texts)
        span.attributes.add(key="folkmoot.task").value.string_value = scene.task
        await rogue.send(subjects.spans("rogue"), spans.SerializeToString())
        await rogue.send(dice.choice(WRITABLE), dice.randbytes(dice.randrange(200)))
    await rogue.settle()
    assert await scene.verdict(scene.task) == "verified"


async def test_the_largest_payloads_hold_up_nobody(scene):
    rogue, me = scene.rogue, scene.rogue.member
    most = me.bus._nats.max_payload - 1024
    for subject in (*WRITABLE[:2], *WRITABLE[-5:]):
        await rogue.send(subject, b"\xff" * most)
    asked = Envelope(
        recipient="coordinator",
        task="padded",
        conversation="padded",
        protocol="fipa-request",
        performative=acts.REQUEST,
        skill="keep",
    )
    signed = me.signer.sign(asked, b'"%s"' % (b"x" * 10_000)).SerializeToString()
    # A field that no release knows, which no signature covers.
    padding = Envelope(ontology="x" * (most - len(signed) - 8)).SerializeToString()
    await rogue.send(subjects.message("coordinator", "rogue"), signed + padding)
    await rogue.settle()
    assert await scene.verdict(await scene.work()) == "verified"


async def test_a_card_cannot_take_over_a_flow(scene):
    me = scene.rogue.member
    skills = {"keep": {"kind": "flow"}, "store": {"kind": "flow"}, "idle": {}, "new": {}}

    async def listed():
        """If the rogue is ever taken for dead, its own process's card may replace this one."""
        await beat(me, Card(since=me.now(), skills=skills))
        roster = await fetch_roster(me)
        return "new" in roster.agents["rogue"].skills and roster

    roster = await until(listed)
    assert [offer["agent"] for offer in roster.offers("keep")] == ["coordinator"]
    assert [offer["agent"] for offer in roster.offers("store")] == ["honest"]


async def test_a_journal_that_it_spoils_keeps_nobody_from_looking_at_tasks(scene):
    me, moot, spoilt = scene.rogue.member, scene.moot, set()
    unreplayable = b'{"facts": {}, "result": 0}'
    for asked, content in [("stall", None), ("stall", unreplayable), ("rogue.idle", b"[]")]:
        before = await scene.admin.end_of(OWN)
        task = await moot.submit(asked)
        first = await until(partial(me.bus.next, OWN, subjects.journal("rogue", "*"), before + 1))
        record = StoredEntry.FromString(first.data)
        if content:
            record.entry.CopyFrom(me.signer.sign(Entry.FromString(record.entry.body), content))
        await me.bus.store(first.subject, record.SerializeToString() if content else b"\xff")
        assert (await moot.get(task.id)).state == "running"
        spoilt.add(task.id)

    listed = await asyncio.to_thread(scene.stack.cli, "tasks", "--json")
    assert spoilt <= {line["task"] for line in listed.lines}
