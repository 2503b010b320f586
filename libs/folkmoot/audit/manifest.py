"""The auditor's signed word on which leaves make up a task.

The log proves that a leaf is there, and not that no other is. Without a manifest, whoever hands
on a bundle could leave out what nothing else cites, such as an agent's second answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from folkmoot.audit.leaf import Leaf
from folkmoot.wire.content import digest, encode

_DOMAIN = b"folkmoot.v1.Manifest\0"


@dataclass(frozen=True, slots=True)
class Manifest:
    task: str
    checkpoint: str
    """The signed note of the log that it speaks of."""
    leaves: tuple[int, ...]
    contents: bytes
    """`contents_of` those leaves."""
    signature: bytes = b""

    @classmethod
    def of(cls, task: str, checkpoint: str, leaves: Sequence[Leaf]) -> "Manifest":
        return cls(task, checkpoint, tuple(leaf.index for leaf in leaves), contents_of(leaves))

    def sign(self, key: SigningKey) -> "Manifest":
        return replace(self, signature=key.sign(self._statement).signature)

    def is_signed_by(self, key: VerifyKey) -> bool:
        try:
            key.verify(self._statement, self.signature)
        except CryptoError:
            return False
        return True

    @property
    def _statement(self) -> bytes:
        return _DOMAIN + encode([self.task, self.checkpoint, self.leaves, self.contents.hex()])


def contents_of(leaves: Sequence[Leaf]) -> bytes:
    """A digest of what the log's hashes leave out: each salt and content, or that it is erased."""
    signed = (leaf.signed for leaf in leaves)
    return digest(*(digest(each.salt) + digest(each.content) for each in signed))
