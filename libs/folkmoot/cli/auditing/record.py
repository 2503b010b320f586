"""How commands come by the record, with or without a running stack."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from folkmoot.archive.store import Archive
from folkmoot.audit.history import INCOMPLETE
from folkmoot.audit.record import Record
from folkmoot.audit.verifier import Verdict
from folkmoot.bus.streams import journal_streams
from folkmoot.cli.operating.runstate import RunState
from folkmoot.host.member import join
from folkmoot.project.archive import open_archive
from folkmoot.project.folder import Project
from folkmoot.wire import subjects
from folkmoot.wire.errors import Code, FolkmootError

_STALLED_SECONDS = 15
_STRAGGLER_SECONDS = 2
"""How long to wait for a task's last spans, and the last entries of the agents that lost."""


@contextlib.asynccontextmanager
async def caught_up(project: Project) -> AsyncIterator[tuple[Archive, float]]:
    """The archive, and the `time.monotonic()` at which to stop expecting more of ended tasks."""
    with open_archive(project) as archive:
        yield archive, await catch_up(project, archive)


async def catch_up(project: Project, archive: Archive) -> float:
    """Wait for the archive to have all that the bus has now. Return when to stop expecting more."""
    ends = await _ends(project)
    behind, moved_at = 0, time.monotonic()
    while lag := sum(max(0, end - archive.cursor(stream)) for stream, end in ends.items()):
        if lag != behind:
            behind, moved_at = lag, time.monotonic()
        if time.monotonic() - moved_at > _STALLED_SECONDS:
            raise FolkmootError(
                Code.UNREACHABLE,
                f"the auditor is {lag:,} items behind, and is not catching up",
                "See whether it is running with `folkmoot status`.",
            )
        await asyncio.sleep(0.05)
    return time.monotonic() + _STRAGGLER_SECONDS if ends else 0


def record_of(archive: Archive, task: str) -> Record:
    record = archive.record(task) if task and task.isprintable() else None
    if not (record and (record.messages or record.entries)):
        from folkmoot.host.caller import unknown_task  # A search should not load the flow engine.

        raise unknown_task(task)
    return record


async def _ends(project: Project) -> dict[str, int]:
    """Of the streams that are archived, or nothing if the stack is down."""
    restarting = 10 if RunState(project).load() else 0  # Its NATS may be away for a moment.
    try:
        async with join(project, subjects.OPERATOR, patience=10, wait=restarting) as member:
            streams = [subjects.MESSAGES, subjects.SPANS, *await journal_streams(member.bus)]
            ends = await asyncio.gather(*map(member.bus.end_of, streams))
    except FolkmootError as error:
        if error.code != Code.UNREACHABLE:
            raise
        return {}
    return dict(zip(streams, ends, strict=True))


def may_grow(verdict: Verdict, until: float) -> bool:
    """A task's last spans, and the last entries of the agents that lost, may still be coming."""
    lacking = verdict.verdict == INCOMPLETE or bool(verdict.trace and not verdict.trace.connected)
    return lacking and time.monotonic() < until
