"""The receipt for erasing a person, as a file that needs only the root's public key to check."""

import base64
import json as stdlib_json
from collections.abc import Callable
from pathlib import Path

from folkmoot.cli.terminal import FAILED, counted, moment, show, show_json
from folkmoot.host.docket import ERASED, REPORT, Report
from folkmoot.host.member import Member
from folkmoot.identity.trust import Trust, parse
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys, load_root, root_file
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError

_VERSION = 1
_MAX_BYTES = 1024 * 1024


def label_of(project: Project, person: str) -> str:
    if not person.strip():
        raise FolkmootError(Code.INVALID_INPUT, "--subject is empty", "Name the person.")
    return load_keys(project, subjects.OPERATOR).subject_label(person)


async def as_receipt(member: Member, report: Message) -> Json:
    certificate = subjects.certificate(report.envelope.certificate.hex())
    stored = await member.bus.peek(subjects.MESSAGES, certificate)
    parts = {"message": report.signed.SerializeToString(), "chain": stored.data if stored else b""}
    return {"version": _VERSION, **{k: base64.b64encode(v).decode() for k, v in parts.items()}}


def check(
    project: Callable[[], Project], path: Path, person: str | None, root: Path | None, *, json: bool
) -> int:
    """With `root` and no `person`, it needs no project."""
    message, chain = _read(path)
    trust = Trust(load_root(root or root_file(project())))
    subject = None if person is None else label_of(project(), person)
    try:
        trust.admit(parse(Chain, chain))
        said = trust.message(parse(Signed, message))
        report = _receipt_in(said, subject)
    except FolkmootError as error:
        found, line = {"verdict": "invalid", "reason": error.message}, f"invalid: {error.message}"
        show_json(found) if json else show(line)
        return FAILED
    at = said.envelope.sent_at
    if json:
        counts = {"tasks": report.tasks, "events": report.events}
        show_json({"verdict": "verified", "subject": report.subject, "at": at, **counts})
    else:
        what = f"{counted(report.tasks, 'task')} and {counted(report.events, 'event')}"
        whom = person or f"the person labelled {report.subject}"
        show(f"verified: by {moment(at)} the auditor had erased {what} about {whom}")
    return 0


def _receipt_in(said: Message, subject: str | None) -> Report:
    is_report = (said.envelope.sender, said.envelope.ontology) == (subjects.AUDITOR, REPORT)
    if not is_report or (report := Report.of(said)).state != ERASED:
        raise FolkmootError(Code.FORGED, "it is signed, but is not the auditor's receipt")
    if subject not in (None, report.subject):
        raise FolkmootError(Code.FORGED, "it is about somebody else")
    return report


def _read(path: Path) -> tuple[bytes, bytes]:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES)
    try:
        saved = stdlib_json.loads(data)  # It tells UTF-16 and a BOM by itself.
        saved = saved.get("receipt") or saved  # What `erase --json` printed will do too.
        if saved["version"] != _VERSION:
            message = f"{path} is a receipt of a later release"
            raise FolkmootError(Code.INVALID_INPUT, message, "Upgrade Folkmoot.")
        return base64.b64decode(saved["message"]), base64.b64decode(saved["chain"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        remedy = "Name the file that `folkmoot erase -o` wrote."
        raise FolkmootError(Code.INVALID_INPUT, f"{path} is no receipt", remedy) from None
