"""State files: versioned, private, and written whole or not at all."""

import os
import tempfile
from pathlib import Path

from folkmoot.bus import vault
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.errors import Code, FolkmootError

VERSION = 1


def write_private(path: Path, data: bytes, *, secret: bool = False) -> None:
    """A `secret` is encrypted, if there is a passphrase."""
    kept = vault.sealed(data) if secret else data
    same_form = path.is_file() and vault.is_sealed(path.read_bytes()) == vault.is_sealed(kept)
    if same_form and vault.read(path) == data:
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(kept)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    except OSError:
        Path(draft).unlink()
        raise


def save(path: Path, fields: dict[str, Json], *, secret: bool = False) -> None:
    write_private(path, encode({"version": VERSION, **fields}) + b"\n", secret=secret)


def load(path: Path) -> dict[str, Json] | None:
    """None if there is no such file."""
    try:
        data = vault.read(path)
    except FileNotFoundError:
        return None
    try:
        fields = decode(data)
    except FolkmootError:
        fields = None
    if not isinstance(fields, dict) or "version" not in fields:
        raise FolkmootError(Code.BAD_CONFIG, f"{path} is damaged", "Restore it from a backup.")
    if fields.pop("version") != VERSION:
        raise FolkmootError(Code.BAD_CONFIG, f"{path} is of a later release", "Upgrade Folkmoot.")
    return fields


def text_of(data: bytes, errors: str = "strict") -> str:
    """Of a file that a person saved. PowerShell redirects in UTF-16, and Notepad adds a BOM."""
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors)
