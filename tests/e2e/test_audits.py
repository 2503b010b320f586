from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.archive.store import Archive
from folkmoot.audit.verifier import verify
from folkmoot.identity.signing import id_of
from folkmoot.project import files
from folkmoot.project.keys import load_keys, load_root, root_file
from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry

TASK = "audited"


@pytest.fixture(scope="module")
def record(stack):
    stack.run("poll", "the customer's words", "--id", TASK)
    assert stack.cli("verify", TASK).code == 0
    with Archive.open(stack.project.archive) as archive:
        return replace(archive.record(TASK), leaves=[])


@pytest.fixture(scope="module")
def root(stack):
    return load_root(root_file(stack.project))


def test_the_account_tells_who_asked_bid_voted_and_answered(stack, record):
    account = stack.cli("explain", TASK, "--json").json
    did = {(event["agent"], event["owner"], event["did"]) for event in account["events"]}
    assert did >= {
        ("operator", "folkmoot", "asked coordinator for poll"),
        ("sybil2", "crowd", "voted"),
        ("basic", "core", "prompted scripted"),
        ("steady", "south", "bid"),
        ("coordinator", "folkmoot", "awarded job to keen"),
        ("keen", "north", "answered"),
    }
    assert (account["state"], account["tokens"]) == ("done", 15)
    text = stack.cli("explain", TASK).out
    assert 'sybil1 (crowd) voted: "no"' in text
    assert "15 tokens]" in text


def test_a_task_is_one_trace_across_its_processes_and_holds_no_content(stack, record):
    trace = stack.cli("verify", TASK, "--json").json["trace"]
    assert (trace["connected"], trace["spans"], trace["processes"]) == (True, 11, 8)
    assert not any(b"customer" in each.span.SerializeToString() for each in record.spans)


def test_lost_spans_break_the_trace_and_not_the_verdict(record, root):
    spans = [each for each in record.spans if each.service != "negotiator"]
    verdict = verify(replace(record, spans=spans), root)
    assert (verdict.verdict, verdict.trace.connected) == ("verified", False)


def test_another_root_vouches_for_nothing(stack, record, tmp_path):
    files.save(tmp_path / "root.pub", {"root": "11" * 32})
    result = stack.cli("verify", TASK, "--trust", tmp_path / "root.pub", "--json")
    assert (result.code, result.json["verdict"]) == (1, "invalid")


@pytest.mark.parametrize("part", ["messages", "entries"])
def test_nothing_that_the_outcome_rests_on_can_be_dropped(record, root, part):
    rows = getattr(record, part)
    for n, (where, _) in enumerate(rows):
        verdict = verify(replace(record, **{part: rows[:n] + rows[n + 1 :]}), root).verdict
        # That a losing bidder went on to read its rejection decided nothing.
        last_of_loser = where == "steady" and n == max(
            i for i, r in enumerate(rows) if r[0] == where
        )
        assert verdict == ("verified" if last_of_loser else "incomplete")


@given(
    part=st.sampled_from(["messages", "entries"]),
    field=st.sampled_from(["body", "signature", "salt", "content"]),
    row=st.integers(0),
    place=st.integers(0),
)
def test_an_altered_record_never_verifies(record, root, part, field, row, place):
    rows = list(getattr(record, part))
    where, data = rows[row % len(rows)]
    signed = Signed.FromString(data)
    changed = bytearray(getattr(signed, field))
    changed[place % len(changed)] ^= 1
    setattr(signed, field, bytes(changed))
    rows[row % len(rows)] = where, signed.SerializeToString()
    assert verify(replace(record, **{part: rows}), root).verdict in ("invalid", "incomplete")


def lie(stack, record, agent, content):
    """A direct answer by `agent`, signed with its real key, in place of the true one."""
    signer = load_keys(stack.project, agent).signer
    for position, data in record.messages:
        true = Signed.FromString(data)
        envelope = Envelope.FromString(true.body)
        if (envelope.sender, envelope.performative) == (agent, INFORM):
            return signer, position, true, signer.sign(envelope, content)
    raise LookupError(agent)


def test_a_coordinator_that_signs_another_outcome_is_caught(stack, record, root):
    signer, position, true, false = lie(stack, record, "coordinator", b'"whatever I like"')
    entries = []
    for agent, data in record.entries:
        signed = Signed.FromString(data)
        entry = Entry.FromString(signed.body)
        if id_of(true) in entry.outputs:
            entry.outputs[:] = [id_of(false)]
            signed = signer.sign(entry, signed.content)
        entries.append((agent, signed.SerializeToString()))
    messages = {**dict(record.messages), position: false.SerializeToString()}
    verdict = verify(replace(record, messages=list(messages.items()), entries=entries), root)
    assert verdict.verdict == "invalid"
    assert "coordinator's journal" in verdict.place
    assert verdict.reason == "its inform to operator does not follow from its inputs"


def test_a_second_ending_is_caught(stack, record, root):
    *_, false = lie(stack, record, "coordinator", b'"or this"')
    messages = [*record.messages, (10**9, false.SerializeToString())]
    assert (
        verify(replace(record, messages=messages), root).reason == "coordinator signed two endings"
    )
