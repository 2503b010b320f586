"""Verifying: the only way from bytes to a `Message`. Every check raises; none returns a flag."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from google.protobuf.message import DecodeError
from google.protobuf.message import Message as Protobuf
from nacl.exceptions import CryptoError
from nacl.signing import VerifyKey

from folkmoot.identity import batch
from folkmoot.identity.signing import SALT_BYTES, Statement, domain, id_of
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation, Role
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import digest, unpack
from folkmoot.wire.envelope import MAX_NAME, NEVER, VERSION, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NAME, PLATFORM, PLATFORM_OWNER

P = TypeVar("P", bound=Protobuf)

MAX_ENVELOPE_BYTES = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Identity:
    """An agent that the root vouches for, through an issuer and an owner."""

    name: str
    owner: str
    key: VerifyKey
    lineage: tuple[bytes, ...]
    """The keys of the root, the issuer, the owner and the agent."""
    since: int
    """The position in the message stream at which it was certified."""
    chain: Chain = field(compare=False, repr=False)

    @property
    def encryption_key(self) -> bytes:
        return parse(Certificate, self.chain.agent.body).encryption_key


class UnknownCertificate(FolkmootError):
    """The signer cannot be judged until its chain has been admitted."""

    def __init__(self, sender: str, certificate: bytes) -> None:
        super().__init__(Code.FORGED, f"no certificate vouches for this key of {sender[:64]!r}")
        self.certificate = certificate


class Trust:
    """Who may speak, as far as one root key and the chains admitted so far can tell."""

    def __init__(self, root: bytes) -> None:
        self.root = root
        self._known: dict[bytes, Identity] = {}
        self._revoked: dict[bytes, list[tuple[int, Revocation]]] = {}

    def admit(self, chain: Chain, position: int = 0) -> Identity:
        owner = certified_owner(self.root, chain.issuer, chain.owner)
        agent = _certified(chain.agent, Role.AGENT, by=owner.signing_key)
        usurps = agent.name in PLATFORM and owner.name != PLATFORM_OWNER
        if usurps or not (covers(owner.names, agent.name) and NAME.fullmatch(agent.name)):
            raise FolkmootError(Code.FORGED, f"{owner.name} may not certify {agent.name[:64]!r}")
        lineage = self.root, owner.certified_by, owner.signing_key, agent.signing_key
        key = _key(agent.signing_key)
        identity = Identity(agent.name, owner.name, key, lineage, position, chain)
        return self._known.setdefault(id_of(chain.agent), identity)

    def revoke(self, signed: Signed, position: int) -> None:
        """Note a revocation. Whether its signer may make it is judged for each chain."""
        revocation = parse(Revocation, signed.body)
        if revocation.version != VERSION:
            raise FolkmootError(Code.MALFORMED, f"format version {revocation.version} is not known")
        _check_signature(revocation, signed, _key(revocation.revoked_by), "the revoker")
        if (position, revocation) not in self._revoked.setdefault(revocation.signing_key, []):
            self._revoked[revocation.signing_key].append((position, revocation))

    def revoked_from(self, identity: Identity) -> int:
        """The first position at which an identity's word no longer counts, or `NEVER`."""
        may_revoke_until = {self.root: NEVER}
        until = NEVER
        for key in identity.lineage[1:]:
            for position, revocation in self._revoked.get(key, ()):
                if position < may_revoke_until.get(revocation.revoked_by, 0):
                    until = min(until, position, revocation.compromised_since or NEVER)
            may_revoke_until.setdefault(key, until)
        return until

    def identity(self, verified: Envelope | Entry) -> Identity:
        return self._known[verified.certificate]

    def named(self, name: str) -> list[Identity]:
        return [identity for identity in self._known.values() if identity.name == name]

    def message(self, signed: Signed, *, erasable: bool = False) -> Message:
        """With `erasable`, one whose content has been erased passes too, with the value None."""
        if len(signed.body) > MAX_ENVELOPE_BYTES:
            raise FolkmootError(Code.TOO_LARGE, f"the envelope is {len(signed.body):,} bytes")
        signed.DiscardUnknownFields()  # Unsigned, and of any size, yet a journal would keep them.
        envelope = parse(Envelope, signed.body)
        speaker = self._speaker(envelope, signed, erasable)
        if len(signed.body) > MAX_NAME:  # A shorter one has no room for a long name.
            _check_echoed(envelope)
        value = None if is_erased(signed) else unpack(signed.content)
        return Message(id_of(signed), envelope, value, speaker.owner, signed)

    def entry(self, signed: Signed, *, erasable: bool = False) -> Entry:
        entry = parse(Entry, signed.body)
        self._speaker(entry, signed, erasable)
        return entry

    def _speaker(self, body: Envelope | Entry, signed: Signed, erasable: bool) -> Identity:
        if body.version != VERSION:
            raise FolkmootError(Code.MALFORMED, f"format version {body.version} is not known")
        identity = self._known.get(body.certificate)
        if identity is None:
            raise UnknownCertificate(body.sender, body.certificate)
        if identity.name != body.sender:
            raise FolkmootError(
                Code.FORGED, f"{identity.name}'s certificate was used for {body.sender[:64]!r}"
            )
        _check_signature(body, signed, identity.key, identity.name)
        if erasable and is_erased(signed):
            return identity
        # With a salt of any length, bytes could be moved between it and the content.
        if (
            len(signed.salt) != SALT_BYTES
            or digest(signed.salt, signed.content) != body.content_digest
        ):
            raise FolkmootError(Code.ALTERED, f"the content is not what {body.sender} signed")
        return identity


