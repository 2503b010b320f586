"""A team's side of joining another's project: its request, its grant, and its agents' keys.

Every private key is made where it is used. A request and a grant hold nothing secret.
"""

import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from nacl.signing import SigningKey

from folkmoot.bus.accounts import credentials, login_key
from folkmoot.identity.signing import certify
from folkmoot.identity.trust import certified_owner, parse
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import root_file
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Role
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import STRANGERS


@dataclass(frozen=True, slots=True)
class Grant:
    owner: str
    root: str
    issuer: str
    certificate: str
    login: str
    """The JWT with which the owner's own login key reaches the registrar."""
    url: str
    ca: str = ""
    """What vouches for NATS, if that speaks TLS."""

    @property
    def certificates(self) -> tuple[Signed, Signed]:
        """The issuer's, and the owner's."""
        issuer, owner = (parse(Signed, bytes.fromhex(x)) for x in (self.issuer, self.certificate))
        return issuer, owner


@dataclass(frozen=True, slots=True)
class Team:
    """The owner that this folder's agents belong to, in another's project."""

    project: Project

    @property
    def grant(self) -> Grant | None:
        saved = files.load(self.project.grant_file)
        return Grant(**saved) if saved else None

    @property
    def key(self) -> SigningKey:
        return SigningKey(bytes.fromhex(self._secrets()["signing_key"]))

    @property
    def login_file(self) -> Path:
        return self.project.grant_file.with_name("login.creds")

    def request(self, owner: str, names: list[str], *, fresh: bool = False) -> Json:
        """A certificate that it signs itself, to show that it holds the key."""
        self._check_no_stack()
        if fresh or not self._secrets_file.exists():
            secrets = {name: os.urandom(32).hex() for name in ("signing_key", "login_seed")}
            files.save(self._secrets_file, {**secrets, "generation": int(time.time())}, secret=True)
        wanted = Certificate(
            role=Role.OWNER,
            name=owner,
            names=names,
            signing_key=bytes(self.key.verify_key),
            login_key=login_key(bytes.fromhex(self._secrets()["login_seed"])),
            generation=self._secrets()["generation"],
        )
        signed = certify(wanted, by=self.key).SerializeToString().hex()
        return {"version": files.VERSION, "kind": "request", "owner": owner, "certificate": signed}

    def accept(self, grant: Grant) -> None:
        owner = certified_owner(bytes.fromhex(grant.root), *grant.certificates)
        if (owner.name, owner.signing_key) != (grant.owner, bytes(self.key.verify_key)):
            remedy = "Use it in the folder that made the request."
            raise FolkmootError(Code.INVALID_INPUT, "the grant is for another key", remedy)
        self._keep(grant, bytes.fromhex(self._secrets()["login_seed"]))

    def accept_invitation(self, grant: Grant, login_seed: bytes) -> None:
        self._check_no_stack()
        owner = certified_owner(bytes.fromhex(grant.root), *grant.certificates)
        if {owner.name, grant.owner} != {STRANGERS} or len(login_seed) != 32:
            raise FolkmootError(Code.MALFORMED, "it does not invite strangers")
        files.write_private(self.project.state / ".gitignore", b"*\n")
        self._keep(grant, login_seed)

    def _check_no_stack(self) -> None:
        if (self.project.state / "authority").exists():
            raise FolkmootError(
                Code.BAD_CONFIG,
                "this folder has a stack of its own, and cannot also join another's",
                "Use another folder, or set FOLKMOOT_STATE.",
            )

    def _keep(self, grant: Grant, seed: bytes) -> None:
        if (before := self.grant) and before.root != grant.root:
            remedy = "Use another folder for each project."
            raise FolkmootError(Code.CONFLICT, "this folder has joined another project", remedy)
        files.write_private(self.login_file, credentials(grant.login, seed).encode(), secret=True)
        files.save(root_file(self.project), {"root": grant.root})
        files.save(self.project.grant_file, asdict(grant))

    @property
    def _secrets_file(self) -> Path:
        return self.project.grant_file.with_name("owner.json")

    def _secrets(self) -> dict[str, Json]:
        if (saved := files.load(self._secrets_file)) is None:
            remedy = "Make one with `folkmoot keys request OWNER`."
            if self.grant:
                remedy = "A stranger rotates and revokes nothing. Ask the project, or your voucher."
            raise FolkmootError(Code.BAD_CONFIG, "this folder has no owner's key", remedy)
        files.write_private(self.project.state / ".gitignore", b"*\n")
        return saved
