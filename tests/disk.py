"""Reading the files of a running stack, which come and go meanwhile."""

import contextlib
import os
from pathlib import Path


def contents(folder):
    """The bytes of each file below a folder, by path."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                found[path] = path.read_bytes()
    return found
