"""Records that are properly signed and properly logged, and wrong all the same."""

from dataclasses import replace

import pytest
from court import Court, task_of
from nacl.signing import SigningKey

from folkmoot.archive.proofs import verdict_of
from folkmoot.archive.store import Archive
from folkmoot.audit.bundle import verify_bundle
from folkmoot.audit.checkpoint import Checkpoint
from folkmoot.audit.leaf import Kind
from folkmoot.audit.receipt import receipt
from folkmoot.identity.signing import revoke
from folkmoot.v1 import envelope_pb2 as acts
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Entry


@pytest.fixture(scope="module")
def court(tmp_path_factory):
    return Court(tmp_path_factory.mktemp("court"))


def test_an_honest_task_passes_every_check_in_the_archive_and_as_a_bundle(court):
    earlier = court.log_of(court.leaves).checkpoint(20)
    with Archive.open(court.project.archive) as archive:
        in_place = verdict_of(archive, "honest", court.root, earlier)
        bundled = verify_bundle(court.bundle(archive, earlier=[20]), court.root, earlier)
    assert (bundled.verdict, set(bundled.checks.values())) == ("verified", {"passed"})
    assert (bundled.agents, bundled.log_size, bundled.trace.connected) == (
        5,
        len(court.leaves),
        True,
    )
    assert in_place == replace(bundled, checks={**bundled.checks, "manifest": "skipped"})


@pytest.mark.parametrize(
    ("task", "output", "culprit"),
    [
        ("wrong-award", {"poll": "yes", "by": "steady"}, "coordinator"),
        ("wrong-tally", {"poll": "no", "by": "keen"}, "negotiator"),
    ],
)
def test_a_service_that_signs_a_wrong_decision_is_caught(court, task, output, culprit):
    assert court.outputs[task] == output != court.outputs["honest"]
    verdict = court.judge(court.leaves, task)
    assert (verdict.verdict, verdict.checks["decisions"]) == ("invalid", "failed")
    assert f"of {culprit}'s journal" in verdict.place
    assert verdict.reason.endswith("does not follow from its inputs")


def test_no_message_or_entry_that_the_outcome_rests_on_can_be_left_out_of_the_log(court):
    own = [leaf for leaf in court.leaves if task_of(leaf) == "honest"]
    verdicts = {
        leaf: court.judge([each for each in court.leaves[: own[-1].index + 1] if each != leaf])
        for leaf in own
    }
    # That a losing bidder went on to read its rejection decided nothing.
    (spare,) = [leaf for leaf, verdict in verdicts.items() if verdict.verdict != "incomplete"]
    assert spare == [leaf for leaf in own if leaf.stream == "JOURNAL_steady"][-1]


@pytest.mark.parametrize(
    ("sender", "first", "second", "what"),
    [
        ("cross", acts.INFORM, acts.INFORM, "answers"),
        ("coordinator", acts.INFORM, acts.FAILURE, "answers"),
        ("steady", acts.PROPOSE, acts.PROPOSE, "bids"),
        ("coordinator", acts.REJECT_PROPOSAL, acts.ACCEPT_PROPOSAL, "rulings"),
    ],
)
def test_an_agent_that_signs_two_answers_is_named(court, sender, first, second, what):
    _, said = court.find(sender, first)
    said.performative = second
    verdict = court.judge(court.plus(court.signer(sender).sign(said, b'"other"')))
    assert (verdict.verdict, verdict.equivocators) == ("invalid", (sender,))
    assert verdict.reason.startswith(f"{sender} signed two different {what}")


def test_all_who_spoke_with_two_voices_are_named_and_a_fork_counts(court):
    leaf = next(e for e in court.leaves if (e.stream, task_of(e)) == ("JOURNAL_keen", "honest"))
    fork = court.signer("keen").sign(Entry.FromString(leaf.signed.body), leaf.signed.content)
    _, said = court.find("cross", acts.INFORM)
    leaves = court.plus(court.signer("cross").sign(said, b'"yes"'))
    leaves.append(replace(leaf, data=fork.SerializeToString()))
    assert court.judge(leaves).equivocators == ("cross", "keen")


def test_a_repeat_and_a_bystanders_word_are_no_equivocation(court):
    leaf, said = court.find("keen", acts.INFORM)
    again = court.signer("keen").sign(said, leaf.signed.content)
    butting_in = [court.signer("cross").sign(said, text) for text in (b"1", b"2")]
    assert court.judge(court.plus(again, *butting_in)).verdict == "verified"


def erased(leaves):
    def blank(leaf):
        signed = Signed(body=leaf.signed.body, signature=leaf.signed.signature)
        return replace(leaf, data=signed.SerializeToString())

    return [blank(leaf) if task_of(leaf) == "honest" else leaf for leaf in leaves]


@pytest.mark.parametrize(
    ("signer", "task", "short_by", "expected"),
    [
        ("auditor", "honest", 0, "redacted"),
        ("auditor", "honest", 1, "incomplete"),
        ("auditor", "later", 0, "incomplete"),
        ("coordinator", "honest", 0, "incomplete"),
    ],
)
def test_content_may_be_missing_only_where_the_auditors_receipt_says(
    court, signer, task, short_by, expected
):
    own = [leaf for leaf in court.leaves if task_of(leaf) == "honest"]
    draft = receipt(task, own[-1].index + 1 - short_by, now=0)
    *leaves, last = court.plus(court.signer(signer).sign(draft.envelope, draft.content))
    verdict = court.judge([*erased(leaves), last])
    assert verdict.verdict == expected
    if expected == "redacted":
        assert (verdict.erased, verdict.checks["decisions"]) == (len(own), "skipped")
    else:
        assert verdict.reason == "its content is missing, and no receipt says so"


