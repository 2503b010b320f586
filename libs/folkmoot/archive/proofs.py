"""Proofs from the archive's log: a task's verdict, its manifest and its bundle."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from folkmoot.archive.store import Archive
from folkmoot.audit import merkle
from folkmoot.audit.anchoring import Past, Proofs
from folkmoot.audit.bundle import Bundle
from folkmoot.audit.checkpoint import Checkpoint
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.manifest import Manifest
from folkmoot.audit.record import Record
from folkmoot.audit.verifier import Verdict, verify
from folkmoot.identity.trust import parse
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR

_LOOKS = 3


def verdict_of(archive: Archive, task: str, root: bytes, since: str | None = None) -> Verdict:
    """All checks but the manifest's: read in place, the archive says what makes up a task."""
    record, note = _latest(archive, task)
    earlier = [Checkpoint.claimed(since).size] if since else []
    return verify(record, root, _proofs(archive, record, note, earlier), since)


def manifest_of(archive: Archive, task: str) -> Manifest:
    """For the auditor to sign."""
    record, note = _latest(archive, task)
    return Manifest.of(task, note, record.leaves)


def bundle_of(archive: Archive, manifest: Manifest, earlier: Iterable[int] = ()) -> Bundle:
    """`earlier` are the sizes of checkpoints that its reader may hold."""
    record = _before(_record(archive, manifest.task), manifest.checkpoint)
    proofs = _proofs(archive, record, manifest.checkpoint, earlier)
    # Spans from outside may hold anything, prompts included.
    spans = [each for each in record.spans if not each.received]
    return Bundle(Record(record.task, record.leaves, spans), replace(proofs, manifest=manifest))


def latest_checkpoint(archive: Archive) -> str:
    if (note := archive.checkpoint()) is None:
        raise FolkmootError(Code.UNREACHABLE, "the log is empty", "Start with `folkmoot up`.")
    return note


def _latest(archive: Archive, task: str) -> tuple[Record, str]:
    """The checkpoint is read first, so that the record has all of the task that it covers.

    Leaves that came in between may hold the receipt for an erasure, so they earn another look.
    """
    for _ in range(_LOOKS):
        note = latest_checkpoint(archive)
        whole = _record(archive, task)
        record = _before(whole, note)
        if len(record.leaves) == len(whole.leaves):
            break
    return record, note


def _before(record: Record, note: str) -> Record:
    size = Checkpoint.claimed(note).size
    return replace(record, leaves=[leaf for leaf in record.leaves if leaf.index < size])


def _record(archive: Archive, task: str) -> Record:
    """With the auditor's certificates, and only those revocations that concern it."""
    record, shared = archive.record(task), archive.certificates()
    chains = record.of(Kind.CERTIFICATE) + list(filter(_certifies_auditor, shared))
    revocations = [leaf for leaf in shared if _revokes_any(leaf, chains)]
    own = record.of(Kind.MESSAGE, Kind.ENTRY)
    leaves = {leaf.index: leaf for leaf in own + chains + revocations}
    return replace(record, leaves=[leaves[index] for index in sorted(leaves)])


def _certifies_auditor(leaf: Leaf) -> bool:
    with contextlib.suppress(FolkmootError):
        if leaf.kind == Kind.CERTIFICATE:
            return parse(Certificate, parse(Chain, leaf.data).agent.body).name == AUDITOR
    return False


def _revokes_any(leaf: Leaf, chains: list[Leaf]) -> bool:
    with contextlib.suppress(FolkmootError):
        if leaf.kind == Kind.REVOCATION:
            key = parse(Revocation, leaf.signed.body).signing_key
            return any(key in chain.data for chain in chains)
    return False


def _proofs(archive: Archive, record: Record, note: str, earlier: Iterable[int]) -> Proofs:
    size, indices = Checkpoint.claimed(note).size, [leaf.index for leaf in record.leaves]
    pasts = {}
    for old in sorted(set(earlier)):
        if 0 < old < size:
            root, *proof = archive.hashes([range(old), *merkle.consistency(old, size)])
            pasts[old] = Past(root, proof)
    return Proofs(note, archive.hashes(merkle.inclusion(indices, size)) if indices else [], pasts)
