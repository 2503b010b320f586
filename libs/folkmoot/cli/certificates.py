"""`certificate`: check a quorum certificate, or hold two against each other."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from folkmoot.cli.terminal import FAILED, show, show_json
from folkmoot.identity.quorum import QuorumCertificate, digest_of
from folkmoot.wire.content import Json, unpack
from folkmoot.wire.errors import Code, FolkmootError

_MOST_BYTES = 4 * 1024 * 1024


def judge(paths: Sequence[Path], root: bytes, *, json: bool) -> int:
    found = [each for path in paths for each in _read(path)]
    judged = [(path, each, _fault(each, value, root)) for path, each, value in found]
    faults = [f"{path}: {fault}" for path, _, fault in judged if fault]
    valid = [each for _, each, fault in judged if not fault]
    convicted = sorted({owner for a in valid for b in valid for owner in a.contradicts(b)})
    verdict = "conflicting" if convicted else "invalid" if faults else "verified"
    if json:
        show_json({"verdict": verdict, "convicted": convicted, "faults": faults})
    else:
        for each in valid:
            signers = ", ".join(sorted(each.signers))
            show(f"{each.task}: {signers}, of {len(each.owners)} owners, signed {each.digest[:16]}")
        for fault in faults:
            show(fault)
        blame = f": {', '.join(convicted)} signed two values for one decision" if convicted else ""
        show(verdict + blame)
    return 0 if verdict == "verified" else FAILED


def _fault(certificate: QuorumCertificate, value: Json, root: bytes) -> str:
    try:
        certificate.check(root)
    except FolkmootError as error:
        return error.message
    if value is not ... and digest_of(value) != certificate.digest:
        return "the value is not the one that was signed"
    return ""


def _read(path: Path) -> list[tuple[Path, QuorumCertificate, Json]]:
    remedy = "Give the result of an `agree` step with `byzantine`, as `run --json` prints it."
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")  # As PowerShell redirects.
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
        found = [
            (path, QuorumCertificate.model_validate(written), value)
            for written, value in _certificates(unpack(text.encode(), _MOST_BYTES))
        ]
    except OSError as error:
        raise FolkmootError(Code.INVALID_INPUT, f"{path}: {error.strerror}") from None
    except FolkmootError as error:
        raise FolkmootError(Code.INVALID_INPUT, f"{path}: {error.message}", remedy) from None
    except (UnicodeError, ValidationError):
        found = []
    if not found:
        raise FolkmootError(Code.INVALID_INPUT, f"{path} holds no quorum certificate", remedy)
    return found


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
