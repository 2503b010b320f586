"""The gateway's bearer tokens. Only their hashes are kept, one file a caller."""

import secrets
from pathlib import Path

from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder
from folkmoot.wire.content import digest
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY, NAME, PLATFORM


def make_token(project: Project, caller: str) -> str:
    """A caller has one token: this one replaces any before it."""
    if not NAME.fullmatch(caller) or caller in PLATFORM:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"a token cannot be called {caller!r}",
            "Name the calling system, in a to z, digits, _ and -.",
        )
    token = f"fm.{caller}.{secrets.token_urlsafe(32)}"
    files.save(_file(project, caller), {"sha256": _hash(token)})
    return token


def bearer_of(project: Project, token: str) -> str:
    """The name of the caller that a token belongs to."""
    caller = token.removeprefix("fm.").partition(".")[0]
    saved = files.load(_file(project, caller)) if NAME.fullmatch(caller) else None
    if saved is None or not secrets.compare_digest(saved["sha256"], _hash(token)):
        raise FolkmootError(
            Code.UNAUTHORIZED,
            "the bearer token is missing, or not this gateway's",
            "Make one with `folkmoot keys token NAME`.",
        )
    return caller


def _file(project: Project, caller: str) -> Path:
    return key_folder(project, GATEWAY) / "tokens" / f"{caller}.json"


def _hash(token: str) -> str:
    return digest(token.encode(errors="replace")).hex()
