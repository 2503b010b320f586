"""A task's record, for the commands that ask about it."""

import asyncio
import contextlib
from collections.abc import Iterator

from folkmoot.archive.store import Archive
from folkmoot.audit.history import Fault
from folkmoot.audit.record import Record
from folkmoot.audit.verifier import verify
from folkmoot.cli.auditing.record import caught_up, may_grow, record_of
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.wire.errors import Code, FolkmootError


async def settled_records(project: Project, *tasks: str) -> tuple[bytes, list[Record]]:
    """The root's key, and each task's record once its last entries and spans have come."""
    async with caught_up(project) as (archive, until):
        root = load_root(root_file(project))
        return root, [await _settled(archive, task, root, until) for task in tasks]


@contextlib.contextmanager
def unsound(task: str) -> Iterator[None]:
    """Tell of a fault in a record as of any other failure."""
    try:
        yield
    except Fault as fault:
        message = f"the record of {task} is {fault.verdict}: {fault}"
        raise FolkmootError(Code.MALFORMED, message) from None


async def _settled(archive: Archive, task: str, root: bytes, until: float) -> Record:
    while True:
        record = record_of(archive, task)
        if not may_grow(verify(record, root), until):
            return record
        await asyncio.sleep(0.1)
