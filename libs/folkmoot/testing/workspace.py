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

_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]


@contextlib.contextmanager
def workspace(path: str | os.PathLike[str] | None, env: Mapping[str, str]) -> Iterator[Project]:
    """The project, with keys and an archive that last as long as the block."""
    with tempfile.TemporaryDirectory(prefix="folkmoot-") as state, mock.patch.dict(os.environ):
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


@contextlib.contextmanager
def _modules_of(folder: Path) -> Iterator[None]:
    """Set aside other projects' modules that have this one's names, and then forget its own."""
    names = {path.name.removesuffix(".py") for path in folder.iterdir()}

    def namesakes() -> dict[str, ModuleType]:
        return {n: m for n, m in sys.modules.copy().items() if n.partition(".")[0] in names}

    def is_at(home: Path, name: str) -> bool:
        top = sys.modules.get(name.partition(".")[0])
        places = getattr(top, "__path__", None) or [getattr(top, "__file__", None) or ""]
        return any(place and Path(place).resolve().parent == home for place in places)

    def is_foreign(name: str) -> bool:
        top = name.partition(".")[0]
        return (
            ((folder / f"{top}.py").exists() or any((folder / top).glob("*.py")))
            and top not in (*sys.stdlib_module_names, "__main__")
            and not any(is_at(home, name) for home in (folder, *_INSTALLED))
        )

    before = namesakes()
    aside = [name for name in before if is_foreign(name)]
    for name in aside:
        del sys.modules[name]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in [name for name in namesakes() if is_at(folder, name)]:
            del sys.modules[name]
        sys.modules.update(before)
