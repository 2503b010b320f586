"""The keys in the state folder. Each process reads `keys/<its name>/`, and nothing else there."""

import hmac
import os
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from nacl.signing import SigningKey

from folkmoot.identity.signing import Signer, id_of
from folkmoot.identity.trust import parse
from folkmoot.project import files
from folkmoot.project.folder import Project, never_started
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.errors import Code, FolkmootError


@dataclass(frozen=True, slots=True)
class Keys:
    signer: Signer
    chain: Chain
    root: bytes
    inference_token: str = field(repr=False)
    subject_key: bytes = field(repr=False)
    """Empty, except for callers and the auditor."""

    def subject_label(self, person: str) -> str:
        """Stands for a person in the record, and tells an outsider nothing."""
        spelled = unicodedata.normalize("NFKC", person).strip().casefold()
        return hmac.digest(self.subject_key, spelled.encode(errors="replace"), "sha256")[:16].hex()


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
    if saved is None:
        raise never_started()
    chain = parse(Chain, bytes.fromhex(saved["chain"]))
    key = SigningKey(bytes.fromhex(saved["signing_key"]))
    signer = Signer(name, id_of(chain.agent), key, os.urandom)
    root, subject_key = bytes.fromhex(saved["root"]), bytes.fromhex(saved.get("subject_key", ""))
    return Keys(signer, chain, root, saved["inference_token"], subject_key)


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
