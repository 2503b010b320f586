"""`apply` and `up --reload`: how a supervisor learns that the project has changed.

`apply` leaves a request in a folder, and the supervisor puts its answer beside it.
"""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.terminal import BAD_INPUT, say, show_json
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.wire.errors import FolkmootError

_LOOK_SECONDS = 0.3
_NOT_SOURCE = ("__pycache__", "node_modules")


def apply(project: Project, *, json: bool) -> int:
    run = RunState(project)
    if run.load() is None:
        raise project.never_started()
    request = _folder(project) / f"{os.urandom(8).hex()}.request"
    files.save(request, {})
    try:
        while (answer := files.load(request.with_suffix(".answer"))) is None:
            if run.load() is None:
                raise project.never_started()
            time.sleep(0.05)
    finally:
        request.unlink(missing_ok=True)
        request.with_suffix(".answer").unlink(missing_ok=True)
    _tell(answer["errors"])
    if json:
        show_json({"applied": not answer["errors"], **answer})
    return BAD_INPUT if answer["errors"] else 0


class Changes:
    def __init__(self, project: Project, *, reload: bool) -> None:
        self._project = project
        self._reload = reload
        self._applied = self._sources()

    async def serve(self, apply: Callable[[], Awaitable[Sequence[FolkmootError]]]) -> None:
        """`apply` returns why it changed nothing, if it did not."""
        seen = self._applied
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            before, seen = seen, self._sources()
            requests = list(_folder(self._project).glob("*.request"))
            # An editor saves in several steps, so an edit counts once the files are still.
            if requests or before == seen != self._applied:
                self._applied = seen
                errors = [str(error) for error in await apply()]
                _tell(errors)
                for request in filter(Path.exists, requests):
                    request.unlink(missing_ok=True)
                    files.save(request.with_suffix(".answer"), {"errors": errors})

    def _sources(self) -> dict[Path, tuple[int, int]]:
        if not self._reload:
            return {}
        paths, stamps = [self._project.file], {}
        for folder, folders, names in os.walk(self._project.folder):
            folders[:] = [each for each in folders if _holds_source(Path(folder, each))]
            paths += [Path(folder, name) for name in names if name.endswith(".py")]
        for path in paths:
            with contextlib.suppress(OSError):
                stat = path.stat()
                stamps[path] = stat.st_mtime_ns, stat.st_size
        return stamps


def _holds_source(folder: Path) -> bool:
    hidden = folder.name.startswith(".") or folder.name in _NOT_SOURCE
    return not (hidden or os.access(folder / "pyvenv.cfg", os.F_OK))


def _folder(project: Project) -> Path:
    return project.state / "run" / "changes"


def _tell(errors: Sequence[str]) -> None:
    for error in errors:
        say(f"error: {error}")
    say("not applied; the stack goes on as it was" if errors else "applied")
