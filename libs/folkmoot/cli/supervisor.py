"""Keeps child processes running, and leaves none behind."""

import asyncio
import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from folkmoot.cli.readiness import READY_FD, await_report
from folkmoot.cli.terminal import say
from folkmoot.wire.errors import Code, FolkmootError

_STOP_SECONDS = 15
"""Longer than a service lets running skills finish."""
_LONGEST_PAUSE = 10
_PR_SET_PDEATHSIG = 1


@dataclass(eq=False)
class Child:
    name: str
    command: Sequence[str]
    log: Path
    environment: Mapping[str, str]
    reports: bool = True
    """Whether it says when it is ready."""
    keep_fds: Sequence[int] = ()
    state: str = "starting"
    process: asyncio.subprocess.Process | None = None
    ready: asyncio.Event = field(default_factory=asyncio.Event)

    async def keep_running(self, changed: Callable[[], None]) -> None:
        """Restart it whenever it ends. If it ends before it was ever ready, raise why."""
        pause = 0.0
        while True:
            began, failure = time.monotonic(), None
            try:
                await self._start(changed)
            except FolkmootError as error:
                failure = error
            assert self.process
            ending = await self.process.wait()
            self._signal(signal.SIGKILL)  # Whatever it started itself.
            how = f"was killed by signal {-ending}" if ending < 0 else f"exited with {ending}"
            if not self.ready.is_set():
                raise self._never_ready(failure, how)
            say(f"{self.name} {how}; restarting it. Its log is {self.log}")
            self.state = "restarting"
            changed()
            steady = time.monotonic() - began > _LONGEST_PAUSE
            pause = 0.1 if steady else min(2 * pause + 0.1, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def stop(self) -> None:
        if self.process and self.process.returncode is None:
            self._signal(signal.SIGTERM)
            self._signal(signal.SIGCONT)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(
                    self.process.wait(), _STOP_SECONDS if self.ready.is_set() else 1
                )
            self._signal(signal.SIGKILL)
            await self.process.wait()

    async def _start(self, changed: Callable[[], None]) -> None:
        listening, reporting = os.pipe()
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**self.environment, READY_FD: str(reporting)},
                pass_fds=[*self.keep_fds, *([reporting] if self.reports else [])],
                start_new_session=True,  # Ctrl-C reaches only the supervisor, which keeps order.
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
            )
        os.close(reporting)
        self.state = "starting"
        changed()
        reported = await await_report(listening)
        if reported or not self.reports:
            self.state = "running"
            changed()
        if reported:
            self.ready.set()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self.process:
                os.killpg(self.process.pid, number)

    def _never_ready(self, failure: FolkmootError | None, how: str) -> FolkmootError:
        if failure:
            message = f"{self.name} cannot start: {failure.message}"
            return FolkmootError(failure.code, message, failure.remedy)
        last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return FolkmootError(
            Code.BAD_CONFIG, f"{self.name} {how} as it started: {last}", f"Its log is {self.log}"
        )


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
