"""A document of plain text, in whichever encoding it was saved."""

import re
from contextlib import closing
from pathlib import Path

from folkmoot.rows._row import reading, unreadable
from folkmoot.rows._text import Text

MAX_PROSE_BYTES = 16 * 1024 * 1024

_FOREIGN = {b"%PDF-": "a PDF", b"PK\x03\x04": "an Office file or a zip", b"{\\rtf": "rich text"}
_DAMAGED = re.compile("[\ud800-\udfff]")


def read_prose(path: Path) -> str:
    """With \\n for each line's end, and U+FFFD for each damaged character."""
    with reading(path):
        if path.stat().st_size > MAX_PROSE_BYTES:
            raise unreadable(path, f"the file is over {MAX_PROSE_BYTES:,} bytes", "Split it.")
        with path.open("rb") as file:
            head = file.read(8)
            for opening, kind in _FOREIGN.items():
                if head.startswith(opening):
                    raise unreadable(path, f"the file is {kind}", "Save it as plain text.")
            with closing(Text(path, file)) as text:
                return _DAMAGED.sub("\ufffd", re.sub("\r\n?", "\n", text.start(-1)))
