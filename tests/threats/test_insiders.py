"""What a coordinator, a service or the bus's administrator cannot do with what it holds."""

import pytest
from assembly import SILENT, Assembly, chain, signer

from folkmoot import FolkmootError
from folkmoot.bus.connection import ADMIN
from folkmoot.host.directory import fetch_roster
from folkmoot.host.journal import read_back
from folkmoot.project import files
from folkmoot.project.keys import load_keys
from folkmoot.protocols.conversation import CANCEL_JOB, PAUSE_JOB, control
from folkmoot.protocols.machine import OutOfTurn
from folkmoot.protocols.roster import ROSTER
from folkmoot.testing import Sandbox
from folkmoot.testing.link import Link
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.v1.journal_pb2 import StoredEntry
from folkmoot.wire import subjects
from folkmoot.wire.envelope import CALLER, Draft, notice

CONFIG = """
version: 1
agents:
  clerk: {owner: office, skills: {price: {rules: [{then: 9}]}}}
flows:
  buy: {steps: {ask: price}}
"""


@pytest.mark.parametrize("word", [CANCEL_JOB, PAUSE_JOB])
def test_no_agent_steers_a_job_that_it_did_not_ask_for(word):
    agents = {"asked": ("a", {"work": lambda _: SILENT}), "rival": ("b", {})}
    moot = Assembly({"f": {"steps": [{"ask": "work"}]}}, agents)
    moot.start("f")
    while moot.pending:
        moot.advance()
    assert len(moot.machines) == 2
    for address in moot.machines:
        envelope = control(word, *address)
        envelope.task = "task"
        with pytest.raises(OutOfTurn, match="rival may not steer"):
            moot.step(address, moot.send("rival", Draft(envelope, b"null")))


@pytest.mark.parametrize(("sender", "admitted"), [("team", False), ("coordinator", True)])
def test_only_the_platform_is_believed_about_whom_it_acts_for(sender, admitted):
    moot = Assembly({}, {"vault": ("a", {"open": lambda _: "gold"}), "team": ("b", {})})
    moot._fact = lambda *_: ["treasurer"]
    asked = Envelope(
        recipient="vault",
        protocol="fipa-request",
        performative=REQUEST,
        skill="open",
        acting_for=["treasurer"],
        labels={CALLER: "treasurer"},
    )
    moot.send(sender, Draft(asked, b"null"))
    while moot.pending and moot.pending[0][0][0] == "vault":
        moot.advance()
    answer = moot.sent[-1]
    assert (answer.value == "gold") if admitted else (answer.error().code == "forbidden")


@pytest.fixture
async def moot(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    async with Sandbox(tmp_path) as moot:
        yield moot


def on_the_bus(moot):
    """The administrator's connection, and the operator, who reads what it has done."""
    stack = moot._stack
    return Link(stack.broker, ADMIN), stack.member(Link(stack.broker, subjects.OPERATOR))


async def test_no_service_holds_a_key_that_certifies_or_anothers(moot):
    project = moot._stack.project
    certifiers = ("root", "issuer", "owners/folkmoot", "owners/office")
    secrets = {files.load(project.state / f"authority/{n}.json")["secret"]: n for n in certifiers}
    names = {*subjects.PLATFORM, "clerk"}
    secrets |= {bytes(load_keys(project, name).signer.key).hex(): name for name in names}
    held = {}
    for name in names:
        text = "".join(path.read_text() for path in (project.state / "keys" / name).iterdir())
        held[name] = [whose for secret, whose in secrets.items() if secret in text]
    assert held == {name: [name] for name in names}


async def test_a_certificate_planted_on_the_bus_gives_no_voice(moot):
    admin, reader = on_the_bus(moot)
    impostor = signer("clerk", "office")
    planted = chain("clerk", "office").SerializeToString()
    await admin.store(subjects.certificate(impostor.certificate.hex()), planted)
    with pytest.raises(FolkmootError, match="not from this root"):
        await reader.message(impostor.sign(Envelope(), b"null"))


async def test_a_journal_that_is_changed_on_the_bus_is_refused(moot):
    admin, reader = on_the_bus(moot)
    await moot.run("buy")
    entries = admin.scan(subjects.journal_stream("clerk"), subjects.journal("clerk", "*"))
    *_, last = [each async for each in entries]
    key, record = last.subject.rpartition(".")[2], StoredEntry.FromString(last.data)
    assert [page async for page in read_back(reader, "clerk", key)]

    record.entry.content = record.entry.content.replace(b"9", b"1")
    await admin.store(last.subject, record.SerializeToString())
    with pytest.raises(FolkmootError, match="not what clerk signed"):
        await anext(read_back(reader, "clerk", key))


async def test_only_the_monitor_signs_a_roster(moot):
    admin, reader = on_the_bus(moot)
    gateway = load_keys(moot._stack.project, subjects.GATEWAY).signer
    draft = notice("*", ROSTER, {}, 0)
    false = gateway.sign(draft.envelope, draft.content)
    await admin.store(subjects.ROSTER_SUBJECT, false.SerializeToString())
    with pytest.raises(FolkmootError, match="not the monitor's"):
        await fetch_roster(reader)
