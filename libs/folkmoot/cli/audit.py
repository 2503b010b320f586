"""`explain`, `verify` and `alerts`. They read the archive, with or without a running stack."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from folkmoot.archive.store import Archive
from folkmoot.audit.history import INCOMPLETE, Fault
from folkmoot.audit.record import Record
from folkmoot.audit.trace import Trace
from folkmoot.audit.verifier import VERIFIED, Verdict, verify
from folkmoot.cli.record import caught_up, record_of
from folkmoot.cli.terminal import FAILED, compact, say, show
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.wire.errors import Code, FolkmootError


async def verify_tasks(
    project: Project, task: str | None, trust: Path | None, *, json: bool
) -> int:
    verdicts: Counter[str] = Counter()
    async with caught_up(project) as (archive, until):
        root = load_root(trust or root_file(project))
        for each in archive.tasks() if task is None else [task]:
            verdict = await _settled(archive, each, root, until)
            verdicts[verdict.verdict] += 1
            show(compact(asdict(verdict)) if json else _verdict_line(verdict))
    if task is None:
        say(", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.items()) or "no tasks")
    return FAILED if set(verdicts) - {VERIFIED} else 0


async def settled_records(project: Project, *tasks: str) -> tuple[bytes, list[Record]]:
    """The root's key, and each task's record once its last entries and spans have come."""
    async with caught_up(project) as (archive, until):
        root = load_root(root_file(project))
        for task in tasks:
            await _settled(archive, task, root, until)
        return root, [record_of(archive, task) for task in tasks]


@contextlib.contextmanager
def unsound(task: str) -> Iterator[None]:
    """Tell of a fault in a record as of any other failure."""
    try:
        yield
    except Fault as fault:
        message = f"the record of {task} is {fault.verdict}: {fault}"
        raise FolkmootError(Code.MALFORMED, message) from None


async def list_alerts(project: Project, *, json: bool) -> None:
    async with caught_up(project) as (archive, _):
        for each in archive.refusals():
            line = f"{each.kind}  message {each.position} from {each.agent}: {each.reason}"
            show(compact(asdict(each)) if json else line)


async def _settled(archive: Archive, task: str, root: bytes, until: float) -> Verdict:
    while True:
        verdict = verify(record_of(archive, task), root)
        unsettled = verdict.verdict == INCOMPLETE or (verdict.trace and not verdict.trace.connected)
        if not unsettled or time.monotonic() > until:
            return verdict
        await asyncio.sleep(0.1)


def _verdict_line(verdict: Verdict) -> str:
    if verdict.trace is None:
        return f"{verdict.task}  {verdict.verdict}: {verdict.place}: {verdict.reason}"
    return (
        f"{verdict.task}  {verdict.verdict}: {verdict.messages} messages and {verdict.entries} "
        f"journal entries, signed and recomputed; {_trace_line(verdict.trace)}"
    )


def _trace_line(trace: Trace) -> str:
    shape = "one connected trace" if trace.connected else "a partial trace"
    return f"{shape} of {trace.spans} spans in {trace.processes} processes"
