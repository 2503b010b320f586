"""`logs`: what the processes wrote, merged in the order of its time stamps."""

import asyncio
import contextlib
import heapq
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from folkmoot.cli.terminal import show, show_json
from folkmoot.flow.fields import suggest
from folkmoot.host.caller import unknown_task
from folkmoot.project.folder import Project
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import CALLERS

_STAMP = re.compile(r"(?:\[\d+\] )?(\d{4})[-/](\d\d)[-/](\d\d) (\d\d:\d\d:\d\d)[.,](\d{3})")
_JSON_STAMP = re.compile(r'\{"time": "([-\d]{10}T[:.\d]{12}\+00:00)"')
_FOLLOW_SECONDS = 0.2


@dataclass(frozen=True, slots=True, order=True)
class _Line:
    stamp: str
    """Its own, or that of the last line before it that had one."""
    process: str = field(compare=False)
    text: str = field(compare=False)


@dataclass(slots=True)
class _Log:
    path: Path
    offset: int = 0
    stamp: str = ""

    def new_lines(self) -> Iterator[_Line]:
        with self.path.open("rb") as file:
            file.seek(self.offset if self.offset <= self.path.stat().st_size else 0)
            while (data := file.readline()).endswith(b"\n"):
                self.offset, text = file.tell(), data.decode(errors="replace").rstrip()
                if found := _STAMP.match(text):
                    self.stamp = "{}-{}-{} {}.{}".format(*found.groups())
                elif found := _JSON_STAMP.match(text):
                    with contextlib.suppress(ValueError, OverflowError):
                        local = datetime.fromisoformat(found[1]).astimezone()
                        self.stamp = local.replace(tzinfo=None).isoformat(" ", "milliseconds")
                yield _Line(self.stamp, self.path.stem, text.expandtabs())


def logs(project: Project, name: str | None, task: str | None, *, follow: bool, json: bool) -> None:
    if not (names := {path.stem for path in project.logs.glob("*.log")}):
        raise project.never_started()
    if name and name not in names:
        raise FolkmootError(Code.UNKNOWN_NAME, f"there is no log of {name!r}", suggest(name, names))
    wanted = None if task is None else _during(project, task)
    known: dict[Path, _Log] = {}
    while True:
        for path in sorted(project.logs.glob(f"{name or '*'}.log")):
            known.setdefault(path, _Log(path))
        for line in filter(wanted, heapq.merge(*(log.new_lines() for log in known.values()))):
            if json:
                show_json({"process": line.process, "line": line.text})
            else:
                show(line.text if name else f"{line.process} | {line.text}")
        if not follow:
            return
        time.sleep(_FOLLOW_SECONDS)


def _during(project: Project, task: str) -> Callable[[_Line], bool]:
    """Picks what the agents in a task wrote while it ran."""
    from folkmoot.cli.auditing.record import catch_up, record_of
    from folkmoot.project.archive import open_archive

    with open_archive(project) as archive:
        asyncio.run(catch_up(project, archive))
        messages = record_of(archive, task).messages
    if not messages:
        raise unknown_task(task)
    envelopes = [Envelope.FromString(Signed.FromString(data).body) for _, data in messages]
    agents = {each.recipient for each in envelopes}
    ended = any(each.reply and each.recipient in CALLERS for each in envelopes)
    first, last = _stamp(envelopes[0].sent_at), _stamp(max(each.sent_at for each in envelopes))
    return lambda line: (
        line.process in agents and first <= line.stamp and not (ended and line.stamp > last)
    )


def _stamp(milliseconds: int) -> str:
    seconds, rest = divmod(min(milliseconds, 2**47), 1000)
    return f"{datetime.fromtimestamp(seconds)}.{rest:03}"
