"""The checks that tie a record to the auditor's log. Each raises a `Fault`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from folkmoot.audit import merkle
from folkmoot.audit.checkpoint import Checkpoint, origin
from folkmoot.audit.history import INCOMPLETE, INVALID, Fault, blaming
from folkmoot.audit.manifest import Manifest, contents_of
from folkmoot.audit.record import Record
from folkmoot.identity.trust import Identity, Trust
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import AUDITOR

_EARLIER = "the earlier checkpoint"


@dataclass(frozen=True, slots=True)
class Past:
    """The log's root at an earlier size, and the proof that the log has only grown since."""

    root: bytes
    proof: Sequence[bytes]


@dataclass(frozen=True, slots=True)
class Proofs:
    """What is offered with a record. None of it is believed yet."""

    checkpoint: str
    inclusion: Sequence[bytes]
    """One proof for all of the record's leaves."""
    pasts: Mapping[int, Past] = field(default_factory=dict)
    """By size."""
    manifest: Manifest | None = None
    """None for a record that is read from the archive itself."""


def check_checkpoint(note: str, trust: Trust, root: bytes) -> tuple[Checkpoint, Identity]:
    """The checkpoint, and the auditor who signed it."""
    checkpoint, auditor = _signed(note, trust, root, "the checkpoint")
    if trust.revoked_from(auditor) < NEVER:
        raise Fault(INVALID, "the checkpoint", "the auditor's key that signed it is revoked")
    return checkpoint, auditor


def check_manifest(record: Record, manifest: Manifest, auditor: Identity) -> None:
    if not manifest.is_signed_by(auditor.key):
        raise Fault(INVALID, "the manifest", "the auditor did not sign it")
    listed, last = set(manifest.leaves), -1
    for leaf in record.leaves:
        if leaf.index not in listed:
            raise Fault(INVALID, leaf.place, "the manifest does not list it")
        if leaf.index <= last:
            raise Fault(INVALID, leaf.place, "it is repeated, or out of order")
        last = leaf.index
    if missing := listed - {leaf.index for leaf in record.leaves}:
        raise Fault(INCOMPLETE, f"leaf {min(missing)}", "the manifest lists it, and it is not here")


def check_contents(record: Record, manifest: Manifest) -> None:
    """Signatures cover the content of all that took part. This covers what nobody read, too."""
    if contents_of(record.leaves) != manifest.contents:
        raise Fault(INVALID, "the manifest", "the leaves' contents are not those that it lists")


def check_inclusion(record: Record, checkpoint: Checkpoint, proof: Sequence[bytes]) -> None:
    hashes = {}
    for leaf in record.leaves:
        with blaming(leaf.place):
            hashes[leaf.index] = leaf.hash
    with blaming("the inclusion proof"):
        merkle.check_inclusion(hashes, checkpoint.size, checkpoint.root, proof)


def check_pasts(proofs: Proofs, now: Checkpoint) -> None:
    for size, past in proofs.pasts.items():
        with blaming(f"the consistency proof from size {size}"):
            merkle.check_consistency(size, past.root, now.size, now.root, past.proof)


def check_since(note: str, proofs: Proofs, now: Checkpoint, trust: Trust, root: bytes) -> None:
    """The pasts have been checked."""
    then, _ = _signed(note, trust, root, _EARLIER)
    roots = {now.size: now.root} | {size: past.root for size, past in proofs.pasts.items()}
    if then.size > now.size and proofs.manifest is None:
        reason = f"the log had {then.size:,} leaves then, and has only {now.size:,} now"
        raise Fault(INVALID, _EARLIER, reason)
    if then.size not in roots:
        lack = "is older than it" if then.size > now.size else "holds no proof from it"
        reason = f"the bundle {lack}: ask for one that is exported with this `--since`"
        raise Fault(INCOMPLETE, _EARLIER, reason)
    if roots[then.size] != then.root:
        reason = f"the log's first {then.size:,} leaves have been rewritten since it was signed"
        raise Fault(INVALID, _EARLIER, reason)


def _signed(note: str, trust: Trust, root: bytes, place: str) -> tuple[Checkpoint, Identity]:
    with blaming(place):
        if Checkpoint.claimed(note).origin != origin(root):
            raise Fault(INVALID, place, "it is of another root's log than the one that is trusted")
    auditors = trust.named(AUDITOR)
    if not auditors:
        raise Fault(INVALID, place, "no certificate from the root names an auditor")
    for auditor in auditors:
        try:
            return Checkpoint.verified(note, root, auditor.key), auditor
        except FolkmootError:
            continue
    raise Fault(INVALID, place, "the auditor did not sign it")
