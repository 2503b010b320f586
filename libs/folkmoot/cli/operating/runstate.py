"""Whether a project's stack is running, and as which processes. A file lock is the truth."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_LOOK_SECONDS = 30


class RunState:
    lock_fd: int

    def __init__(self, project: Project) -> None:
        self._lock = project.state / "run" / "lock"
        self._status = project.state / "run" / "status.json"

    @contextlib.contextmanager
    def claim(self) -> Iterator[bool]:
        """Become the supervisor, unless there is one."""
        self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock.open("a") as lock:
            self.lock_fd = lock.fileno()
            if claimed := _take_lock(self.lock_fd):
                self.save([], ready=False)
            yield claimed

    def save(self, processes: list[Json], *, ready: bool) -> None:
        files.save(
            self._status, {"supervisor": os.getpid(), "ready": ready, "processes": processes}
        )

    def load(self) -> dict[str, Json] | None:
        """None unless the stack is running."""
        with contextlib.suppress(FileNotFoundError), self._lock.open() as lock:
            if not _try_lock(lock.fileno(), fcntl.LOCK_SH):
                return files.load(self._status)
        return None


def _take_lock(fd: int) -> bool:
    """Whoever only looks shares the lock, and is waited for. A killed supervisor's NATS holds it
    for a moment more."""
    refusals, give_up = 0, time.monotonic() + _LOOK_SECONDS
    while not _try_lock(fd, fcntl.LOCK_EX):
        if time.monotonic() > give_up:
            message = "another command is stuck in looking at this project's stack"
            raise FolkmootError(Code.CONFLICT, message, "Resume or end it.")
        if _try_lock(fd, fcntl.LOCK_SH):
            fcntl.flock(fd, fcntl.LOCK_UN)
        elif (refusals := refusals + 1) == 5:
            return False
        time.sleep(0.02)
    return True


def _try_lock(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