def revoked(court, key, by, *, before=None, compromised_since=0):
    """The log with a revocation at its end, or just before a message."""
    *leaves, revocation = court.plus(
        revoke(bytes(key.verify_key), by, compromised_since), kind=Kind.REVOCATION
    )
    if before is None:
        return [*leaves, revocation]
    leaves.insert(before.index, replace(revocation, position=before.position))
    return leaves


@pytest.mark.parametrize(
    ("key", "by", "expected"),
    [
        ("cross", "owners/west", "invalid"),
        ("cross", "root", "invalid"),
        ("owners/west", "issuer", "invalid"),
        ("cross", "owners/north", "verified"),
        ("issuer", "owners/west", "verified"),
    ],
)
def test_a_key_is_revoked_only_from_above_and_only_from_that_position(court, key, by, expected):
    ballot, _ = court.find("cross", acts.INFORM)
    key = court.signer(key).key if key == "cross" else court.authority(key)
    verdict = court.judge(revoked(court, key, court.authority(by), before=ballot))
    assert verdict.verdict == expected
    if expected == "invalid":
        assert verdict.reason == f"cross's key was revoked from {ballot.position}"

    afterwards = court.judge(revoked(court, key, court.authority(by)))
    assert afterwards == replace(court.judge(court.leaves), log_size=len(court.leaves) + 1)


def test_a_revocation_may_reach_back_to_when_the_key_was_lost(court):
    ending, _ = court.find("coordinator", acts.INFORM)
    key, by = court.signer("coordinator").key, court.authority("root")
    verdicts = [
        court.judge(revoked(court, key, by, compromised_since=ending.position + after))
        for after in (0, 1)
    ]
    assert [each.verdict for each in verdicts] == ["invalid", "verified"]
    assert verdicts[0].place == f"message {ending.position}"


def test_a_stolen_key_cannot_frame_its_agent_once_it_is_revoked(court):
    ballot, said = court.find("cross", acts.INFORM)
    leaves = revoked(court, court.signer("cross").key, court.authority("root"))
    data = court.signer("cross").sign(said, b'"yes"').SerializeToString()
    assert court.judge([*leaves, replace(ballot, position=10**7, data=data)]).verdict == "verified"


def test_a_revoked_owner_revokes_nobody(court):
    owner = court.authority("owners/west")
    leaves = revoked(court, owner, court.authority("root"))
    spite = revoke(bytes(court.signer("cross").key.verify_key), owner, compromised_since=1)
    leaves.append(replace(leaves[-1], position=10**7, data=spite.SerializeToString()))
    assert court.judge(leaves).verdict == "verified"


def test_a_revoked_auditor_vouches_for_nothing(court):
    verdict = court.judge(revoked(court, court.signer("auditor").key, court.authority("root")))
    assert (verdict.verdict, verdict.place) == ("invalid", "the checkpoint")


def test_a_certificate_counts_only_from_its_own_position(court):
    def is_of_cross(leaf):
        return leaf.kind == Kind.CERTIFICATE and bytes(cross.verify_key) in leaf.data

    cross = court.signer("cross").key
    leaves = [replace(e, position=10**6) if is_of_cross(e) else e for e in court.leaves]
    assert court.judge(leaves).reason == "cross's key was certified only at 1000000"


def test_a_rewritten_history_verifies_alone_and_not_against_a_published_checkpoint(court):
    size = max(leaf.index for leaf in court.leaves if task_of(leaf) == "wrong-award") + 1
    published = court.log_of(court.leaves).checkpoint(size)
    purged = court.log_of([leaf for leaf in court.leaves if task_of(leaf) != "wrong-award"])
    bundle = court.bundle(purged, earlier=[size])
    assert verify_bundle(bundle, court.root).verdict == "verified"
    for verdict in (
        verify_bundle(bundle, court.root, published),
        verdict_of(purged, "honest", court.root, published),
    ):
        assert (verdict.verdict, verdict.place) == ("invalid", "the earlier checkpoint")
        assert "rewritten" in verdict.reason


def test_a_log_that_has_shrunk_is_invalid_and_a_bundle_that_is_older_is_incomplete(court):
    published, shorter = court.log_of(court.leaves).checkpoint(), court.log_of(court.leaves[:-1])
    assert verdict_of(shorter, "honest", court.root, published).verdict == "invalid"
    assert verify_bundle(court.bundle(shorter), court.root, published).verdict == "incomplete"


def test_an_earlier_checkpoint_needs_the_auditors_signature_and_may_have_a_witnesss(court):
    log = court.log_of(court.leaves)
    forged = Checkpoint.claimed(log.checkpoint()).sign(SigningKey(bytes(32)))
    assert verdict_of(log, "honest", court.root, forged).reason == "the auditor did not sign it"
    witnessed = log.checkpoint() + f"— example.com/witness {'A' * 92}\n"
    assert verdict_of(log, "honest", court.root, witnessed).verdict == "verified"
