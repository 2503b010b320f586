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
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from folkmoot.wire.errors import Code, FolkmootError

FORMAT = "FOLKMOOT_LOG_FORMAT"

served: ContextVar[str] = ContextVar("served", default="")
"""The task that is being worked on."""
traced: ContextVar[bytes] = ContextVar("traced", default=b"")
"""The id of its trace."""

_QUOTED = rb'("(?:[^"\\]|\\.)*")'
_MARK = re.compile(
    rb'\[task %b\] |"task": %b, "trace_id": "\w*", "message": "' % (_QUOTED, _QUOTED)
)
"""In either form of a line, what comes right before the words."""


def keep_log(service: str) -> None:
    """Take over `logging`, standard output and standard error."""
    out, err = sys.stdout.buffer, sys.stderr.buffer
    match (os.environ.get(FORMAT) or "text").lower():
        case "text":
            logging.basicConfig(format="%(levelname)s %(name)s: %(message)s", stream=Lines(err))
            sys.stdout, sys.stderr = Lines(out), _TasksOnly(err)
        case "json":
            logging.basicConfig(format="%(message)s", handlers=[_Records(JsonLines(err, service))])
            sys.stdout, sys.stderr = JsonLines(out, service, "stdout"), JsonLines(err, service)
        case other:
            raise FolkmootError(Code.BAD_CONFIG, f"{FORMAT} is {other!r}", "Use text or json.")


class Lines(io.TextIOWrapper):
    """Writes whole lines, each with the time and the task. No two tasks ever share one."""

    def __init__(self, buffer: BinaryIO) -> None:
        self._lock = threading.RLock()
        self._task = self._begun = ""
        self._trace = b""
        super().__init__(buffer, "utf-8", "backslashreplace", write_through=True)

    def write(self, text: str) -> int:
        with self._lock:
            self._take_turn()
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

    def _take_turn(self) -> None:
        if self._task != served.get():
            self.flush()
        self._task, self._trace = served.get(), traced.get()

    def _put(self, lines: list[str]) -> None:
        if lines:
            self._emit("".join(map(self._framed, lines)))

    def _emit(self, text: str) -> None:
        super().write(text)
        self.buffer.flush()

    def _framed(self, line: str) -> str:
        now = datetime.now().isoformat(" ", "milliseconds").replace(".", ",")
        mark = f"[task {_quoted(self._task)}] " if self._task else ""
        return f"{now} {mark}{line}\n"


class JsonLines(Lines):
    """One object a line. The message comes last, where `blank` finds it."""

    def __init__(self, buffer: BinaryIO, service: str, logger: str = "stderr") -> None:
        self._service, self._logger = service, logger
        super().__init__(buffer)

    def record(self, message: str, level: str, logger: str) -> None:
        with self._lock:
            self._take_turn()
            self._emit(self._framed(message, level, logger))

    def _framed(self, line: str, level: str = "info", logger: str = "") -> str:
        fields = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "level": level,
            "service": self._service,
            "logger": logger or self._logger,
            **({"task": self._task, "trace_id": self._trace.hex()} if self._task else {}),
            "message": line,
        }
        return f"{_quoted(fields)}\n"


class _Records(logging.Handler):
    """A record is one object, with its traceback."""

    def __init__(self, lines: JsonLines) -> None:
        super().__init__()
        self._lines = lines

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._lines.record(self.format(record), record.levelname.lower(), record.name)
        except Exception:
            self.handleError(record)


class _TasksOnly(Lines):
    """What the process itself has to say, such as why it cannot start, is left as it is."""

    def write(self, text: str) -> int:
        if served.get():
            return super().write(text)
        self._emit(text)
        return len(text)


def blank(path: Path, tasks: Iterable[str]) -> None:
    """Overwrite what these tasks wrote. No byte moves, so processes go on appending meanwhile."""
    marks = {_quoted(task).encode() for task in tasks}
    with path.open("r+b") as log:
        offset = 0
        for line in log:
            if (found := _MARK.search(line)) and (found[1] or found[2]) in marks:
                words = line[found.end() :].removesuffix(b"\n")
                stars = b"*" * len(words.removesuffix(b'"}') if found[2] else words)
                os.pwrite(log.fileno(), stars, offset + found.end())
            offset += len(line)
        os.fsync(log.fileno())


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
