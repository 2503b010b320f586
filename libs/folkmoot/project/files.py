"""State files: versioned, private, and written whole or not at all."""

import os
import tempfile
from pathlib import Path

from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.errors import Code, FolkmootError

VERSION = 1


def write_private(path: Path, data: bytes) -> None:
    if path.is_file() and path.read_bytes() == data:
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(data)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def save(path: Path, fields: dict[str, Json]) -> None:
    write_private(path, encode({"version": VERSION, **fields}) + b"\n")


def load(path: Path) -> dict[str, Json] | None:
    """None if there is no such file."""
    try:
        fields = decode(path.read_bytes())
    except FileNotFoundError:
        return None
    except FolkmootError:
        fields = None
    if not isinstance(fields, dict) or "version" not in fields:
        raise FolkmootError(Code.BAD_CONFIG, f"{path} is damaged", "Restore it from a backup.")
    if fields.pop("version") != VERSION:
        raise FolkmootError(Code.BAD_CONFIG, f"{path} is of a later release", "Upgrade Folkmoot.")
    return fields
