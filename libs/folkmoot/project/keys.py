"""The keys in the state folder. Each process reads `keys/<its name>/`, and nothing else there."""

import hmac
import os
import time
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from nacl.public import PrivateKey
from nacl.signing import SigningKey

from folkmoot.bus.accounts import credentials, login_key
from folkmoot.identity.signing import Signer, certify, id_of
from folkmoot.identity.trust import parse
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Role
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR


@dataclass(frozen=True, slots=True)
class Keys:
    signer: Signer
    chain: Chain
    root: bytes
    inference_token: str = field(repr=False)
    subject_key: bytes = field(repr=False)
    """Empty, except for callers and the auditor."""
    encryption_key: bytes = field(repr=False)
    former_key: bytes = field(default=b"", repr=False)
    """The encryption key before the last rotation, if any. Work in hand may be sealed to it."""

    def subject_label(self, person: str) -> str:
        """Stands for a person in the record, and tells an outsider nothing."""
        spelled = unicodedata.normalize("NFKC", person).strip().casefold()
        return hmac.digest(self.subject_key, spelled.encode(errors="replace"), "sha256")[:16].hex()


@dataclass(frozen=True, slots=True, repr=False)
class Secrets:
    """One member's private keys, in hex."""

    signing_key: str
    encryption_key: str
    login_seed: str
    generation: int

    @classmethod
    def make(cls, after: int = 0) -> "Secrets":
        signing, encryption, login = (os.urandom(32).hex() for _ in range(3))
        return cls(signing, encryption, login, max(after + 1, int(time.time())))

    @classmethod
    def of(cls, saved: Mapping[str, Json]) -> "Secrets":
        return cls(
            **asdict(cls.make()) | {f.name: saved[f.name] for f in fields(cls) if f.name in saved}
        )

    @property
    def key(self) -> SigningKey:
        return SigningKey(bytes.fromhex(self.signing_key))

    @property
    def public_key(self) -> str:
        return bytes(self.key.verify_key).hex()

    def chain(self, name: str, issuer: Signed, owner: Signed, *, by: SigningKey) -> Chain:
        return Chain(issuer=issuer, owner=owner, agent=certify(self._certificate(name), by))

    def request(self, name: str) -> Signed:
        """For one whose owner's key is elsewhere."""
        return certify(self._certificate(name), by=self.key)

    def _certificate(self, name: str) -> Certificate:
        return Certificate(
            role=Role.AGENT,
            name=name,
            signing_key=bytes.fromhex(self.public_key),
            encryption_key=bytes(PrivateKey(bytes.fromhex(self.encryption_key)).public_key),
            login_key=login_key(bytes.fromhex(self.login_seed)),
            generation=self.generation,
        )

    def save(
        self, project: Project, chain: Chain, root: bytes, login: str | None, **granted: str
    ) -> str:
        """Return the certificate's id. A running process changes over when it sees the identity,
        so that is written last."""
        name = parse(Certificate, chain.agent.body).name
        if login:
            text = credentials(login, bytes.fromhex(self.login_seed))
            files.write_private(login_file(project, name), text.encode(), secret=True)
        public = {"chain": chain.SerializeToString().hex(), "root": root.hex()}
        path = identity_file(project, name)
        before = files.load(path) or {}
        rotated = before.get("encryption_key") != self.encryption_key
        former = {"former_key": before.get("encryption_key" if rotated else "former_key", "")}
        files.save(path, asdict(self) | former | public | granted, secret=True)
        return id_of(chain.agent).hex()


def certify_agent(wanted: Certificate, by: SigningKey) -> Signed:
    """Its name and keys, and nothing else that it may have put in its request."""
    kept = ("name", "signing_key", "encryption_key", "login_key", "generation")
    return certify(Certificate(role=Role.AGENT, **{k: getattr(wanted, k) for k in kept}), by)


def key_folder(project: Project, name: str) -> Path:
    return project.state / "keys" / name


def login_file(project: Project, name: str) -> Path:
    return key_folder(project, name) / "login.creds"


def identity_file(project: Project, name: str) -> Path:
    return key_folder(project, name) / "identity.json"


def root_file(project: Project) -> Path:
    return project.state / "root.pub"


def load_keys(project: Project, name: str) -> Keys:
    saved = files.load(identity_file(project, name))
    if saved is None and project.grant_file.exists():
        if name == OPERATOR:
            remedy = "Ask the operator. Here, `folkmoot serve NAME` runs one of the team's agents."
            raise operators_only("run tasks and see the stack", remedy)
        remedy = "A team's folder runs only its own agents, once `folkmoot keys enrol` has run."
        raise FolkmootError(Code.BAD_CONFIG, f"this folder has no key for {name}", remedy)
    if saved is None:
        raise project.never_started()
    chain = parse(Chain, bytes.fromhex(saved["chain"]))
    key = SigningKey(bytes.fromhex(saved["signing_key"]))
    signer = Signer(name, id_of(chain.agent), key, os.urandom)
    root, subject_key = bytes.fromhex(saved["root"]), bytes.fromhex(saved.get("subject_key", ""))
    token, encryption_key = saved.get("inference_token", ""), bytes.fromhex(saved["encryption_key"])
    former_key = bytes.fromhex(saved.get("former_key", ""))
    return Keys(signer, chain, root, token, subject_key, encryption_key, former_key)


def operators_only(doing: str, remedy: str) -> FolkmootError:
    message = f"this folder is a team's in another project, whose operator alone can {doing}"
    return FolkmootError(Code.BAD_CONFIG, message, remedy)


def load_root(path: Path) -> bytes:
    """A root's public key, from a copy of its `root.pub`."""
    saved = files.load(path)
    if saved is None or "root" not in saved:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{path} is no root's public key",
            "Name a copy of the project's .folkmoot/root.pub.",
        )
    return bytes.fromhex(saved["root"])
