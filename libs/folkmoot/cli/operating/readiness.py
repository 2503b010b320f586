"""How a process tells whoever started it that it is ready, or why it never will be."""

import asyncio
import contextlib
import os
from dataclasses import dataclass

from folkmoot.wire.content import decode, encode
from folkmoot.wire.envelope import error_as_json, error_from
from folkmoot.wire.errors import FolkmootError

READY_FD = "FOLKMOOT_READY_FD"


@dataclass(frozen=True, slots=True)
class Ready:
    health: str | None
    """The URL of its probes and metrics."""


class Readiness:
    """The child's end of the pipe. With no pipe, as under docker-compose, it tells nobody."""

    def __init__(self) -> None:
        named = os.environ.pop(READY_FD, "")
        self._fd = int(named) if named else None
        self.awaited = self._fd is not None
        if self._fd is not None:
            os.set_inheritable(self._fd, False)

    def report(self, error: FolkmootError | None = None, *, health: str | None = None) -> None:
        said = {"error": error and error_as_json(error), "health": health}
        if self._fd is not None:
            with contextlib.suppress(BrokenPipeError), os.fdopen(self._fd, "wb") as pipe:
                pipe.write(encode(said) + b"\n")
            self._fd = None


async def await_report(fd: int) -> Ready | None:
    """None if the child ends unheard. Its error is raised."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    pipe, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(fd, "rb")
    )
    try:
        line = await reader.readline()
    finally:
        pipe.close()
    if not line:
        return None
    if error := (said := decode(line))["error"]:
        raise error_from(error)
    return Ready(said["health"])
