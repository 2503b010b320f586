"""Signing: an agent's messages and journal entries, and the certificates behind them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from nacl.signing import SigningKey

from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import digest
from folkmoot.wire.envelope import VERSION

SALT_BYTES = 16

Statement: TypeAlias = Envelope | Entry | Certificate | Revocation


def domain(body: Statement) -> bytes:
    """Prefixed to what is signed, so that one kind of statement cannot pass for another."""
    return f"folkmoot.v1.{type(body).__name__}\0".encode()


def id_of(signed: Signed) -> bytes:
    return digest(signed.body)


def certify(certificate: Certificate, by: SigningKey) -> Signed:
    certificate.version = VERSION
    certificate.certified_by = bytes(by.verify_key)
    return _sign(certificate, by)


def possession(chain: Chain) -> bytes:
    """What a key signs to show that it is held by whoever had it certified."""
    return b"folkmoot.v1.Possession\0" + id_of(chain.agent)


def revoke(key: bytes, by: SigningKey, compromised_since: int = 0) -> Signed:
    revocation = Revocation(
        version=VERSION,
        signing_key=key,
        revoked_by=bytes(by.verify_key),
        compromised_since=compromised_since,
    )
    return _sign(revocation, by)


@dataclass(slots=True)
class Signer:
    """One agent's voice."""

    name: str
    certificate: bytes
    """The id of the certificate for `key`."""
    key: SigningKey = field(repr=False)
    entropy: Callable[[int], bytes]

    def rotate(self, to: "Signer") -> None:
        self.certificate, self.key = to.certificate, to.key

    def sign(self, body: Envelope | Entry, content: bytes) -> Signed:
        """Put this agent's name and the content's digest in `body`, and sign it."""
        salt = self.entropy(SALT_BYTES)
        body.version = VERSION
        body.sender = self.name
        body.certificate = self.certificate
        body.content_digest = digest(salt, content)
        signed = _sign(body, self.key)
        signed.salt = salt
        signed.content = content
        return signed


def _sign(body: Statement, key: SigningKey) -> Signed:
    data = body.SerializeToString(deterministic=True)
    return Signed(body=data, signature=key.sign(domain(body) + data).signature)
