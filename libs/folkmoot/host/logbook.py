"""A process's log. Each line that a skill writes names its task, so that erasing can blank it."""

import io
import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

served: ContextVar[str] = ContextVar("served", default="")
"""The task whose skill is running."""

_MARK = re.compile(rb'\[task "(?:[^"\\]|\\.)*"\] ')


def keep_log() -> None:
    """Take over `logging`, standard output and standard error."""
    logging.basicConfig(
        format="%(levelname)s %(name)s: %(message)s", stream=Lines(sys.stderr.buffer)
    )
    sys.stdout = Lines(sys.stdout.buffer)
    sys.stderr = _TasksOnly(sys.stderr.buffer)


class Lines(io.TextIOWrapper):
    """Writes whole lines, each with the time and the task. No two tasks ever share one."""

    def __init__(self, buffer: BinaryIO) -> None:
        self._lock = threading.RLock()
        self._task = self._begun = ""
        super().__init__(buffer, "utf-8", "backslashreplace", write_through=True)

    def write(self, text: str) -> int:
        with self._lock:
            if self._task != served.get():
                self.flush()
            self._task = served.get()
            *whole, self._begun = (self._begun + text).split("\n")
            self._put(whole)
        return len(text)

    def flush(self) -> None:
        with self._lock:
            begun, self._begun = self._begun, ""
            self._put([begun] if begun else [])
            self.buffer.flush()

    def close(self) -> None:
        """The buffer is the process's, and outlives whatever replaces this."""
        self.flush()

    def _put(self, lines: list[str]) -> None:
        if lines:
            now = datetime.now().isoformat(" ", "milliseconds").replace(".", ",")
            head = f"{now} {_mark(self._task)}"
            super().write("".join(f"{head}{line}\n" for line in lines))
            self.buffer.flush()


class _TasksOnly(Lines):
    """What the process itself has to say, such as why it cannot start, is left as it is."""

    def write(self, text: str) -> int:
        if served.get():
            return super().write(text)
        io.TextIOWrapper.write(self, text)
        self.buffer.flush()
        return len(text)


def blank(path: Path, tasks: Iterable[str]) -> None:
    """Overwrite what these tasks wrote. No byte moves, so processes go on appending meanwhile."""
    marks = {_mark(task).encode() for task in tasks}
    with path.open("r+b") as log:
        offset = 0
        for line in log:
            if (found := _MARK.search(line)) and found[0] in marks:
                stars = b"*" * (len(line.removesuffix(b"\n")) - found.end())
                os.pwrite(log.fileno(), stars, offset + found.end())
            offset += len(line)
        os.fsync(log.fileno())


def _mark(task: str) -> str:
    return f"[task {json.dumps(task, ensure_ascii=False)}] " if task else ""
