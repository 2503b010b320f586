"""Whether a project's stack is running, and as which processes. A file lock is the truth."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json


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
            for _ in range(5):  # Someone who only looks holds it for a moment.
                if _try_lock(self.lock_fd, fcntl.LOCK_EX):
                    self.save([], ready=False)
                    yield True
                    return
                time.sleep(0.02)
        yield False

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


def _try_lock(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
