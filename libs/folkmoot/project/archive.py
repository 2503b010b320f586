"""Where a project's archive is."""

import contextlib
import os
from pathlib import Path

from folkmoot.archive.store import Archive
from folkmoot.project.folder import MAX_CONFIG_BYTES, Project
from folkmoot.project.keys import operators_only

_SECTION = ("services", "auditor")


def open_archive(project: Project) -> contextlib.AbstractContextManager[Archive]:
    return Archive.open(archive_location(project))


def archive_location(project: Project) -> Path | str:
    """A PostgreSQL URL, or the SQLite file. Mistakes in other settings do not hide the record."""
    if project.grant_file.exists():
        raise operators_only(
            "read the record",
            "Ask the operator for the file that `folkmoot contract` or `folkmoot export` writes, "
            "and check it here with `folkmoot verify FILE`.",
        )
    return _configured(project) or os.environ.get("FOLKMOOT_ARCHIVE") or project.archive


def _configured(project: Project) -> str:
    if "document" in vars(project):  # A service keeps to the configuration that it began with.
        return project.config.services.auditor.archive
    with project.file.open("rb") as file:
        if b"archive" not in file.read(MAX_CONFIG_BYTES).replace(b"\0", b""):  # UTF-16 too.
            return ""
    document = project.read(tolerant=True)
    for mistake in document.mistakes:
        if mistake.place[:2] in (_SECTION, _SECTION[:1]):
            raise mistake
    return document.config.services.auditor.archive
