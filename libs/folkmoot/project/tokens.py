"""The gateway's bearer tokens. Only their hashes are kept, one file a caller.

A token that approves carries its person's key, sealed under the token itself. So the gateway can
sign in a person's name only while it is being shown that person's token.
"""

import hmac
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from nacl.secret import SecretBox
from nacl.signing import SigningKey

from folkmoot.flow.document import Document
from folkmoot.flow.fields import suggest
from folkmoot.identity.signing import Signer
from folkmoot.identity.trust import covers
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder, load_keys
from folkmoot.wire.content import Json, digest
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY, NAME, OPERATOR

PUBLISH, RUN, JUDGE, APPROVE, AUDIT = SCOPES = "publish", "run", "feedback", "approve", "audit"
DEFAULT_SCOPES = PUBLISH, RUN
_NARROWABLE = PUBLISH, RUN, JUDGE


@dataclass(frozen=True, slots=True)
class Bearer:
    """An outside caller, and what it may do."""

    name: str
    scopes: tuple[str, ...]
    """Some may be narrowed to flows or types, as in `publish:com.example.*`."""
    expires: int | None = None
    person: Signer | None = field(default=None, repr=False)
    """Whom it approves as."""
    stamp: object = None
    """Of its token's file, if it came by a token."""

    def may(self, scope: str, name: str | None = None) -> bool:
        """With no `name`: for any name at all."""
        return any(
            kind == scope and (name is None or fnmatchcase(name, pattern or "*"))
            for kind, _, pattern in (each.partition(":") for each in self.scopes)
        )

    def require(self, scope: str, name: str | None = None) -> None:
        if not self.may(scope, name):
            act = "give feedback" if scope == JUDGE else scope
            raise FolkmootError(
                Code.FORBIDDEN,
                f"the token of {self.name} may not {act}{f' {name[:100]!r}' if name else ''}",
                f"Make one with `folkmoot keys token {self.name} --scope {scope}`.",
            )


def make_token(
    project: Project,
    caller: str,
    scopes: Sequence[str] = DEFAULT_SCOPES,
    *,
    person: str | None = None,
    expires: int | None = None,
) -> str:
    """A caller has one token: this one replaces any before it."""
    check_name(project, caller)
    for kind, colon, pattern in (scope.partition(":") for scope in scopes):
        if kind not in SCOPES or (colon and not (pattern and kind in _NARROWABLE)):
            message = f"there is no scope {kind + colon + pattern!r}"
            raise FolkmootError(Code.INVALID_INPUT, message, suggest(kind, SCOPES))
    if person and APPROVE not in scopes:
        raise FolkmootError(Code.INVALID_INPUT, "only a token that approves is a person's")
    token = f"fm.{caller}.{secrets.token_urlsafe(32)}"
    saved = {"sha256": _hash(token), "scopes": list(scopes), "expires": expires}
    if APPROVE in scopes:
        saved["person"] = _sealed(project, person or caller, token)
    files.save(_folder(project) / f"{caller}.json", saved)
    return token


def list_tokens(project: Project) -> list[dict[str, Json]]:
    saved = {path.stem: files.load(path) for path in sorted(_folder(project).glob("*.json"))}
    return [
        {
            "name": name,
            "scopes": each.get("scopes", DEFAULT_SCOPES),
            "person": each.get("person", {}).get("name"),
            "expires": each.get("expires"),
        }
        for name, each in saved.items()
        if each
    ]


def revoke_token(project: Project, caller: str) -> None:
    known = [each["name"] for each in list_tokens(project)]
    if caller not in known:
        message = f"{caller!r} has no token"
        raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(caller, known))
    (_folder(project) / f"{caller}.json").unlink()


class Tokens:
    """Looks at a token's file at every use, so that revoking takes effect at once."""

    def __init__(self, project: Project) -> None:
        self._folder = _folder(project)
        self._known: dict[str, Bearer] = {}

    def bearer_of(self, token: str, now: int) -> Bearer:
        hashed = _hash(token)
        bearer = self._known.pop(hashed, None) or self._read(token)
        self.confirm(bearer, now)
        return self._known.setdefault(hashed, bearer)

    def confirm(self, bearer: Bearer, now: int) -> None:
        """Raise if its token has lapsed since it was shown."""
        if bearer.stamp and bearer.stamp != self._stamp(bearer.name):
            raise _refused("has been revoked or replaced")
        if bearer.expires is not None and now >= bearer.expires:
            raise _refused("has expired")

    def _read(self, token: str) -> Bearer:
        caller = token.removeprefix("fm.").partition(".")[0]
        stamp = self._stamp(caller) if NAME.fullmatch(caller) else None
        saved = files.load(self._folder / f"{caller}.json") if stamp else None
        if saved is None or not secrets.compare_digest(saved["sha256"], _hash(token)):
            raise _refused("is missing, revoked, or not this gateway's")
        person = _unsealed(saved["person"], token) if "person" in saved else None
        scopes = tuple(saved.get("scopes", DEFAULT_SCOPES))
        return Bearer(caller, scopes, saved.get("expires"), person, stamp)

    def _stamp(self, caller: str) -> object:
        try:
            stat = os.stat(f"{self._folder}/{caller}.json")  # noqa: PTH116 (a Path is slow to make)
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns


def check_name(project: Project, caller: str) -> None:
    """`callers` lists agents, owners, flows and tokens alike, so a token must not pass for one."""
    config = project.config
    guests = [name for team in config.teams.values() for name in team.agents]
    names = config.names.difference(config.people, config.sources) | _left_out(project.document)
    if caller in names or covers(guests, caller) or not NAME.fullmatch(caller):
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"a token cannot be called {caller!r}",
            "Name the calling system, in a to z, digits, _ and -, unlike any agent, owner or flow.",
        )


def _left_out(document: Document) -> set[str]:
    """The names in entries that could not be read, as this shell lacks their secrets."""
    names = set()
    for section, *entry in document.left_out:
        if entry and section in ("agents", "flows", "owners"):
            written = document.data[section][entry[0]]
            owner = written.get("owner") if isinstance(written, dict) else None
            names |= {str(entry[0]), str(owner)}
    return names


def _sealed(project: Project, person: str, token: str) -> Json:
    if person not in (people := [*project.config.people, OPERATOR]):
        raise FolkmootError(
            Code.UNKNOWN_NAME,
            f"a token approves as a person, and {person!r} is in none of the `groups`",
            f"Name one with --as. {suggest(person, people)}",
        )
    signer = load_keys(project, person).signer
    key = _box(token).encrypt(bytes(signer.key))
    return {"name": person, "certificate": signer.certificate.hex(), "key": key.hex()}


def _unsealed(sealed: Json, token: str) -> Signer:
    key = SigningKey(_box(token).decrypt(bytes.fromhex(sealed["key"])))
    return Signer(sealed["name"], bytes.fromhex(sealed["certificate"]), key, secrets.token_bytes)


def _box(token: str) -> SecretBox:
    return SecretBox(hmac.digest(token.encode(), b"seal", "sha256"))


def _refused(why: str) -> FolkmootError:
    remedy = "Make one with `folkmoot keys token NAME`."
    return FolkmootError(Code.UNAUTHORIZED, f"the bearer token {why}", remedy)


def _folder(project: Project) -> Path:
    return key_folder(project, GATEWAY) / "tokens"


def _hash(token: str) -> str:
    return digest(token.encode(errors="replace")).hex()
