"""The archive as the auditor's event loop uses it."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from folkmoot.archive.moving import copy
from folkmoot.archive.writer import Batch, Writer
from folkmoot.host.process import Process
from folkmoot.project.archive import archive_location
from folkmoot.project.keys import Keys, load_keys
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_LONGEST_PAUSE_SECONDS = 5.0
_GATHERING_SECONDS = 0.1


@dataclass(slots=True)
class _Commit:
    advances: list[tuple[str, int, Callable[[Batch], None]]] = field(default_factory=list)
    done: bool = False


class Scribe:
    def __init__(self, writer: Writer, thread: Executor | None) -> None:
        self.writer = writer
        self.archive = writer.archive
        self._thread = thread
        self._next = _Commit()
        self._turn = asyncio.Lock()

    @classmethod
    @contextlib.contextmanager
    def open(cls, process: Process) -> Iterator["Scribe"]:
        """A Sandbox never touches the project's real archive, and must see all work in its loop."""
        project, keys = process.project, load_keys(process.project, process.name)
        location = archive_location(project) if process.alone else project.archive
        with (
            Writer.open(location, keys.root, keys.signer.key) as writer,
            ThreadPoolExecutor(1, "archive") as thread,
        ):
            if location != project.archive and project.archive.exists():
                _move(project.archive, writer, keys)
            yield cls(writer, thread if process.alone else None)

    async def do(self, call: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Tried again for as long as the database is away, so it must be safe to repeat."""
        pause, loop = 0.1, asyncio.get_running_loop()
        while True:
            try:
                if self._thread is None:
                    return call(*arguments)
                return await loop.run_in_executor(self._thread, call, *arguments)
            except FolkmootError as error:
                if error.code != Code.UNREACHABLE:
                    raise
                log.warning("%s; trying again", error.message)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def cursor(self, name: str) -> int:
        return await self.do(self.archive.cursor, name)

    async def advance(
        self, name: str, position: int, fill: Callable[[Batch], None] = lambda _: None
    ) -> None:
        """Move a cursor, and store with it whatever `fill` adds.

        Those who come together share one transaction, which the first to get its turn writes.
        """
        commit = self._next
        commit.advances.append((name, position, fill))
        async with self._turn:
            if commit.done:
                return
            if self._thread:
                await asyncio.sleep(_GATHERING_SECONDS)
            if commit is self._next:
                self._next = _Commit()
            await self.do(self._write, commit)
            commit.done = True

    def _write(self, commit: _Commit) -> None:
        with self.writer.transaction() as transaction:
            for name, position, fill in commit.advances:
                fill(transaction.advance(name, position))


def _move(file: Path, to: Writer, keys: Keys) -> None:
    """The log goes on in PostgreSQL, so that the checkpoints which were published still hold."""
    with Writer.open(file, keys.root, keys.signer.key) as old:
        copy(old.archive, to.archive)
    kept = file.rename(file.with_suffix(".moved"))
    log.warning(
        "the archive has moved to %s; delete %s, which no erasure reaches",
        to.archive.database.name,
        kept,
    )
