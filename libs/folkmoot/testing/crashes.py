"""Kills whoever makes a chosen append to a journal."""

import asyncio
import contextlib
from collections.abc import Iterator

from folkmoot.testing.resident import running_resident
from folkmoot.wire import subjects


class Tripwires:
    """Appends are counted from 1, over all journals. Each wire trips once."""

    def __init__(self) -> None:
        self.appends = 0
        self.before: set[int] = set()
        self.after: set[int] = set()

    @contextlib.contextmanager
    def watch(self, stream: str) -> Iterator[None]:
        if not stream.startswith(subjects.journal_stream("")):
            yield
            return
        _trip(self.before, self.appends + 1)
        yield
        self.appends += 1
        _trip(self.after, self.appends)


def _trip(wires: set[int], append: int) -> None:
    if append in wires and (writer := running_resident()):
        wires.remove(append)
        writer.kill()
        raise asyncio.CancelledError
