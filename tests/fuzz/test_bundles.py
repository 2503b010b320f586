"""A bundle comes from a stranger, and its entries from agents that may lie."""

from dataclasses import replace

import pytest
from court import Court, documents_of, task_of, zipped
from fuzz.mutations import damaged, mutated, scramble

from folkmoot import FolkmootError
from folkmoot.audit.bundle import verify_bundle
from folkmoot.audit.leaf import Kind
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import decode, encode


@pytest.fixture(scope="module")
def court(tmp_path_factory):
    return Court(tmp_path_factory.mktemp("court"))


@pytest.fixture(scope="module")
def bundle(court):
    return court.bundle(court.log_of(court.leaves))


def verdict_on(data, court):
    try:
        return verify_bundle(data, court.root).verdict
    except FolkmootError as error:
        return error.code


def test_a_damaged_zip_gets_a_verdict_or_an_error(fuzz, court, bundle):
    def trial(dice):
        at = dice.choice((0, dice.randrange(len(bundle)), len(bundle) - 300))  # Or its directory.
        data = bundle[:at] + damaged(bundle[at : at + 300], dice) + bundle[at + 300 :]
        return verdict_on(data, court)

    assert {"invalid", "invalid_input"} <= fuzz(trial, 40)


def test_only_its_spans_can_change_in_a_bundle_that_verifies(fuzz, court, bundle):
    documents = documents_of(bundle)

    def trial(dice):
        name = dice.choice(sorted(documents))
        changed = mutated(documents[name], dice)
        verdict = verdict_on(zipped(documents | {name: changed}), court)
        assert (verdict == "verified") == ("spans" in name or changed == documents[name]), name
        return verdict

    assert {"invalid", "verified"} <= fuzz(trial, 40)


def test_whatever_an_agent_signs_in_its_journal_there_is_a_verdict(fuzz, court):
    entries = [
        each for each in court.leaves if (each.kind, task_of(each)) == (Kind.ENTRY, "honest")
    ]

    def trial(dice):
        leaf = dice.choice(entries)
        entry, noted = Entry.FromString(leaf.signed.body), decode(leaf.signed.content)
        signer = court.signer(entry.sender)
        if dice.random() < 0.5:
            scramble(entry, dice)
        else:
            noted = mutated(noted, dice)
        lie = replace(leaf, data=signer.sign(entry, encode(noted)).SerializeToString())
        return court.judge([lie if each is leaf else each for each in court.leaves]).verdict

    assert "invalid" in fuzz(trial, 25)


def test_an_entry_that_names_an_empty_output_is_incomplete(court):
    entries = (
        each for each in court.leaves if (each.kind, task_of(each)) == (Kind.ENTRY, "honest")
    )
    *_, leaf = entries
    entry = Entry.FromString(leaf.signed.body)
    entry.outputs.append(b"")
    signed = court.signer(entry.sender).sign(entry, leaf.signed.content)
    lie = replace(leaf, data=signed.SerializeToString())
    leaves = [lie if each is leaf else each for each in court.leaves]
    assert court.judge(leaves).verdict == "incomplete"
