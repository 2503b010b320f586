"""A backup's format: a zip whose members are not compressed, so none is larger than it seems."""

import contextlib
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

from pydantic import BaseModel, Field, ValidationError, field_validator

from folkmoot.bus.cut import Item, read_items
from folkmoot.wire.content import Json, decode
from folkmoot.wire.errors import Code, FolkmootError

FORMAT, VERSION = "folkmoot-backup", 1
MANIFEST, CONFIG, ARCHIVE, STATE = "manifest.json", "folkmoot.yaml", "archive.db", "state/"
NOT_COPIED = ("archive", "logs", "nats", "ports.json", "replaced", "restoring", "run")
"""Of the state folder. All else there is taken for keys."""

MAX_SMALL_BYTES = 16 * 1024 * 1024
"""Of the manifest, the configuration and each file of the state folder."""
MAX_GAPS = 1_000_000

_NAME = r"^[\w-]{1,128}$"
_PART = re.compile(r"(?!\.)[^\\\x00-\x1f]{1,255}")
_SUBJECT = re.compile(r"(?!\$JS|\$SYS|_|[*>])[!-~]{1,1000}")
_UNIQUE = re.compile(r"[ -~]{0,1000}")
_Position = Annotated[int, Field(ge=0, lt=2**63)]


class Stream(BaseModel, strict=True):
    caller: Annotated[str, Field(pattern=_NAME)] | None
    """The outside caller in whose account it is, if it is not the platform's."""
    name: Annotated[str, Field(pattern=_NAME)]
    config: dict[str, Json]
    state: dict[str, Json]
    after: _Position
    """Its snapshot reaches this far at least."""
    end: _Position

    @field_validator("config")
    @classmethod
    def _self_contained(cls, config: dict[str, Json]) -> dict[str, Json]:
        subjects = config.get("subjects")
        ours = isinstance(subjects, list) and all(_SUBJECT.fullmatch(str(s)) for s in subjects)
        if not ours or any(
            map(config.get, ("mirror", "sources", "republish", "subject_transform"))
        ):
            raise ValueError("it reaches beyond a stream's own subjects")
        return config

    def member(self, kind: str) -> str:
        return member_of(self.caller, self.name, kind)


def member_of(caller: str | None, stream: str, kind: str) -> str:
    return f"streams/{caller or '_'}/{stream}.{kind}"


class Manifest(BaseModel, strict=True):
    format: str = FORMAT
    version: int = VERSION
    taken: _Position
    root: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    keys: bool
    streams: list[Stream]


class Backup:
    """A file that has been read through once, and found whole."""

    def __init__(self, zipped: zipfile.ZipFile, size: int) -> None:
        self.size = size
        self._zip = zipped
        members = {each.filename: each for each in zipped.infolist()}
        if any(each.compress_type or each.flag_bits & 1 for each in members.values()):
            raise ValueError("it has been compressed or encrypted")
        if sum(each.file_size for each in members.values()) > size:
            raise ValueError("it claims more bytes than it has")
        self.manifest = _manifest(self.read(MANIFEST))
        self.files = [name.removeprefix(STATE) for name in members if name.startswith(STATE)]
        for name in self.files:
            parts = name.split("/")
            folders = {STATE + "/".join(parts[:n]) for n in range(len(parts))}
            odd = len(parts) > 8 or not all(map(_PART.fullmatch, parts)) or members.keys() & folders
            if odd or parts[0].lower() in NOT_COPIED:
                raise ValueError(f"{name[:100]!r} is no place for a key")
            self.read(STATE + name)
        self.read(CONFIG)
        for name in (ARCHIVE, *(stream.member("snapshot") for stream in self.manifest.streams)):
            with self.open(name) as member:
                while member.read(1024 * 1024):  # At its end, the checksum is compared.
                    pass
        for stream in self.manifest.streams:
            self._check(stream)

    def open(self, name: str) -> IO[bytes]:
        try:
            return self._zip.open(name)
        except KeyError:
            raise ValueError(f"it has no {name}") from None

    def read(self, name: str) -> bytes:
        with self.open(name) as member:
            if len(data := member.read(MAX_SMALL_BYTES + 1)) > MAX_SMALL_BYTES:
                raise ValueError(f"{name[:100]!r} is over {MAX_SMALL_BYTES:,} bytes")
        return data

    def extract(self, name: str, to: Path) -> None:
        with self.open(name) as member, to.open("xb") as file:
            shutil.copyfileobj(member, file)

    def tail(self, stream: Stream) -> Iterator[Item]:
        with self.open(stream.member("tail")) as member:
            yield from read_items(member)

    def _check(self, stream: Stream) -> None:
        last, gaps = stream.after, stream.end - stream.after
        for item in self.tail(stream):
            plain = _SUBJECT.fullmatch(item.subject) and _UNIQUE.fullmatch(item.unique)
            if not (plain and last < item.position <= stream.end):
                raise ValueError(f"item {item.position} does not belong in {stream.name}")
            last, gaps = item.position, gaps - 1
        if stream.config.get("name") != stream.name or not 0 <= gaps <= MAX_GAPS:
            raise ValueError(f"{stream.name} is not as the manifest describes it")


@contextlib.contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    with path.open("rb") as file:
        try:
            backup = Backup(zipfile.ZipFile(file), path.stat().st_size)
        except (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, ValueError) as error:
            raise damaged(path, str(error) or "it is cut short") from None
        yield backup


def damaged(path: Path, why: str) -> FolkmootError:
    message = f"{path} is damaged, or is no backup: {why}"
    return FolkmootError(Code.MALFORMED, message, "Name a file that `folkmoot backup` wrote.")


def _manifest(data: bytes) -> Manifest:
    try:
        fields = decode(data)
    except FolkmootError:
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f"its {MANIFEST} is of something else")
    if fields.get("version") != VERSION:
        raise FolkmootError(Code.MALFORMED, "the backup is of a later release", "Upgrade Folkmoot.")
    try:
        return Manifest.model_validate_json(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise ValueError(f"{MANIFEST}: {place}: {fault['msg']}") from None
