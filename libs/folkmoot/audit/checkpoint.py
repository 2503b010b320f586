"""The log's size and root as a signed note: c2sp.org/tlog-checkpoint and c2sp.org/signed-note."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from folkmoot.wire.content import digest
from folkmoot.wire.errors import Code, FolkmootError

MAX_NOTE = 64 * 1024

_ED25519 = b"\1"
_BASE64 = "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_SIGNATURE = re.compile(rf"— ([^\s+]+) ({_BASE64})\n")
_NOTE = re.compile(
    r"(?P<text>(?P<origin>[!-~]{1,255})\n(?P<size>0|[1-9][0-9]{0,18})\n"
    rf"(?P<root>[A-Za-z0-9+/]{{43}}=)\n)\n(?P<signatures>(?:{_SIGNATURE.pattern}){{1,100}})"
)


def origin(root_key: bytes) -> str:
    """The name of the one log that a root has."""
    return f"folkmoot/{root_key.hex()}"


def verifier_key(origin: str, key: VerifyKey) -> str:
    """The key as tools for signed notes take it."""
    return f"{origin}+{_key_id(origin, key).hex()}+{b64encode(_ED25519 + bytes(key)).decode()}"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        """What is signed. No other signed statement begins as an origin does."""
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"

    def sign(self, key: SigningKey) -> str:
        signature = _key_id(self.origin, key.verify_key) + key.sign(self.text.encode()).signature
        return f"{self.text}\n— {self.origin} {b64encode(signature).decode()}\n"

    @classmethod
    def claimed(cls, note: str) -> "Checkpoint":
        """What a note says, without believing it."""
        parts = _parts(note)
        return cls(parts["origin"], int(parts["size"]), b64decode(parts["root"]))

    @classmethod
    def verified(cls, note: str, root_key: bytes, key: VerifyKey) -> "Checkpoint":
        """Signatures by others, such as witnesses, are passed over."""
        checkpoint, parts = cls.claimed(note), _parts(note)
        if checkpoint.origin != origin(root_key):
            raise FolkmootError(Code.FORGED, "it is a checkpoint of another root's log")
        for name, encoded in _SIGNATURE.findall(parts["signatures"]):
            signature = b64decode(encoded)
            if (name, signature[:4]) == (checkpoint.origin, _key_id(name, key)):
                try:
                    key.verify(parts["text"].encode(), signature[4:])
                except CryptoError:
                    break
                return checkpoint
        raise FolkmootError(Code.FORGED, "the auditor did not sign it")


def _parts(note: str) -> re.Match[str]:
    if len(note) > MAX_NOTE or not (parts := _NOTE.fullmatch(note)):
        raise FolkmootError(Code.MALFORMED, "it is no signed checkpoint")
    return parts


def _key_id(name: str, key: VerifyKey) -> bytes:
    return digest(name.encode(errors="replace"), b"\n", _ED25519, bytes(key))[:4]
