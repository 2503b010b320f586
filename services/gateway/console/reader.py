"""Reads the record without holding up the gateway's loop."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from folkmoot.archive.store import Archive
from folkmoot.project.archive import archive_location
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY

from .studies import Source

T = TypeVar("T")
Given = TypeVarTuple("Given")

PROCESSES = 2
STUDY_SECONDS = 120


class Reader:
    def __init__(self, source: Source, archive: Archive) -> None:
        self._source = source
        self._archive = archive
        self._processes = CapacityLimiter(PROCESSES)

    @classmethod
    @contextlib.contextmanager
    def open(cls, project: Project) -> Iterator["Reader"]:
        location = archive_location(project)
        with Archive.open(location) as archive:
            yield cls(Source(location, load_keys(project, GATEWAY).root), archive)

    async def look_up(self, find: Callable[[Archive, *Given], T], *given: *Given) -> T:
        """A look-up mostly waits for the database, so a thread will do."""
        return await asyncio.to_thread(find, self._archive, *given)

    async def study(self, work: Callable[[Source, *Given], bytes], *given: *Given) -> bytes:
        """Checking or replaying a task would hold the interpreter, so it gets a process."""
        try:
            async with asyncio.timeout(STUDY_SECONDS):
                return await to_process.run_sync(
                    work, self._source, *given, cancellable=True, limiter=self._processes
                )
        except (TimeoutError, BrokenWorkerProcess):
            raise FolkmootError(
                Code.UNREACHABLE,
                "the gateway could not finish reading this task",
                "`folkmoot explain`, `verify` and `blame` have no time limit.",
            ) from None
