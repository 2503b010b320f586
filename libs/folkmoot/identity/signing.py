"""Signing: an agent's messages and journal entries, and the certificates behind them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias, get_args

from nacl.signing import SigningKey

from folkmoot.identity import batch
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import digest
from folkmoot.wire.envelope import VERSION

SALT_BYTES = 16

Statement: TypeAlias = Envelope | Entry | Certificate | Revocation

_DOMAINS = {kind: f"folkmoot.v1.{kind.__name__}\0".encode() for kind in get_args(Statement)}


def domain(body: Statement) -> bytes:
    """Prefixed to what is signed, so that one kind of statement cannot pass for another."""
    return _DOMAINS[type(body)]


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
    _drawn_up: list[tuple[bytes, Signed]] = field(default_factory=list, init=False, repr=False)

    def rotate(self, to: "Signer") -> None:
        self.sign_drawn_up()
        self.certificate, self.key = to.certificate, to.key

    def sign(self, body: Envelope | Entry, content: bytes) -> Signed:
        """Put this agent's name and the content's digest in `body`, and sign it."""
        signed = self._unsigned(body, content)
        signed.signature = self.key.sign(domain(body) + signed.body).signature
        return signed

    def draw_up(self, body: Envelope | Entry, content: bytes) -> Signed:
        """Like `sign`, but it has only its id until `sign_drawn_up`, which signs many as one."""
        signed = self._unsigned(body, content)
        self._drawn_up.append((domain(body) + signed.body, signed))
        if len(self._drawn_up) == batch.MOST:
            self.sign_drawn_up()
        return signed

    def sign_drawn_up(self) -> None:
        if drawn_up := self._drawn_up:
            self._drawn_up = []
            signatures = batch.sign_all([statement for statement, _ in drawn_up], self.key)
            for (_, signed), signature in zip(drawn_up, signatures, strict=True):
                signed.signature = signature

    def _unsigned(self, body: Envelope | Entry, content: bytes) -> Signed:
        salt = self.entropy(SALT_BYTES)
        body.version = VERSION
        body.sender = self.name
        body.certificate = self.certificate
        body.content_digest = digest(salt, content)
        return Signed(body=body.SerializeToString(deterministic=True), salt=salt, content=content)


def _sign(body: Statement, key: SigningKey) -> Signed:
    data = body.SerializeToString(deterministic=True)
    return Signed(body=data, signature=key.sign(domain(body) + data).signature)
