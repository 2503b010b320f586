"""One task's record with its proofs, as a file that can be verified anywhere."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from folkmoot.audit.anchoring import Past, Proofs
from folkmoot.audit.bundle_leaves import first_difference, leaf_from_json, leaf_to_json
from folkmoot.audit.bundle_zip import Zip, refusal, zipped
from folkmoot.audit.history import INCOMPLETE, INVALID, Fault
from folkmoot.audit.manifest import Manifest
from folkmoot.audit.record import Record, ReportedSpan
from folkmoot.audit.verifier import Verdict, verify
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

FORMAT, VERSION = "folkmoot-bundle", 1

MANIFEST, LEAVES, PROOFS, SPANS = (
    "manifest.json",
    "leaves.json",
    "proofs.json",
    "unsigned-spans.json",
)

_MISSHAPEN = (AttributeError, KeyError, OverflowError, TypeError, ValueError)


@dataclass(frozen=True, slots=True)
class Bundle:
    record: Record
    proofs: Proofs


def write_bundle(bundle: Bundle) -> bytes:
    record, proofs = bundle.record, bundle.proofs
    assert proofs.manifest, "nobody vouches for the leaves"
    spans = [
        {"service": each.service, "pid": each.pid, "span": MessageToDict(each.span)}
        for each in record.spans
    ]
    return zipped(
        {
            MANIFEST: manifest_to_json(proofs.manifest),
            LEAVES: [leaf_to_json(leaf) for leaf in record.leaves],
            PROOFS: _proofs_to_json(proofs),
            SPANS: spans,
        }
    )


def verify_bundle(data: bytes, root: bytes, since: str | None = None) -> Verdict:
    """A damaged bundle gets a verdict. What is no bundle, or is past a limit, raises."""
    files, task = Zip(data), ""
    if not files.names & {MANIFEST, LEAVES, PROOFS}:
        raise refusal(f"it is no bundle, as it has no {MANIFEST}")
    try:
        manifest = manifest_from_json(_document(files, MANIFEST))
        task = manifest.task
        bundle = _read(files, manifest)
    except Fault as fault:
        return Verdict(task, fault.verdict, fault.place, fault.reason)
    return verify(bundle.record, root, bundle.proofs, since)


def read_bundle(data: bytes) -> Bundle:
    """What a bundle holds, none of it checked."""
    files = Zip(data)
    if MANIFEST not in files.names:
        raise refusal(f"it is no bundle, as it has no {MANIFEST}")
    return _read(files, manifest_from_json(_document(files, MANIFEST)))


def _read(files: Zip, manifest: Manifest) -> Bundle:
    if strays := files.names - {MANIFEST, LEAVES, PROOFS, SPANS}:
        raise Fault(INVALID, min(strays)[:64], "no bundle has this file, and nobody vouches for it")
    shown = _document(files, LEAVES)
    if not isinstance(shown, list):
        raise Fault(INVALID, LEAVES, "it is no list")
    leaves = [leaf_from_json(each, f"item {n} of {LEAVES}") for n, each in enumerate(shown, 1)]
    proofs = _proofs_from_json(_document(files, PROOFS), manifest)
    return Bundle(Record(manifest.task, leaves, _spans(files)), proofs)


def _document(files: Zip, name: str) -> Json:
    if name not in files.names:
        raise Fault(INCOMPLETE, name, "the bundle lacks it")
    try:
        return files.read(name)
    except FolkmootError as error:
        if error.code != Code.MALFORMED:
            raise
        raise Fault(INVALID, name, error.message) from None


def manifest_to_json(manifest: Manifest) -> Json:
    return {
        "format": FORMAT,
        "version": VERSION,
        "task": manifest.task,
        "checkpoint": manifest.checkpoint,
        "leaves": manifest.leaves,
        "contents": manifest.contents.hex(),
        "signature": manifest.signature.hex(),
    }


def manifest_from_json(shown: Json) -> Manifest:
    try:
        if shown["format"] == FORMAT and shown["version"] > VERSION:
            raise refusal("it is a bundle of a later release", "Upgrade Folkmoot.")
        task, note = (shown[key].encode().decode() for key in ("task", "checkpoint"))
        leaves = tuple(index for index in map(int, shown["leaves"]) if 0 <= index < 2**63)
        manifest = Manifest(task, note, leaves, *_hashes([shown["contents"], shown["signature"]]))
    except _MISSHAPEN:
        raise Fault(INVALID, MANIFEST, "it is no manifest") from None
    _require_same(MANIFEST, shown, manifest_to_json(manifest))
    return manifest


def _proofs_to_json(proofs: Proofs) -> Json:
    pasts = [
        {"size": size, "root": past.root.hex(), "proof": [each.hex() for each in past.proof]}
        for size, past in sorted(proofs.pasts.items())
    ]
    return {"inclusion": [each.hex() for each in proofs.inclusion], "consistency": pasts}


def _proofs_from_json(shown: Json, manifest: Manifest) -> Proofs:
    try:
        pasts = {
            int(past["size"]): Past(bytes.fromhex(past["root"]), _hashes(past["proof"]))
            for past in shown["consistency"]
        }
        proofs = Proofs(manifest.checkpoint, _hashes(shown["inclusion"]), pasts, manifest)
    except _MISSHAPEN:
        raise Fault(INVALID, PROOFS, "it holds no proofs") from None
    _require_same(PROOFS, shown, _proofs_to_json(proofs))
    return proofs


def _hashes(shown: Iterable[str]) -> list[bytes]:
    return [bytes.fromhex(each) for each in shown]


def _require_same(name: str, shown: Json, as_read: Json) -> None:
    """Whatever was passed over or rounded in reading could mislead a person."""
    if key := first_difference(shown, as_read):
        raise Fault(INVALID, name, f"its {key} is not as a bundle has it")


def _spans(files: Zip) -> list[ReportedSpan]:
    """However they are lost or spoilt, the verdict is the same."""
    with contextlib.suppress(FolkmootError, ParseError, *_MISSHAPEN):
        return [
            ReportedSpan(str(each["service"]), int(each["pid"]), ParseDict(each["span"], Span()))
            for each in files.read(SPANS)
        ]
    return []
