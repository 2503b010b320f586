"""Keeps child processes running, and leaves none behind."""

import asyncio
import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from folkmoot.cli.operating.readiness import READY_FD, await_report
from folkmoot.cli.operating.serve import GRACE, REPLACED
from folkmoot.cli.terminal import say
from folkmoot.host.member import now
from folkmoot.wire.errors import Code, FolkmootError

_TIDYING_SECONDS = 5
"""Beyond what a signal leaves for the work in hand."""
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
    probe: Callable[[], Awaitable[bool]] | None = None
    """How to tell that it is ready, if it does not say."""
    basis: object = None
    """What it was started from. It is replaced when that changes."""
    keep_fds: Sequence[int] = ()
    state: str = "starting"
    health: str | None = None
    """The URL of its probes and metrics."""
    process: asyncio.subprocess.Process | None = None
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    began: int = field(default_factory=now)
    _keeper: asyncio.Task[FolkmootError] | None = None

    def start(self, tasks: asyncio.TaskGroup, changed: Callable[[], None]) -> None:
        self._keeper = tasks.create_task(self._keep_running(changed))

    async def started(self) -> None:
        """Wait until it is ready. If it ends before that, raise why."""
        assert self._keeper
        ready = asyncio.ensure_future(self.ready.wait())
        try:
            await asyncio.wait([ready, self._keeper], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ready.cancel()
        if not self.ready.is_set():
            raise self._keeper.result()

    async def stop(self, number: signal.Signals = signal.SIGTERM) -> None:
        if self._keeper:
            self._keeper.cancel()
        self.state = "stopping"
        if self.process and self.process.returncode is None:
            # The programs that a skill has started would die of a signal that they do not know.
            (self.process.send_signal if number == REPLACED else self.signal)(number)
            self.signal(signal.SIGCONT)
            patience = GRACE[number] + _TIDYING_SECONDS if self.ready.is_set() else 1
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.process.wait(), patience)
            self.signal(signal.SIGKILL)
            await self.process.wait()

    async def _keep_running(self, changed: Callable[[], None]) -> FolkmootError:
        """Restart it whenever it ends, unless it was never ready."""
        pause = 0.0
        while True:
            failure = None
            try:
                await self._start(changed)
            except FolkmootError as error:
                failure = error
            assert self.process
            ending = await self.process.wait()
            self.signal(signal.SIGKILL)  # Whatever it started itself.
            how = f"was killed by signal {-ending}" if ending < 0 else f"exited with {ending}"
            if not self.ready.is_set():
                return self._never_ready(failure, how)
            say(f"{self.name} {how}; restarting it. Its log is {self.log}")
            had_worked, self.state = self.state == "running", "restarting"
            changed()
            pause = 0.3 if had_worked else min(2 * pause + 0.1, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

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
        self.state, self.health = "starting", None
        changed()
        report = await await_report(listening)
        reported, self.health = bool(report), report.health if report else None
        while self.probe and self.process.returncode is None and not reported:
            await asyncio.sleep(0.2)
            reported = await self.probe()
        if reported or not (self.reports or self.probe):
            self.state = "running"
            changed()
        if reported:
            self.ready.set()

    def signal(self, number: int) -> None:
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
