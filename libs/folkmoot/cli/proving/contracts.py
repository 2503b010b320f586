"""`contract` writes the proof of what a task's parties signed, and `verify` checks one."""

import json as text
from pathlib import Path

from folkmoot.audit import contracts
from folkmoot.audit.history import Fault
from folkmoot.audit.verifier import VERIFIED, verify
from folkmoot.cli.terminal import FAILED, compact, show, show_json
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


async def write(project: Project, task: str, step: str | None, output: Path, *, json: bool) -> None:
    # A proof's reader never pays for the archive.
    from folkmoot.cli.auditing.settled import settled_records

    root, (record,) = await settled_records(project, task)
    if not (verdict := verify(record, root)).holds:
        message = f"the record of {task} is {verdict.verdict}: {verdict.place}: {verdict.reason}"
        raise FolkmootError(Code.CONFLICT, message, "A contract is proved once its task verifies.")
    proof = contracts.prove(record, root, step)
    if not proof["contracts"]:
        where = f"the step {step!r} of {task}" if step else task
        remedy = "`folkmoot explain` tells how it went."
        raise FolkmootError(Code.UNKNOWN_NAME, f"the record holds no contract for {where}", remedy)
    output.write_text(text.dumps(proof, indent=1) + "\n")
    if json:
        show_json({"task": task, "file": str(output), "contracts": proof["contracts"]})
    else:
        _tell(str(output), proof["contracts"])


def read(data: bytes) -> Json:
    """The proof in a file, or None if it is some other kind of file."""
    try:
        proof = text.loads(data)
    except (ValueError, RecursionError):
        return None
    return proof if isinstance(proof, dict) and proof.get("format") == contracts.FORMAT else None


def report(proof: Json, root: bytes, *, json: bool) -> int:
    if proof.get("version") != contracts.VERSION:
        message = "this proof of a contract is in a format of another version"
        raise FolkmootError(Code.INVALID_INPUT, message, "Upgrade Folkmoot.")
    try:
        told = {"verdict": VERIFIED, "contracts": contracts.check(proof, root)}
    except Fault as fault:
        told = {"verdict": fault.verdict, "place": fault.place, "reason": fault.reason}
    if json:
        show_json(told)
    elif "contracts" in told:
        _tell(VERIFIED, told["contracts"])
    else:
        show("{verdict}: {place}: {reason}".format(**told))
    return 0 if "contracts" in told else FAILED


def _tell(heading: str, signed: Json) -> None:
    for each in signed:
        parties, place = " and ".join(each["parties"]), f"{each['task']}, at {each['step']}"
        show(f"{heading}: {parties} signed {compact(each['terms'])} in {place}")
        if each["input"] is not None:
            show(f"  about {compact(each['input'])}")
