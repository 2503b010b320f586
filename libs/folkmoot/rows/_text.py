"""A file of bytes as text, in whichever encoding it was saved."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from folkmoot.rows._limits import KIB, MAX_LINE
from folkmoot.rows._row import unreadable

_CHUNK = 64 * KIB
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
# What other code pages look like when read as cp1252: runs of accents, and signs within words.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4,}|[\x81\x8d\x8f\x90\x9d]"
    rb"|(?<=[a-z])[\x86-\x8c\x8e\x9f\xa1-\xa7\xb1\xb3\xb9\xbf\xd5](?=[a-z])|(?<=[a-z])\x8e"
)


class Text:
    """An open file that can be read from its start any number of times, by one reader at once."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path = path
        encoding = _encoding(path, file)
        # A damaged character becomes a lone surrogate, which spoils only its own row.
        errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        self._stream = io.TextIOWrapper(file, encoding, errors, newline="")

    def close(self) -> None:
        self._stream.close()

    def start(self, length: int) -> str:
        self._stream.seek(0)
        return self._stream.read(length)

    def lines(self) -> Iterator[str]:
        """Each line with its end. One longer than MAX_LINE is cut just past that length."""
        self._stream.seek(0)
        read = partial(self._stream.readline, MAX_LINE + 1)
        while line := read():
            rest = line
            while len(rest) > MAX_LINE and not rest.endswith(("\r", "\n")):
                rest = read()
            yield line


def _encoding(path: Path, file: IO[bytes]) -> str:
    file.seek(0)
    head = file.read(4 * KIB)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(_CONTROL.findall(head)) > max(2, len(head) / 20):
        raise unreadable(path, "the file is not text", "Give CSV, JSON, JSON Lines or xlsx.")

    if _is_utf8(file):
        return "utf-8"
    if _is_western(file):
        return "cp1252"
    # Other code pages cannot be told apart reliably, and a wrong guess garbles every row.
    raise unreadable(
        path,
        "the text's encoding is not UTF-8, UTF-16 or Windows-1252",
        "Save it as UTF-8 (in Excel, as 'CSV UTF-8' or as xlsx).",
    )


def _is_utf8(file: IO[bytes]) -> bool:
    """Whether most of what lies beyond ASCII is sound UTF-8; a few bytes may be damaged."""
    sound = damaged = 0
    for text in codecs.iterdecode(_chunks(file), "utf-8", "replace"):
        lost = text.count("\ufffd")
        damaged += lost
        sound += len(text) - len(text.encode("ascii", "ignore")) - lost
    return sound >= damaged


def _is_western(file: IO[bytes]) -> bool:
    accents = strange = 0
    for chunk in _chunks(file):
        accents += len(chunk) - len(chunk.decode("ascii", "ignore"))
        strange += sum(map(len, _NOT_WESTERN.findall(chunk)))
    return strange < accents / 10


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _CHUNK), b"")
