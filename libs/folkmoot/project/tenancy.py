"""Being one tenant of a NATS deployment that somebody else administers."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

import nkeys

from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import REGISTRAR

_MAX_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class Tenancy:
    signing_key: str = field(repr=False)
    """The seed of one of their operator's signing keys."""
    system_login: str = field(repr=False)
    """A credentials file of their system account."""
    storage: int
    """The most that the platform's streams may take of their disks, or -1."""

    @classmethod
    def read(cls, signing_key: Path, system_login: Path, storage: int) -> "Tenancy":
        seed = _seed(signing_key, "SO", "an operator's signing key")
        user = _seed(system_login, "SU", "a user's seed")
        if not (jwt := re.search(r"eyJ[\w-]+\.[\w-]+\.[\w-]+", _text(system_login))):
            raise _lacks(system_login, "a user's JWT")
        login = (
            f"-----BEGIN NATS USER JWT-----\n{jwt[0]}\n------END NATS USER JWT------\n\n"
            f"-----BEGIN USER NKEY SEED-----\n{user}\n------END USER NKEY SEED------\n"
        )
        return cls(seed, login, storage)

    def save(self, project: Project) -> None:
        files.save(_file(project), asdict(self), secret=True)


def tenancy_of(project: Project) -> Tenancy | None:
    saved = files.load(_file(project))
    return Tenancy(**saved) if saved else None


def _file(project: Project) -> Path:
    return key_folder(project, REGISTRAR) / "tenancy.json"


def _seed(path: Path, prefix: str, what: str) -> str:
    if not (found := re.search(rf"\b{prefix}[A-Z2-7]{{56}}\b", _text(path))):
        raise _lacks(path, what)
    try:
        nkeys.from_seed(found[0].encode())
    except (nkeys.NkeysError, ValueError):
        raise _lacks(path, what) from None
    return found[0]


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return files.text_of(file.read(_MAX_BYTES), errors="replace")


def _lacks(path: Path, what: str) -> FolkmootError:
    remedy = "Ask NATS's administrator for an operator signing key's seed, and a .creds file."
    return FolkmootError(Code.INVALID_INPUT, f"{path} does not hold {what}", remedy)
