"""A bundle's container: a zip of JSON files. It may come from a stranger, or be zipped anew."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import NoReturn

from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

MAX_BYTES = 256 * 1024 * 1024
"""Of the zip, and of each file in it once unpacked."""
MAX_MEMBERS = 64
MAX_VALUES = 10_000_000
MAX_DEPTH = 128

_LISTED, _STORED = b"PK\1\2", b"PK\3\4"
"""The marks of a member: in the directory, and before its data."""
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError)
_AS_EXPORTED = "Ask for the file as `folkmoot export` wrote it."


def zipped(documents: Mapping[str, Json]) -> bytes:
    """Equal documents give equal bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, document in documents.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
            archive.writestr(member, text, zipfile.ZIP_DEFLATED)
    return file.getvalue()


class Zip:
    """Its files, by their names within whichever one folder holds them."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise _too_large(f"it is over {MAX_BYTES:,} bytes")
        if max(data.count(_LISTED), data.count(_STORED)) > MAX_MEMBERS:  # Before any is parsed.
            raise _too_large(f"it holds more than {MAX_MEMBERS} files")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise refusal("it is no zip file, or is cut short") from None
        if set(_stored_json(data)) - {member.header_offset for member in self._zip.infolist()}:
            raise refusal("it holds a file that its directory does not list")
        self._members: dict[str, zipfile.ZipInfo] = {}
        folders = set()
        for member in self._zip.infolist():
            *folder, name = member.filename.replace("\\", "/").split("/")
            if not name or name in _LITTER or name.startswith("._"):
                continue
            if name.casefold() in self._members:
                raise refusal(f"it holds {name[:64]!r} twice")
            self._members[name.casefold()] = member
            folders.add(tuple(folder))
        if len(folders) > 1:
            raise refusal("its files are in more than one folder")
        self.names = set(self._members)

    def read(self, name: str) -> Json:
        """Raises MALFORMED for what is no JSON, and another code for what is not to be read."""
        member = self._members[name]
        if member.file_size > MAX_BYTES:
            raise _too_large(f"{name} unpacks to more than {MAX_BYTES:,} bytes")
        if member.flag_bits & 1:
            raise refusal(f"{name} has a password")
        # The other methods unpack whole, whatever size the file claims.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise refusal(f"{name} is compressed by another method than deflate")
        try:
            with self._zip.open(member) as file:
                data = file.read(member.file_size)
        except _DAMAGE:
            raise FolkmootError(Code.MALFORMED, "it is damaged, and does not unpack") from None
        return _parsed(name, data)


def _stored_json(data: bytes) -> Iterator[int]:
    """Where JSON files begin. Some programs unpack these, and never look at the directory."""
    for mark in re.finditer(_STORED, data):
        at = mark.start()
        length = int.from_bytes(data[at + 26 : at + 28], "little")
        if data[at + 30 : at + 30 + length].lower().endswith(b".json"):
            yield at


def _parsed(name: str, data: bytes) -> Json:
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise _too_large(f"{name} holds more than {MAX_VALUES:,} values")
    try:
        document = json.loads(data, object_pairs_hook=_object, parse_constant=_not_json)
        if not nests_deeper(document, MAX_DEPTH):
            return document
    except ValueError as error:
        raise FolkmootError(Code.MALFORMED, f"it is not JSON: {error}") from None
    except RecursionError:
        pass
    raise _too_large(f"{name} is nested more than {MAX_DEPTH} deep")


def nests_deeper(document: Json, limit: int) -> bool:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(level)


def _object(pairs: list[tuple[str, Json]]) -> Json:
    """Of a key that is given twice, a person would read the first, and a program the last."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("an object has a key twice")
    return fields


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def refusal(why: str, remedy: str = _AS_EXPORTED) -> FolkmootError:
    return FolkmootError(Code.INVALID_INPUT, why, remedy)


def _too_large(why: str) -> FolkmootError:
    return FolkmootError(Code.TOO_LARGE, f"{why}, which is a bundle's limit")
