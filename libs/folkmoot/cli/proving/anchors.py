"""What a verifier is told to trust: a root's key and a checkpoint, however they were saved."""

import contextlib
import os
import re
from pathlib import Path

from folkmoot.audit.checkpoint import MAX_NOTE, Checkpoint
from folkmoot.project.files import text_of
from folkmoot.wire.content import decode
from folkmoot.wire.errors import Code, FolkmootError

_KEY = re.compile("[0-9a-fA-F]{64}")


def read_root(given: str) -> bytes:
    """From the key in hex, or from a file of it such as `root.pub`."""
    from_file = os.path.lexists(given) and not _KEY.fullmatch(given)
    text = _read(Path(given), "root") if from_file else given.strip()
    if not _KEY.fullmatch(text):
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{given} {'does not hold' if from_file else 'is neither a file nor'} a root's key",
            "Give the 64 digits that `folkmoot keys root` prints, or a copy of .folkmoot/root.pub.",
        )
    return bytes.fromhex(text)


def read_checkpoint(path: Path) -> str:
    note = "".join(f"{line.strip()}\n" for line in _read(path, "checkpoint").splitlines())
    try:
        Checkpoint.claimed(note)
    except FolkmootError:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{path} is no signed checkpoint",
            "Save all that `folkmoot checkpoint` prints, as UTF-8.",
        ) from None
    return note


def _read(path: Path, field: str) -> str:
    """A file's text, or that field of it if it was printed with --json."""
    with path.open("rb") as file:
        data = file.read(2 * MAX_NOTE)
    text = text_of(data, errors="replace")
    with contextlib.suppress(FolkmootError, KeyError, TypeError):
        text = str(decode(text.encode())[field])
    return text.strip()
