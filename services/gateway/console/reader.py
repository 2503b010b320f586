"""Reads the record without holding up the gateway's loop."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from folkmoot.archive.store import Archive
from folkmoot.project.archive import open_archive
from folkmoot.project.folder import Project
from folkmoot.wire.errors import Code, FolkmootError

T = TypeVar("T")
Given = TypeVarTuple("Given")

PROCESSES = 2
STUDY_SECONDS = 120


class Reader:
    def __init__(self, project: Project, archive: Archive) -> None:
        self._project = Project(project.file)  # Without its parsed settings, it is quick to send.
        self._archive = archive
        self._processes = CapacityLimiter(PROCESSES)

    @classmethod
    @contextlib.contextmanager
    def open(cls, project: Project) -> Iterator["Reader"]:
        with open_archive(project) as archive:
            yield cls(project, archive)

    async def look_up(self, find: Callable[[Archive, *Given], T], *given: *Given) -> T:
        """A look-up mostly waits for the database, so a thread will do."""
        return await asyncio.to_thread(find, self._archive, *given)

    async def study(self, work: Callable[[Project, *Given], bytes], *given: *Given) -> bytes:
        """Checking or replaying a task would hold the interpreter, so it gets a process."""
        try:
            async with asyncio.timeout(STUDY_SECONDS):
                return await to_process.run_sync(
                    work, self._project, *given, cancellable=True, limiter=self._processes
                )
        except (TimeoutError, BrokenWorkerProcess):
            raise FolkmootError(
                Code.UNREACHABLE,
                "the gateway could not finish reading this task",
                "`folkmoot explain`, `verify` and `blame` have no time limit.",
            ) from None
