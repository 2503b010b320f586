"""Lends this process to a project, and takes it back as it was."""

import contextlib
import importlib
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from unittest import mock

from folkmoot.project.folder import Project

_INSTALLED = {Path(sysconfig.get_path(kind)).resolve() for kind in ("purelib", "platlib")}


@contextlib.contextmanager
def workspace(path: str | os.PathLike[str] | None, env: Mapping[str, str]) -> Iterator[Project]:
    """The project, with keys and an archive that last as long as the block."""
    with (
        tempfile.TemporaryDirectory(prefix="folkmoot-", dir=_scratch()) as state,
        mock.patch.dict(os.environ),
    ):
        os.environ.pop("OTEL_EXPORTER_OTLP_ENDPOINT", None)
        os.environ.update({"FOLKMOOT_CALLER_DIR": str(Path.cwd()), **env, "FOLKMOOT_STATE": state})
        project = Project(path)
        with (
            contextlib.chdir(project.folder),
            mock.patch.object(sys, "path", [str(project.folder), *sys.path]),
            mock.patch.object(sys, "dont_write_bytecode", True),
            _modules_of(project.folder),
        ):
            yield project


def _scratch() -> str | None:
    """In memory if possible: syncing keys to a disk takes longer than all else in a start."""
    return "/dev/shm" if "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK) else None


@contextlib.contextmanager
def _modules_of(folder: Path) -> Iterator[None]:
    """Set aside other projects' modules that have this one's names, and then forget its own."""
    files = [*folder.glob("*.py"), *(file.parent for file in folder.glob("*/*.py"))]
    names = {file.stem for file in files} - {*sys.stdlib_module_names, "__main__"}
    before = {name: _family(name) for name in names}
    for family in before.values():
        if _homes(family) - {folder, *_INSTALLED}:
            _forget(family)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in names:
            if not _homes(family := _family(name)) & _INSTALLED:
                _forget(family)
            sys.modules.update(before[name])


def _family(top: str) -> dict[str, ModuleType]:
    """A module that is imported, and those below it."""
    return {n: module for n, module in sys.modules.copy().items() if n.partition(".")[0] == top}


def _homes(family: Mapping[str, ModuleType]) -> set[Path]:
    """The folders of `sys.path` that these were found in."""
    files = {name: getattr(module, "__file__", None) for name, module in family.items()}
    return {
        Path(file).parents[name.count(".") + (Path(file).stem == "__init__")].resolve()
        for name, file in files.items()
        if file
    }


def _forget(family: Mapping[str, ModuleType]) -> None:
    for name in family:
        del sys.modules[name]
