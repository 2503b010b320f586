"""`verify` on a quorum certificate, or on two that are held against each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from folkmoot.audit.history import INVALID, trust_in
from folkmoot.audit.leaf import Kind
from folkmoot.audit.verifier import PASSED, SKIPPED, VERIFIED
from folkmoot.cli.terminal import FAILED, show, show_json
from folkmoot.identity.quorum import QuorumCertificate, digest_of, vouched_for
from folkmoot.project.files import text_of
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json, unpack
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import Code, FolkmootError

CONFLICTING = "conflicting"

_MOST_BYTES = 4 * 1024 * 1024
_REMEDY = "Give the result of an `agree` step with `byzantine`, as `show --json` prints it."


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    certificate: QuorumCertificate
    value: Json
    """What stands beside it, or `...`."""
    revoked: tuple[str, ...] = ()
    """The agents whose signatures have been set aside."""

    def fault(self, root: bytes) -> str:
        try:
            self.certificate.check(root)
        except FolkmootError as error:
            return error.message + "".join(f"; {each}'s key is revoked" for each in self.revoked)
        if self.value is not ... and digest_of(self.value) != self.certificate.digest:
            return "the value is not the one that was signed"
        return ""


def read(path: Path, data: bytes) -> list[Found]:
    """The certificates in a file, if it is JSON."""
    try:
        text = text_of(data[: _MOST_BYTES + 2])
        written = list(_certificates(unpack(text.encode(), _MOST_BYTES)))
    except (UnicodeError, FolkmootError):
        return []
    try:
        return [Found(path, QuorumCertificate.model_validate(it), value) for it, value in written]
    except ValidationError as error:
        message = f"{path}: its certificate's {error.errors()[0]['loc'][0]} cannot be read"
        raise FolkmootError(Code.INVALID_INPUT, message, _REMEDY) from None


async def judge(
    files: Mapping[Path, bytes], root: bytes, keeper: Project | None, *, json: bool
) -> int:
    """`keeper` has the record, which alone tells of revocations."""
    found: list[Found] = []
    for path, data in files.items():
        if not (within := read(path, data)):
            raise FolkmootError(Code.INVALID_INPUT, f"{path} holds no quorum certificate", _REMEDY)
        found += within
    if keeper:
        found = await _without_revoked(found, root, keeper)
    judged = [(each, each.fault(root)) for each in found]
    faults = [f"{each.path}: {fault}" for each, fault in judged if fault]
    valid = [each.certificate for each, fault in judged if not fault]
    convicted = sorted({owner for a in valid for b in valid for owner in a.contradicts(b)})
    verdict = CONFLICTING if convicted else INVALID if faults else VERIFIED
    if json:
        more = {"faults": faults, "revocations": PASSED if keeper else SKIPPED}
        show_json({"verdict": verdict, "convicted": convicted, **more})
    else:
        for each in valid:
            signed = f"{', '.join(sorted(each.signers))} signed {each.digest[:16]}"
            show(f"{each.task}: on {each.skill}, {signed}. The owners: {', '.join(each.owners)}.")
        for fault in faults:
            show(fault)
        if not keeper:
            show("Revocations were not checked. The task's bundle has them.")
        blame = f": {', '.join(convicted)} signed two values for one decision" if convicted else ""
        show(verdict + blame)
    return 0 if verdict == VERIFIED else FAILED


async def _without_revoked(found: list[Found], root: bytes, project: Project) -> list[Found]:
    """A revoked key's signature counts only if it was in the record while the key still held."""
    from folkmoot.cli.auditing.record import caught_up  # An outsider never pays for the database.

    async with caught_up(project) as (archive, _):
        trust = trust_in(archive.certificates(), root)

        def sifted(each: Found) -> Found:
            said, revoked = archive.record(each.certificate.task).of(Kind.MESSAGE), []
            for signed in each.certificate.signatures:
                until = trust.revoked_from(
                    vouched_for(signed.chain, signed.agent, signed.owner, root)
                )
                earlier = (leaf.data for leaf in said if leaf.position < until)
                if until < NEVER and not any(signed.signature.encode() in it for it in earlier):
                    revoked.append(signed)
            rest = tuple(signed for signed in each.certificate.signatures if signed not in revoked)
            certificate = each.certificate.model_copy(update={"signatures": rest})
            return replace(each, certificate=certificate, revoked=tuple(s.agent for s in revoked))

        return [each if each.fault(root) else sifted(each) for each in found]


def _certificates(within: Json, beside: Json = ...) -> Iterator[tuple[Json, Json]]:
    """Wherever a flow has put them, each with the value next to it, or `...`."""
    if isinstance(within, list):
        for each in within:
            yield from _certificates(each)
    elif isinstance(within, dict) and {"signatures", "decision"} <= within.keys():
        yield within, beside
    elif isinstance(within, dict):
        for each in within.values():
            yield from _certificates(each, within.get("value", ...))
