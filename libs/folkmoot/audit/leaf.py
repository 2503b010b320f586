"""What the log holds, and what its hashes commit to."""

from dataclasses import dataclass
from enum import StrEnum

from folkmoot.audit.merkle import leaf_hash
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire.content import digest


class Kind(StrEnum):
    CERTIFICATE = "certificate"
    REVOCATION = "revocation"
    MESSAGE = "message"
    ENTRY = "entry"


@dataclass(frozen=True, slots=True)
class Leaf:
    index: int
    """Its place in the log, from 0."""
    kind: Kind
    stream: str
    position: int
    """Its place in the stream that it came from."""
    data: bytes
    """A `Chain` for a certificate, and otherwise a `Signed`."""

    @property
    def place(self) -> str:
        where = f"in {self.stream[:80]}" if self.kind == Kind.ENTRY else f"at {self.position}"
        return f"leaf {self.index} ({self.kind} {where})"

    @property
    def signed(self) -> Signed:
        return Signed(body=self.data) if self.kind == Kind.CERTIFICATE else parse(Signed, self.data)

    @property
    def hash(self) -> bytes:
        """Content and salt are left out, so that they can be erased while every proof holds."""
        signed = self.signed
        head = f"folkmoot.v1.Leaf\0{self.kind}\0{self.stream}\0{self.position}\0"
        return leaf_hash(head.encode() + digest(signed.body) + signed.signature)
