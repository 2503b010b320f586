"""The receipt for erasing a person, as a file that needs only the root's public key to check."""

import base64
import json as stdlib_json
from collections.abc import Callable

from folkmoot.cli.terminal import FAILED, counted, moment, show, show_json
from folkmoot.host.docket import ERASED, REPORT, Report
from folkmoot.host.member import Member
from folkmoot.identity.trust import Trust, parse
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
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


async def as_receipt(member: Member, said: Message) -> Json:
    certificate = subjects.certificate(said.envelope.certificate.hex())
    stored = await member.bus.peek(subjects.MESSAGES, certificate)
    parts = {"message": said.signed.SerializeToString(), "chain": stored.data if stored else b""}
    return {"version": _VERSION, **{k: base64.b64encode(v).decode() for k, v in parts.items()}}


def read(data: bytes) -> Json:
    """The receipt in a file, or None if it is some other kind of file."""
    try:
        saved = stdlib_json.loads(data[:_MAX_BYTES])  # It tells UTF-16 and a BOM by itself.
        saved = saved.get("receipt") or saved  # What `erase --json` printed will do too.
        return saved if saved.keys() >= {"message", "chain"} else None
    except (ValueError, AttributeError, RecursionError):
        return None


def report(
    saved: Json, root: bytes, project: Callable[[], Project], person: str | None, *, json: bool
) -> int:
    """With no `person`, it needs no project."""
    (message, chain), trust = _parts(saved), Trust(root)
    subject = None if person is None else label_of(project(), person)
    try:
        trust.admit(parse(Chain, chain))
        said = trust.message(parse(Signed, message))
        erased = _receipt_in(said, subject)
    except FolkmootError as error:
        found, line = {"verdict": "invalid", "reason": error.message}, f"invalid: {error.message}"
        show_json(found) if json else show(line)
        return FAILED
    at = said.envelope.sent_at
    if json:
        counts = {"tasks": erased.tasks, "events": erased.events}
        show_json({"verdict": "verified", "subject": erased.subject, "at": at, **counts})
    else:
        what = f"{counted(erased.tasks, 'task')} and {counted(erased.events, 'event')}"
        whom = person or f"the person labelled {erased.subject}"
        show(f"verified: by {moment(at)} the auditor had erased {what} about {whom}")
    return 0


def _receipt_in(said: Message, subject: str | None) -> Report:
    is_report = (said.envelope.sender, said.envelope.ontology) == (subjects.AUDITOR, REPORT)
    if not is_report or (erased := Report.of(said)).state != ERASED:
        raise FolkmootError(Code.FORGED, "it is signed, but is not the auditor's receipt")
    if subject not in (None, erased.subject):
        raise FolkmootError(Code.FORGED, "it is about somebody else")
    return erased


def _parts(saved: Json) -> tuple[bytes, bytes]:
    if saved.get("version") != _VERSION:
        message = "this receipt is in a format of another version"
        raise FolkmootError(Code.INVALID_INPUT, message, "Upgrade Folkmoot.")
    try:
        return base64.b64decode(saved["message"]), base64.b64decode(saved["chain"])
    except (ValueError, TypeError):
        remedy = "Name the file that `folkmoot erase -o` wrote."
        raise FolkmootError(Code.INVALID_INPUT, "this receipt is damaged", remedy) from None
