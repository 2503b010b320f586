"""`export` and `checkpoint`: what is handed to outsiders."""

import asyncio
import contextlib
import sys
import time
from base64 import b64encode
from pathlib import Path

from folkmoot.archive.proofs import bundle_of, latest_checkpoint, manifest_of
from folkmoot.archive.store import Archive
from folkmoot.audit.anchoring import check_checkpoint
from folkmoot.audit.bundle import verify_bundle, write_bundle
from folkmoot.audit.checkpoint import Checkpoint, verifier_key
from folkmoot.audit.history import INCOMPLETE, INVALID, Fault, trust_in
from folkmoot.audit.manifest import Manifest
from folkmoot.cli.auditing.record import caught_up, record_of
from folkmoot.cli.proving.anchors import read_checkpoint
from folkmoot.cli.proving.proofs import summary
from folkmoot.cli.terminal import FAILED, say, show, show_json
from folkmoot.host.member import join
from folkmoot.host.vouching import ask_for_manifest
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys, load_root, root_file
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR, OPERATOR

_REMEMBERED = 8
"""Of the checkpoints that were printed, how many each bundle proves itself consistent with."""


async def export(
    project: Project, task: str, output: Path, since: list[Path], *, json: bool
) -> int:
    """The bundle is written whatever its verdict, as a bad record is evidence too."""
    held = [Checkpoint.claimed(read_checkpoint(path)).size for path in since]
    async with caught_up(project) as (archive, until):
        record_of(archive, task)
        root = load_root(root_file(project))
        while True:
            manifest = await _vouched_for(project, archive, task)
            data = write_bundle(bundle_of(archive, manifest, held + _printed(project)))
            verdict = verify_bundle(data, root)
            if verdict.verdict != INCOMPLETE or time.monotonic() > until:
                break
            await asyncio.sleep(0.1)
    output.write_bytes(data)
    if json:
        show_json(
            {"task": task, "file": str(output), "bytes": len(data), "verdict": verdict.verdict}
        )
    else:
        show(f"{output}: {len(data):,} bytes, {summary(verdict)}")
    return FAILED if verdict.verdict == INVALID else 0


async def _vouched_for(project: Project, archive: Archive, task: str) -> Manifest:
    """Signed here if the auditor's key is here, and otherwise by the running auditor."""
    with contextlib.suppress(FolkmootError, PermissionError):
        key = load_keys(project, AUDITOR).signer.key
        return manifest_of(archive, task).sign(key)
    try:
        async with join(project, OPERATOR, patience=10) as member:
            return await ask_for_manifest(member.bus, task)
    except FolkmootError as error:
        raise FolkmootError(
            error.code,
            f"the auditor must sign the bundle, its key is not here, and {error.message}",
            "Start the auditor, or export on its machine.",
        ) from None


async def checkpoint(project: Project, *, json: bool) -> None:
    async with caught_up(project) as (archive, _):
        note, root = latest_checkpoint(archive), load_root(root_file(project))
        try:
            latest, auditor = check_checkpoint(note, trust_in(archive.certificates(), root), root)
        except Fault as fault:
            raise FolkmootError(Code.ALTERED, str(fault), "Do not publish it.") from None
    sizes = sorted({*_printed(project), latest.size})[-_REMEMBERED:]
    with contextlib.suppress(OSError):  # `export --since` does the same without it.
        files.save(_printed_file(project), {"sizes": sizes})

    key = verifier_key(latest.origin, auditor.key)
    if json:
        tree = {"size": latest.size, "hash": b64encode(latest.root).decode()}
        show_json({"checkpoint": note, **tree, "verifier_key": key, "root": root.hex()})
    else:
        sys.stdout.buffer.write(note.encode())  # The signed bytes, whatever the locale.
        sys.stdout.flush()
        say(f"verifier key: {key}")


def _printed_file(project: Project) -> Path:
    return project.state / "checkpoints.json"


def _printed(project: Project) -> list[int]:
    return list((files.load(_printed_file(project)) or {}).get("sizes", []))