def certified_owner(root: bytes, issuer: Signed, owner: Signed) -> Certificate:
    return _certified(owner, Role.OWNER, by=_certified(issuer, Role.ISSUER, by=root).signing_key)


def requested(signed: Signed, role: Role = Role.OWNER) -> Certificate:
    """What a team or a stranger asks to be certified for, signed by the very key."""
    return _certified(signed, role, by=parse(Certificate, signed.body).signing_key)


def covers(patterns: Iterable[str], name: str) -> bool:
    return any(name == p or (p.endswith("*") and name.startswith(p[:-1])) for p in patterns)


def is_erased(signed: Signed) -> bool:
    return not (signed.salt or signed.content)


def parse(kind: type[P], data: bytes) -> P:
    """Read protobuf bytes, without believing them."""
    try:
        return kind.FromString(data)
    except DecodeError:
        raise FolkmootError(Code.MALFORMED, f"the bytes are no {kind.__name__}") from None


def _check_echoed(envelope: Envelope) -> None:
    """Answers repeat these fields, so a long one could make an honest agent's unreadable."""
    names = (envelope.task, envelope.conversation, envelope.protocol, envelope.skill, envelope.step)
    echoed = (*names, *envelope.labels.values(), envelope.trace_id, envelope.span_id)
    if max(map(len, echoed)) > MAX_NAME:
        raise FolkmootError(Code.TOO_LARGE, f"a name in the envelope is over {MAX_NAME} characters")


def _certified(signed: Signed, role: Role, by: bytes) -> Certificate:
    certificate = parse(Certificate, signed.body)
    if (certificate.version, certificate.role, certificate.certified_by) != (VERSION, role, by):
        raise FolkmootError(
            Code.FORGED, f"the certificate of {certificate.name[:64]!r} is not from this root"
        )
    _check_signature(certificate, signed, _key(by), "the certifier")
    return certificate


def _key(public: bytes) -> VerifyKey:
    try:
        return VerifyKey(public)
    except CryptoError:
        raise FolkmootError(Code.MALFORMED, "a public key is not 32 bytes") from None


def _check_signature(body: Statement, signed: Signed, key: VerifyKey, name: str) -> None:
    try:
        batch.check(domain(body) + signed.body, signed.signature, key)
    except CryptoError:
        raise FolkmootError(Code.FORGED, f"{name} did not sign these bytes") from None
