"""`verify`. A bundle needs neither a project nor a stack, and a task needs only the archive."""

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from folkmoot.audit import bundle_zip
from folkmoot.audit.bundle import verify_bundle
from folkmoot.audit.verifier import CHECKS, Verdict
from folkmoot.cli.proving import certificates, contracts
from folkmoot.cli.proving.anchors import read_checkpoint, read_root
from folkmoot.cli.terminal import FAILED, counted, say, show, show_json
from folkmoot.project.folder import Project
from folkmoot.project.keys import root_file
from folkmoot.wire.errors import Code, FolkmootError

_NO_TASK = (Code.UNKNOWN_TASK, Code.BAD_CONFIG, Code.UNREACHABLE)


async def verify(
    project: Callable[[], Project],
    what: str | None,
    trust: str | None,
    since: Path | None,
    against: Path | None = None,
    person: str | None = None,
    *,
    json: bool,
) -> int:
    """`what` is a task's id or the path of some proof, or None for every task."""
    note = read_checkpoint(since) if since else None
    root = None if trust is None else read_root(trust)
    zipped = what is not None and _is_zip(what)
    if what is None or not (against or person is not None or zipped):
        try:
            return await _verify_tasks(project(), what, root, note, json=json)
        except FolkmootError as error:  # A task may be named as a file is, and then comes first.
            if not (what and error.code in _NO_TASK and _could_be_file(what)):
                raise
    data = _read_bundle(Path(what))
    root = root or default_root(project)
    if not zipped:
        from folkmoot.cli.erasure import receipts

        if receipt := receipts.read(data):
            return receipts.report(receipt, root, project, person, json=json)
    if person is not None:
        remedy = "--subject goes with the file that `folkmoot erase -o` wrote."
        raise FolkmootError(Code.INVALID_INPUT, f"{what} is no receipt", remedy)
    if not against and (proof := contracts.read(data)):
        return contracts.report(proof, root, json=json)
    if against or certificates.read(Path(what), data):
        files = {Path(what): data} | ({against: _read_bundle(against)} if against else {})
        return await certificates.judge(files, root, _keeper(project, root), json=json)
    try:
        verdict = verify_bundle(data, root, note)
    except FolkmootError as error:
        raise FolkmootError(error.code, f"{what}: {error.message}", error.remedy) from None
    _report(verdict, json=json, in_full=True)
    return 0 if verdict.holds else FAILED


def _is_zip(name: str) -> bool:
    with contextlib.suppress(OSError):
        if Path(name).is_file():
            with Path(name).open("rb") as file:
                return file.read(2) == b"PK"
    return False


def _could_be_file(name: str) -> bool:
    return name.lower().endswith((".zip", ".json")) or os.path.lexists(name)


def _read_bundle(path: Path) -> bytes:
    if path.is_dir():
        raise FolkmootError(Code.INVALID_INPUT, f"{path} is a folder", "Name the zip, or zip it.")
    with path.open("rb") as file:
        return file.read(bundle_zip.MAX_BYTES + 1)


def default_root(project: Callable[[], Project]) -> bytes:
    try:
        return read_root(str(root_file(project())))
    except FolkmootError:
        raise FolkmootError(
            Code.INVALID_INPUT,
            "there is no project here whose root could be trusted",
            "Give the root's key with --trust. Its keeper prints it with `folkmoot keys root`.",
        ) from None


def _keeper(project: Callable[[], Project], root: bytes) -> Project | None:
    """The project here, if it is the one whose root that is."""
    with contextlib.suppress(FolkmootError):
        if default_root(project) == root and not project().grant_file.exists():
            return project()
    return None


async def _verify_tasks(
    project: Project, task: str | None, root: bytes | None, since: str | None, *, json: bool
) -> int:
    # A bundle's reader never pays for the database and the bus.
    from folkmoot.archive.proofs import verdict_of
    from folkmoot.cli.auditing.record import caught_up, may_grow, record_of

    counts: Counter[str] = Counter()
    all_hold = True
    async with caught_up(project) as (archive, until):
        trusted = root or read_root(str(root_file(project)))
        for each in archive.tasks() if task is None else [record_of(archive, task).task]:
            while may_grow(verdict := verdict_of(archive, each, trusted, since), until):
                await asyncio.sleep(0.1)
            counts[verdict.verdict] += 1
            all_hold &= verdict.holds
            _report(verdict, json=json, in_full=task is not None)
    if task is None:
        say(", ".join(f"{n:,} {verdict}" for verdict, n in counts.items()) or "no tasks")
    return 0 if all_hold else FAILED


def _report(verdict: Verdict, *, json: bool, in_full: bool) -> None:
    if json:
        return show_json(asdict(verdict))
    show(f"{verdict.task}  {summary(verdict)}".strip())
    if not in_full:
        return None
    for number, (name, state) in enumerate(verdict.checks.items(), 1):
        show(f"{number:4}. {state:8} {CHECKS[name]}")
    if len(verdict.equivocators) > 1:
        show(f"Each of these spoke with two voices: {', '.join(verdict.equivocators)}.")
    if trace := verdict.trace:
        shape = "one connected trace" if trace.connected else "a partial trace"
        size = f"{counted(trace.spans, 'span')} in {counted(trace.processes, 'process')}"
        show(f"Unsigned, and no part of the verdict: {shape} of {size}.")
    return None


def summary(verdict: Verdict) -> str:
    if not verdict.holds:
        return f"{verdict.verdict}: {verdict.place}: {verdict.reason}"
    more = f", with {verdict.erased:,} contents erased" if verdict.erased else " and recomputed"
    return (
        f"{verdict.verdict}: {verdict.messages:,} messages and {verdict.entries:,} journal "
        f"entries, signed{more}"
    )
